/** When a variant holds. */

import { equal, type Json, memberOf } from "../../protocol/json.js";
import { choicesOf, fieldsOf, schemaOf } from "../../protocol/schemas.js";
import { lintCase } from "../language/lint.js";
import { checkKeys } from "../language/results.js";
import { at, dataOf, type Members, membersOf, mistake, type Node } from "../language/source.js";
import { Section } from "../language/templates.js";
import { asList } from "../language/values.js";

export type Condition = (roots: { model: string; facts: Json; base_url: Json; api_key: Json }) => boolean;

/** A variant's `model`, `has` and `when` must all hold. */
export function compileCondition(name: string, variant: Node, definitions: Members): Condition {
  if (!["model", "has", "when"].some((key) => membersOf(variant).has(key))) {
    throw mistake(variant, `the variant \`${name}\` needs \`has\`, \`model\` or \`when\``);
  }
  const texts = asList(dataOf(at(variant, "model"))).map((text) => String(text).toLowerCase());
  const wanted = wantedFacts(at(variant, "has"));
  const shapes = { model: undefined, facts: schemaOf("mapping", "Facts"), base_url: undefined, api_key: undefined };
  const when = at(variant, "when") ? new Section(definitions, shapes).test(at(variant, "when")) : () => true;
  return (roots) =>
    wanted.every(([fact, allowed]) => allowed.some((value) => equal(value, memberOf(roots.facts, fact)))) &&
    (!texts.length || texts.some((text) => roots.model.toLowerCase().includes(text))) &&
    when(roots);
}

/** A list is a choice of values, except for a fact that is itself a list. */
function wantedFacts(has: Node | undefined): Array<[fact: string, allowed: Json[]]> {
  const shapes = fieldsOf(schemaOf("mapping", "Facts")) ?? {};
  if (has) checkKeys(has, Object.keys(shapes), "a fact of a model");
  return [...membersOf(has)].map(([fact, node]) => {
    const [shape = {}, value] = [shapes[fact], dataOf(node)];
    const allowed = Array.isArray(value) && choicesOf(shape)[0]?.type !== "array" ? value : [value];
    for (const each of allowed) if (typeof each === "string") lintCase(each, shape, node);
    return [fact, allowed];
  });
}
