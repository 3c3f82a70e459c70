/** Merges one layer of a mapping over the layers below it. */

import { at, isMapNode, membersOf, type Node, withMembers, withNodeAt, withoutKeys } from "../language/source.js";
import { hasOperator } from "../language/templates.js";

/** Maps that a later layer replaces whole. `*` stands for any key. */
const REPLACED = new Set([
  ...["defaults", "config", "items", "runs", "define", "request.headers", "request.query"].map((table) => `${table}.*`),
  ...["stream.with", "stream.rules", "stream.usage"].map((table) => `${table}.*`),
  ...["message", "request.sign_in", "stream.error", "errors.message", "listing.next", "has"],
]);

export function mergeLayer(below: Node, layer: Node): Node {
  const merged = mergeSections(below, layer);
  let result = merged;
  for (const [name, inherited] of membersOf(at(below, "variants"))) {
    const variant = at(merged, "variants", name);
    if (!variant || !at(inherited, "operation")) continue;
    const own = at(layer, "variants", name);
    const reached = mergeSections(inherited, forOperation(below, layer, inherited));
    result = withNodeAt(result, ["variants", name], own ? mergeVariant(reached, own) : reached);
  }
  return result;
}

function mergeSections(below: Node, layer: Node): Node {
  const endpoint = membersOf(at(layer, "endpoint"));
  const inherited = at(below, "endpoint");
  // One host's key must never go to another.
  if (endpoint.has("base_url") || endpoint.has("base_url_env")) return merge(withoutKeys(below, "endpoint"), layer, []);
  if (!inherited || !endpoint.has("api_key_env")) return merge(below, layer, []);
  return merge(withNodeAt(below, ["endpoint"], withoutKeys(inherited, "base_url_env")), layer, []);
}

function mergeVariant(below: Node, layer: Node): Node {
  const retested = membersOf(layer).has("model") || membersOf(layer).has("when");
  return mergeSections(retested ? withoutKeys(below, "has") : below, layer);
}

function merge(below: Node, layer: Node, path: string[]): Node {
  const members = new Map(membersOf(below));
  for (const [written, later] of membersOf(layer)) {
    const key = path.join(".") === "request.headers" ? written.toLowerCase() : written;
    members.set(key, mergeMember(members.get(key), later, [...path, key]));
  }
  return withMembers(layer, members);
}

function mergeMember(earlier: Node | undefined, later: Node, path: string[]): Node {
  const replaced = REPLACED.has(path.join(".")) || REPLACED.has([...path.slice(0, -1), "*"].join("."));
  if (replaced || !isMapNode(later) || hasOperator(later)) return later;
  const below = isMapNode(earlier) && !hasOperator(earlier) ? earlier : withMembers(later, []);
  return path.length === 2 && path[0] === "variants" ? mergeVariant(below, later) : merge(below, later, path);
}

/** The parts of a layer that must reach an inherited `operation`, which would otherwise discard them. */
function forOperation(below: Node, layer: Node, variant: Node): Node {
  const paths = [
    ["defaults", "embedding_config"],
    ["config", "embedding_config"],
  ];
  for (const table of ["body", "query"]) {
    const has = (document: Node, field: string) => membersOf(at(document, "request", table)).has(field);
    for (const field of membersOf(at(layer, "request", table)).keys()) {
      if (has(variant, field) || !(has(below, field) || at(layer, "endpoint"))) paths.push(["request", table, field]);
    }
  }
  return paths.reduce(
    (parts, path) => {
      const node = membersOf(at(layer, ...path.slice(0, -1))).get(path.at(-1) as string);
      return node ? withNodeAt(parts, path, node) : parts;
    },
    withMembers(layer, []),
  );
}
