/** A mapping's `stream` section, compiled. It holds no state, so every answer shares it. */

import type { StreamSection } from "../../generated/mapping.js";
import type { Json } from "../../protocol/json.js";
import { fieldsOf, schemaOf } from "../../protocol/schemas.js";
import type { UsageMetadata } from "../../types.js";
import type { Evaluate } from "../language/compiler.js";
import { checkKeys, writtenMaps } from "../language/results.js";
import { at, dataOf, type Members, membersOf, mistake, type Node } from "../language/source.js";
import { Section, type Template } from "../language/templates.js";
import { unshaped } from "../request/roots.js";

export interface Rule {
  name: string;
  place: Node;
  evaluate: Evaluate;
  /** What stands under `text`, if the rule is a fragment with no other key. */
  onlyText: Evaluate | undefined;
}

export const COUNTERS = ["cached_tokens", "prompt_tokens", "thoughts_tokens", "response_tokens"] as const;
const CONTENT = ["text", "thinking", "tool_call", "inline_data", "inline_thinking", "embedding", "piece"];

export class Rules {
  readonly options: StreamSection;
  /** The section whose frame every template below runs on. Its first places hold `event`, `frame` and `kept`. */
  readonly section: Section;
  /** The roots under `with`, each with its place in the frame. */
  readonly roots: Array<{ name: string; index: number; evaluate: Evaluate }> = [];
  readonly dispatch: Evaluate | undefined;
  readonly key: Evaluate | undefined;
  readonly error: Evaluate | undefined;
  /** Gives the URLs of the images in a `json` body. */
  readonly downloads: Template | undefined;
  /** Gives the events of an answer that came as one document. */
  readonly unstreamed: Template | undefined;
  readonly named = new Map<string, Rule>();
  readonly inOrder: Rule[];
  /** The fidelity names that some rule gives, each with its place. */
  readonly captured = new Map<string, Node>();
  private readonly counters: Array<[string, Template]>;

  constructor(node: Node | undefined, definitions: Members) {
    this.options = dataOf(node) as StreamSection;
    const section = new Section(definitions, unshaped("event", "frame", "kept"));
    this.section = section;
    for (const [name, template] of membersOf(at(node, "with"))) {
      const evaluate = section.compile(template);
      this.roots.push({ name, index: section.addRoot(name), evaluate });
    }
    [this.dispatch, this.key, this.error] = ["dispatch", "key", "error"].map((name) => {
      const template = at(node, name);
      return template && section.compile(template);
    });
    for (const [name, place] of membersOf(at(node, "rules"))) {
      const evaluate = section.compile(place);
      const text = membersOf(place).size === 1 ? at(place, "text") : undefined;
      this.named.set(name, { name, place, evaluate, onlyText: text && section.compile(text) });
      for (const fragment of writtenMaps(place, definitions)) this.checkFragment(fragment, definitions);
    }
    this.inOrder = [...this.named.values()].filter(({ place }) => place.value !== null);
    const unstreamed = at(node, "unstreamed");
    if (this.options.unstreamed) this.unstreamed = new Section(definitions, unshaped("body")).template(unstreamed);
    const downloads = at(node, "downloads");
    if (downloads && this.options.framing !== "json") throw mistake(downloads, "`downloads` needs the framing `json`");
    this.downloads = downloads && new Section(definitions, unshaped("event", "frame", "kept")).template(downloads);
    const usage = new Section(definitions, unshaped("usage"));
    this.counters = COUNTERS.map((name) => [name, usage.template(at(node, "usage", name))]);
  }

  /** What `stream.error` makes of a body that is no event. */
  errorIn(body: Json): Json {
    return this.error?.(this.section.frame({ event: body })) ?? null;
  }

  /** The protocol's counters, from the provider's merged reports. */
  count(usage: Json): UsageMetadata {
    const counts = this.counters.map(([name, template]) => {
      const count = template({ usage });
      return [name, typeof count === "number" && Number.isFinite(count) ? Math.max(0, Math.floor(count)) : null];
    });
    return Object.fromEntries(counts);
  }

  private checkFragment(fragment: Node, definitions: Members): void {
    checkKeys(fragment, Object.keys(fieldsOf(schemaOf("mapping", "Fragment")) ?? {}), "a key of a fragment");
    const keys = [...membersOf(fragment).keys()];
    const [first, second] = keys.filter(
      (key) => CONTENT.includes(key) || (key === "step" && !keys.includes("thinking")),
    );
    if (second) throw mistake(fragment, `a fragment holds \`${first}\` or \`${second}\`; for both, give a list of two`);
    const fidelity = Object.keys(fieldsOf(schemaOf("history", "Fidelity")) ?? {});
    const media = ["data", "mime_type"];
    const members = {
      tool_call: ["id", "name", "arguments"],
      step: Object.keys(fieldsOf(schemaOf("history", "Step")) ?? {}),
      inline_data: media,
      inline_thinking: media,
      fidelity,
      add_fidelity: fidelity,
    };
    for (const [key, known] of Object.entries(members)) {
      for (const map of writtenMaps(at(fragment, key), definitions)) {
        checkKeys(map, known, `one of the names of \`${key}\``);
        if (known === fidelity) for (const [name, place] of membersOf(map)) this.captured.set(name, place);
      }
    }
  }
}
