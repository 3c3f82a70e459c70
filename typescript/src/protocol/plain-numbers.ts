/** For code that takes no `bigint`. */

import { entriesOf, isMap, type Json, mapOf } from "./json.js";
import { type Path, pointer } from "./problems.js";

/**
 * A copy in which a `bigint` is a `number` wherever that is written with the same digits, as 10^20 is.
 * If there are `places`, which are JSON Pointers, only the numbers there are changed.
 */
export function withPlainNumbers(value: Json, places?: Set<string>, path: Path = []): Json {
  const inner = (member: Json, step: string | number) => withPlainNumbers(member, places, [...path, step]);
  if (Array.isArray(value)) return value.map(inner);
  if (isMap(value)) return mapOf(entriesOf(value).map(([key, member]) => [key, inner(member, key)]));
  if (typeof value !== "bigint" || places?.has(pointer(path)) === false) return value;
  const written = Number(value).toExponential();
  return written.replace(/\.|e.*/g, "") === String(value).replace(/0+$/, "") ? Number(value) : value;
}

export function hasBigint(value: Json): boolean {
  return typeof value === "object" && value !== null ? Object.values(value).some(hasBigint) : typeof value === "bigint";
}
