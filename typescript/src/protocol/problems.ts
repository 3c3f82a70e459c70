/** Says in plain words where, and why, a value does not meet one of the repository's schemas. */

import { preview } from "../errors.js";
import { entriesOf, isMap, type Json, type JsonMap, writeJson } from "./json.js";
import { choicesOf, type Schema, valuesOf } from "./schemas.js";
import { suggestion } from "./wording.js";

export type Path = ReadonlyArray<string | number>;

export interface Fault {
  path: Path;
  message: string;
  /** Whether the fault is only that the schema does not know a field. */
  unknownField?: true;
}

const TYPES: Record<string, [name: string, test: (value: Json) => boolean]> = {
  null: ["null", (value) => value === null],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  integer: ["a whole number", Number.isInteger],
  number: ["a number", (value) => typeof value === "number"],
  string: ["text", (value) => typeof value === "string"],
  array: ["a list", Array.isArray],
  object: ["a map", isMap],
};

export function pointer(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

export function faultsOf(value: Json, schema: Schema, path: Path = []): Fault[] {
  if (schema.anyOf) return faultsOfChoice(value, schema.anyOf, path);
  const message = mismatch(value, schema);
  if (message) return [{ path, message }];
  if (Array.isArray(value)) {
    return value.flatMap((member, index) => faultsOf(member, schema.items ?? {}, [...path, index]));
  }
  return isMap(value) ? faultsOfMap(value, schema, path) : [];
}

function faultsOfMap(map: JsonMap, schema: Schema, path: Path): Fault[] {
  const { properties = {}, required = [], additionalProperties: others = true } = schema;
  const faults = entriesOf(map).flatMap(([name, member]): Fault[] => {
    const field = Object.hasOwn(properties, name) ? properties[name] : others;
    if (field) return field === true ? [] : faultsOf(member, field, [...path, name]);
    const message = `\`${preview(name)}\` is not known here${suggestion(name, Object.keys(properties))}`;
    return [{ path: [...path, name], message, unknownField: true }];
  });
  for (const name of required) if (!Object.hasOwn(map, name)) faults.push({ path, message: `\`${name}\` is missing` });
  if (!schema.if || !faults.every(({ unknownField }) => unknownField)) return faults;
  const branch = faultsOf(map, schema.if).length ? schema.else : schema.then;
  return [...faults, ...faultsOf(map, branch ?? {}, path)];
}

/** Reports on the one choice that the value seems meant to be, rather than on all of them. */
function faultsOfChoice(value: Json, choices: Schema[], path: Path): Fault[] {
  const tags = choices.map((choice) => choice.properties?.type?.const);
  if (isMap(value) && !tags.includes(undefined)) {
    const tagged = choices[tags.indexOf(value.type)];
    if (tagged) return faultsOf(value, tagged, path);
    return faultsOfMap(value, { properties: { type: { enum: tags as Json[] } }, required: ["type"] }, path);
  }
  const reports = choices.filter((choice) => hasType(value, choice)).map((choice) => faultsOf(value, choice, path));
  if (reports.some((faults) => !faults.length)) return [];
  const wanted = new Set(choicesOf({ anyOf: choices }).flatMap(typeNames));
  return reports[0] ?? [{ path, message: `this must be ${[...wanted].join(" or ")}, not ${show(value)}` }];
}

function mismatch(value: Json, schema: Schema): string | undefined {
  if (!hasType(value, schema)) return `this must be ${typeNames(schema).join(" or ")}, not ${show(value)}`;
  const allowed = valuesOf(schema);
  if (value !== null && allowed && !allowed.includes(value)) {
    return `${show(value)} is not allowed here${suggestion(String(value), allowed.map(String))}`;
  }
  if (typeof value === "number") {
    if (value < (schema.minimum ?? value)) return `this must be at least ${schema.minimum}`;
    if (value > (schema.maximum ?? value)) return `this must be at most ${schema.maximum}`;
  }
  if ((value === "" && schema.minLength) || (Array.isArray(value) && !value.length && schema.minItems)) {
    return "this must not be empty";
  }
  if (typeof value === "string" && schema.pattern && !new RegExp(schema.pattern).test(value)) {
    return `${show(value)} is not ${schema.contentEncoding ?? `of the form ${schema.pattern}`}`;
  }
  return undefined;
}

function typesOf(schema: Schema): string[] {
  if (schema.type) return [schema.type].flat();
  return [...new Set(valuesOf(schema)?.map((value) => typeof value))];
}

function hasType(value: Json, schema: Schema): boolean {
  const types = typesOf(schema);
  return !types.length || types.some((type) => TYPES[type]?.[1](value));
}

function typeNames(schema: Schema): string[] {
  return typesOf(schema).map((type) => TYPES[type]?.[0] ?? type);
}

function show(value: Json): string {
  if (isMap(value) && value.type === "Buffer") return "a Buffer as JSON.stringify writes it (use history.toJson)";
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "a list" : "a map";
  return preview(writeJson(value));
}
