/**
 * Refuses what JMESPath would accept, but a mapping's author cannot have meant.
 *
 * JMESPath turns every typing mistake into null. The protocol's fields are known, so most mistakes are found by
 * following an expression through the schemas. A value whose *shape* is undefined is one that only the provider knows.
 */

import { choicesOf, fieldsOf, itemsOf, type Schema, valuesOf } from "../../protocol/schemas.js";
import { suggestion } from "../../protocol/wording.js";
import type { Tree } from "./jmespath.js";
import type { Scope } from "./scope.js";
import { mistake, type Place } from "./source.js";
import { isTrue } from "./values.js";

type Shape = Schema | undefined;

export interface Setting {
  scope: Scope;
  place: Place;
  /** Whether only the truth of the value matters. */
  isCondition: boolean;
  /** Collects each name that is read. */
  reads: Set<string>;
}

const KEYWORDS = ["true", "false", "null"];
/** The shape of the scope itself, where a name is a root. */
const ROOTS: Schema = {};

/** The shape of the expression's value. */
export function lintExpression(tree: Tree, setting: Setting): Shape {
  return follow(tree, ROOTS, setting, true);
}

/** A value that is used `whole` counts as a read of each of its fields. */
function follow(tree: Tree, current: Shape, setting: Setting, whole = false): Shape {
  const shape = shapeOf(tree, current, setting);
  if (whole && shape) readAll(shape, setting.reads);
  return shape;
}

function readAll(shape: Schema, reads: Set<string>): void {
  for (const [name, field] of Object.entries(fieldsOf(shape) ?? {})) readAll(field, reads.add(name));
}

function shapeOf(tree: Tree, current: Shape, setting: Setting): Shape {
  const operands = (...trees: Tree[]) => trees.map((operand) => follow(operand, current, setting, true));
  const inside = (container: Tree) => {
    if (container.type === "not")
      throw mistake(setting.place, "`!` binds more tightly than `.` and `[]`, so `!a.b` is always null; write !(a.b)");
    return follow(container, current, setting);
  };
  switch (tree.type) {
    case "field":
      return fieldOf(tree.name, current, setting);
    case "current":
    case "slice":
      return current;
    case "index":
      return current && itemsOf(current);
    case "group":
      return follow(tree.operand, current, setting);
    case "path":
      return follow(
        tree.right,
        tree.right.type === "index" ? follow(tree.left, current, setting) : inside(tree.left),
        setting,
      );
    case "pipe":
      return follow(tree.right, follow(tree.left, current, setting), setting);
    case "projection": {
      const list = inside(tree.left);
      const member = list && itemsOf(list);
      if (tree.filter) follow(tree.filter, member, { ...setting, isCondition: true });
      return { type: "array", items: follow(tree.right, member, setting) };
    }
    case "flatten":
      inside(tree.operand);
      break;
    case "reference":
      follow(tree.operand, undefined, setting);
      break;
    case "not":
    case "values":
      operands(tree.operand);
      break;
    case "comparison":
      lintCompared(tree.right, setting.place);
      operands(tree.left, tree.right);
      break;
    case "and":
      operands(tree.left, tree.right);
      break;
    case "or":
      lintDefault(tree.left, operands(tree.left, tree.right)[0], tree.right, setting);
      break;
    case "list":
      operands(...tree.members);
      break;
    case "map":
      operands(...tree.members.map(([, member]) => member));
      break;
    case "call":
      operands(...tree.args);
      break;
  }
  return undefined;
}

function fieldOf(name: string, current: Shape, { scope, place, reads }: Setting): Shape {
  reads.add(name);
  if (current === ROOTS) return scope.find(name, place).shape;
  if (!current) return undefined;
  const fields = fieldsOf(current);
  if (!fields && !isScalar(current) && current.type !== "array") return undefined;
  // Histories from before protocol 0.5.0 hold this one, which the schemas no longer have.
  if (fields && (Object.hasOwn(fields, name) || name === "reasoning_details")) return fields[name];
  throw mistake(place, `\`${name}\` is not a field of the protocol here${suggestion(name, Object.keys(fields ?? {}))}`);
}

function isScalar(shape: Schema): boolean {
  return choicesOf(shape).every(({ type }) => type !== undefined && type !== "object" && type !== "array");
}

function lintCompared(value: Tree, place: Place): void {
  if (value.type !== "field") return;
  if (value.quoted)
    throw mistake(place, `"${value.name}" in double quotes names a field; for text write '${value.name}'`);
  if (KEYWORDS.includes(value.name))
    throw mistake(place, `a bare ${value.name} names a field; for the value write \`${value.name}\`, in backticks`);
}

function lintDefault(left: Tree, shape: Shape, right: Tree, { isCondition, place }: Setting): void {
  if (isCondition || !isPlainPath(left)) return;
  const isDefault = right.type === "literal" && (isTrue(right.value) || right.value === false);
  if (isDefault || (shape && isScalar(shape))) {
    throw mistake(place, '`||` also discards "" and false; for a default write not_null(a, b)');
  }
}

function isPlainPath(tree: Tree): boolean {
  if (tree.type === "path") return isPlainPath(tree.left) && isPlainPath(tree.right);
  return tree.type === "field" || tree.type === "index";
}

/** Refuses plain text that was meant as an expression, or as text with values filled in. */
export function lintText(text: string, scope: Scope, place: Place): void {
  const [, root = "", field = ""] = /^(\w+)\.([a-z_]\w*)[\w.[\]]*$/.exec(text) ?? [];
  const binding = scope.get(root);
  const isPath = binding && (!binding.shape || Object.hasOwn(fieldsOf(binding.shape) ?? {}, field));
  if (isPath || (scope.get(text) && ["messages", "parts", "value", "api_key"].includes(text))) {
    throw mistake(place, `an expression starts with a dollar: \`$${text}\`; for this very text, write \`$'${text}'\``);
  }
  if (text.startsWith("$$")) return;
  for (const [found, name] of text.matchAll(/\$(\w+)|\{(?:model|api_key)\}|\$\{[A-Z_]+\}/g)) {
    if (name && !scope.get(name)) continue;
    throw mistake(
      place,
      `\`${found}\` is not filled in inside text; write $concat('Key ', api_key), or for a path a list, such as [/models/, $model]`,
    );
  }
}

/** Refuses a word that a value of this shape can never be. */
export function lintCase(word: string, shape: Shape, place: Place): void {
  const words = shape && valuesOf(shape)?.filter((value) => typeof value === "string");
  if (!words?.length || words.includes(word) || KEYWORDS.includes(word)) return;
  throw mistake(place, `the value is never \`${word}\`${suggestion(word, words)}`);
}
