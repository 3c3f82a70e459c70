/** Keeps users' files in language 1 working, which may name a definition or a variant that no longer ships. */

import { join } from "node:path";
import { at, membersOf, type Node, withMembers, withNodeAt, withoutKeys } from "../language/source.js";
import { SHIPPED } from "./catalog.js";
import { readLayer } from "./files.js";

/** `below` with whatever the layer expects to find there, and the layer. `extended` names the shipped files. */
export function revived(below: Node, layer: Node, extended: string[]): [below: Node, layer: Node] {
  if (layer.file.language !== 1) return [below, layer];
  const retired = readLayer(join(SHIPPED, "retired.yaml"));
  const variants = new Map(membersOf(at(below, "variants")));
  const changes = new Map(membersOf(at(layer, "variants")));
  const replacedKeys = new Set(configKeys(layer));
  for (const [name, entry] of new Map(extended.flatMap((file) => [...membersOf(at(retired, "variants", file))]))) {
    if (changes.get(name)?.value === null) {
      // The model tables now do what the variant did, so to remove it is to undo that for its models.
      const test = [...membersOf(entry)].filter(([key]) => key === "model" || key === "when");
      variants.set(name, withMembers(entry, [...test, ...membersOf(at(entry, "removed"))]));
      changes.delete(name);
    } else if (changes.has(name) || configKeys(entry).some((key) => replacedKeys.has(key))) {
      if (!variants.has(name)) variants.set(name, withoutKeys(entry, "removed"));
      for (const key of configKeys(entry)) replacedKeys.add(key);
    }
  }
  const define = withMembers(retired, [...membersOf(at(retired, "define")), ...membersOf(at(below, "define"))]);
  return [
    withNodeAt(withNodeAt(below, ["define"], define), ["variants"], withMembers(below, variants)),
    withNodeAt(layer, ["variants"], withMembers(layer, changes)),
  ];
}

function configKeys(layer: Node): string[] {
  return [...membersOf(at(layer, "config")).keys()];
}
