/** Looks at what a template can give without running it, so that a wrong key is found when a mapping loads. */

import { suggestion } from "../../protocol/wording.js";
import { at, isMapNode, type Members, membersOf, mistake, type Node, withoutKeys } from "./source.js";
import { hasOperator } from "./templates.js";

/** Each plain map that is written in some branch of a template. The template must have compiled. */
export function writtenMaps(template: Node | undefined, definitions: Members): Node[] {
  const within = (nodes: Array<Node | undefined>) => nodes.flatMap((node) => writtenMaps(node, definitions));
  if (Array.isArray(template?.value)) return within(template.value);
  if (!isMapNode(template)) return [];
  const rest = withoutKeys(template, "$when", "$let", "$params");
  if (!hasOperator(rest)) return [rest];
  const use = at(rest, "$use");
  if (use) return within([definitions.get(String(use.value))]);
  return within([...membersOf(withoutKeys(rest, "$if", "$match", "$each", "$refuse")).values()]);
}

/** Refuses a key that is not among the known ones. `what` ends the sentence "… is not". */
export function checkKeys(map: Node, known: readonly string[], what: string): void {
  for (const [key, member] of membersOf(map)) {
    if (!known.includes(key)) throw mistake(member, `\`${key}\` is not ${what}${suggestion(key, known)}`);
  }
}
