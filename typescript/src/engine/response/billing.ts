/** A mapping's `billing` section: what a response is billed for. It knows no prices. */

import { isMap, isNumeric, type Json, type JsonMap } from "../../protocol/json.js";
import { at, type Members, membersOf, type Node } from "../language/source.js";
import { type Roots, Section, type Template } from "../language/templates.js";
import { asList, asText } from "../language/values.js";
import { callShapes, unshaped } from "../request/roots.js";
import type { BodyReport, Details } from "./report.js";

const ROOTS = ["like", "served", "extra_body", "usage", "billed", "counts"];
const MODELS_ROOTS = ["model", "like", "served", "host"];
const KEYS = ["charge", "passes", "tier", "markup", "as_of"] as const;

/** One run of a model: the ids that it may be listed under, and the count of each unit. */
export interface Pass {
  models: string[];
  units: Record<string, number>;
}

/** What is billed where no charge is stated. */
export interface Bill {
  passes: Pass[];
  tier: Record<string, string>;
  markup: number;
  as_of: string | null;
}

export class Billing {
  private readonly ids: Template;
  private readonly units: Array<[string, Template]>;
  private readonly templates: Record<(typeof KEYS)[number], Template>;

  constructor(
    node: Node | undefined,
    definitions: Members,
    private readonly details: Details,
  ) {
    const section = new Section(definitions, callShapes(...ROOTS));
    this.ids = new Section(definitions, { facts: callShapes().facts, ...unshaped(...MODELS_ROOTS) }).template(
      at(node, "models"),
    );
    this.units = [...membersOf(at(node, "units"))].map(([unit, count]) => [unit, section.template(count)]);
    this.templates = Object.fromEntries(
      KEYS.map((key) => [key, section.template(at(node, key))]),
    ) as Billing["templates"];
  }

  /** The roots that come from a response. */
  roots(report: BodyReport): Roots {
    const { model, cache_write_tokens } = this.details.read(report);
    const { rules, usage, billed } = report;
    return { usage, billed, counts: { ...rules.count(usage), cache_write_tokens }, served: model };
  }

  /** The US dollars that the provider states, if it does. */
  charge(roots: Roots): number | null {
    return amount(this.templates.charge(roots));
  }

  /** The ids that the model may have at the provider that the price list calls `host`. */
  models(roots: Roots, host: string): string[] {
    return asList(this.ids({ ...roots, host }) || null).filter((id) => typeof id === "string");
  }

  /** What is billed for the model that has one of these ids. */
  bill(roots: Roots, models: string[]): Bill {
    const { passes, tier, markup, as_of } = this.templates;
    const own = Object.fromEntries(this.units.map(([unit, count]) => [unit, count(roots)]));
    const further = asList(passes(roots))
      .filter(isMap)
      .map((pass) => ({ models: pass.model ? [asText(pass.model)] : models, units: counted(pass) }));
    return {
      passes: [{ models, units: counted(own) }, ...further],
      tier: Object.fromEntries(Object.entries(tier(roots) ?? {}).map(([name, value]) => [name, asText(value)])),
      markup: amount(markup(roots)) || 1,
      as_of: as_of(roots) as string | null,
    };
  }
}

function amount(value: Json): number | null {
  return isNumeric(value) && value >= 0 && value <= Number.MAX_VALUE ? Number(value) : null;
}

function counted(units: JsonMap): Record<string, number> {
  const counts = Object.entries(units).filter(([, count]) => isNumeric(count));
  return Object.fromEntries(counts.map(([unit, count]) => [unit, Math.max(0, Math.floor(Number(count)))]));
}
