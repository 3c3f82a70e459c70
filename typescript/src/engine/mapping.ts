/** A mapping, and how one is loaded. */

import { fileURLToPath } from "node:url";
import { preview, RoutingError } from "../errors.js";
import { jsonCopy } from "../protocol/forms.js";
import { suggestion } from "../protocol/wording.js";
import { checkPlan } from "./check.js";
import { at, type Node, sourceOf } from "./language/source.js";
import { absolute, clientTypes, filesNamed, isPath, isShipped, nameOf, stamp } from "./loading/catalog.js";
import { checkedLayer, readLayer } from "./loading/files.js";
import { Layers } from "./loading/layers.js";
import { Plan } from "./plan.js";

/** A provider's name, the path or `file:` URL of a YAML file, or a loaded mapping. */
export type ClientType = string | URL | Mapping;

/** A provider's files, merged and checked. Get one from `loadMapping`. */
export class Mapping {
  /** The client type. */
  readonly name: string;
  /** @internal */
  readonly plan: Plan;
  /** @internal */
  readonly isShipped: boolean;
  readonly #layers = new Layers();
  readonly #stamp: string;

  /** @internal */
  constructor(name: string, top: Node) {
    this.name = name;
    this.#layers.files.add(top.file.path);
    this.plan = new Plan(name, this.#layers.stack(top), this.#layers);
    this.isShipped = isShipped(top.file.path);
    if (![...this.#layers.files].every(isShipped)) {
      this.#layers.checkOverlays(this.plan.document);
      checkPlan(this.plan, top);
    }
    this.#stamp = stamp(this.#layers.files);
  }

  /** @internal */
  get isStale(): boolean {
    return this.#stamp !== stamp(this.#layers.files);
  }
}

const loaded = new Map<string, Mapping>();

/** Loads a mapping by its client type, from a YAML file, or from an object. A mistake in it is a `MappingError`. */
export function loadMapping(source: ClientType | Record<string, unknown>): Mapping {
  if (source instanceof Mapping) return source;
  if (source instanceof URL) return fromFile(fileURLToPath(source));
  if (typeof source !== "string") {
    const top = checkedLayer(sourceOf(jsonCopy(source), "<object>"));
    return new Mapping(String(at(top, "extends")?.value ?? "custom").replace(/^.*\/|\.ya?ml$/gi, ""), top);
  }
  const path = isPath(source) ? absolute(source) : filesNamed(source)[0];
  if (path) return fromFile(path);
  throw new RoutingError("", source, `\`${preview(source)}\` is not a client type${suggestion(source, clientTypes())}`);
}

/** A file is compiled once, and again when one of the user's files has changed. */
function fromFile(path: string): Mapping {
  const key = JSON.stringify([path, process.env.MMSP_MAPPINGS]);
  let mapping = loaded.get(key);
  if (!mapping || mapping.isStale) {
    mapping = new Mapping(nameOf(path), readLayer(path));
    loaded.set(key, mapping);
  }
  return mapping;
}
