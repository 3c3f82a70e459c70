/** Fits a JSON Schema to what a provider takes, as `prepare.schemas` says. */

import type { SchemaFits } from "../../generated/mapping.js";
import {
  entriesOf,
  equal,
  isMap,
  type Json,
  type JsonMap,
  keysOf,
  mapOf,
  memberOf,
  overlaid,
  without,
  writeJson,
} from "../../protocol/json.js";
import { asList, RefusedError } from "../language/values.js";

const UNIONS = ["allOf", "anyOf", "oneOf"];
const TABLES = ["properties", "patternProperties", "$defs", "definitions"];
const NESTED = ["items", "prefixItems", "additionalProperties", ...UNIONS];

/** A fitted copy. Throws a `RefusedError` if no change keeps the schema's meaning. */
export function fitSchema(schema: JsonMap, fits: SchemaFits): JsonMap {
  let root = schema;
  if (fits.object_root) root = objectRoot(root);
  if (fits.flat_root) root = flatRoot(root);
  return fitEach(root, fits) as JsonMap;
}

function mapAt(schema: Json, keyword: string): JsonMap {
  const value = memberOf(schema, keyword);
  return isMap(value) ? value : {};
}

/** The schema with its `$ref` replaced by that definition of the root. */
function followed(schema: JsonMap, root: JsonMap): JsonMap {
  const [, table = "", name = ""] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(String(schema.$ref)) ?? [];
  const definition = memberOf(memberOf(root, table), name);
  return isMap(definition) ? overlaid(definition, without(schema, "$ref")) : schema;
}

function objectRoot(schema: JsonMap): JsonMap {
  if (schema.type === "object") return schema;
  const root = followed(schema, schema);
  if (!asList(root.type ?? "object").includes("object"))
    throw new RefusedError("the schema must have `type: object`, because a tool's arguments are an object");
  return overlaid(root, { type: "object", properties: root.properties ?? {} });
}

function flatRoot(schema: JsonMap): JsonMap {
  const unions = UNIONS.filter((keyword) => keyword in schema);
  if (!unions.length) return schema;
  const offered = new Map<string, Json[]>();
  const required = new Set(asList(schema.required ?? null));
  for (const keyword of unions) {
    const branches = asList(schema[keyword] ?? null)
      .filter(isMap)
      .map((branch) => followed(branch, schema));
    for (const [name, property] of branches.flatMap((branch) => entriesOf(mapAt(branch, "properties")))) {
      const choices = offered.get(name) ?? [];
      if (!choices.some((choice) => equal(choice, property))) offered.set(name, [...choices, property]);
    }
    const demands = branches.map((branch) => asList(memberOf(branch, "required")));
    for (const name of demands.flat()) {
      if (keyword === "allOf" || demands.every((names) => names.includes(name))) required.add(name);
    }
  }
  const own = mapAt(schema, "properties");
  const added = [...offered]
    .filter(([name]) => !Object.hasOwn(own, name))
    .map(([name, choices]) => [name, choices.length > 1 ? { anyOf: choices } : (choices[0] as Json)] as const);
  const flat = overlaid(
    schema,
    { properties: overlaid(own, mapOf(added)) },
    required.size ? { required: [...required] } : {},
  );
  return described(flat, unions);
}

function fitEach(given: Json, fits: SchemaFits): Json {
  if (Array.isArray(given)) return given.map((member) => fitEach(member, fits));
  if (!isMap(given)) return given;
  const fitted = ([keyword, value]: [string, Json]): [string, Json] => {
    if (NESTED.includes(keyword)) return [keyword, fitEach(value, fits)];
    if (!TABLES.includes(keyword) || !isMap(value)) return [keyword, value];
    return [keyword, mapOf(entriesOf(value).map(([name, inner]) => [name, fitEach(inner, fits)]))];
  };
  return mapOf(entriesOf(fitOne(given, fits)).map(fitted));
}

function fitOne(given: JsonMap, fits: SchemaFits): JsonMap {
  let schema = given;
  if (fits.untyped_refs && "$ref" in schema) schema = without(schema, "type");
  if (fits.any_of && schema.oneOf !== undefined && !("anyOf" in schema)) {
    schema = overlaid(without(schema, "oneOf"), { anyOf: schema.oneOf });
  }
  const isObject = "type" in schema ? asList(schema.type ?? null).includes("object") : "properties" in schema;
  const names = keysOf(mapAt(schema, "properties"));
  if (fits.closed && isObject && schema.additionalProperties !== false) {
    const hasFreeKeys = "additionalProperties" in schema || "patternProperties" in schema;
    if (hasFreeKeys && !names.length) {
      const advice = "write it as a list of objects that each hold a key and a value";
      throw new RefusedError(`this provider needs every key of an object listed in \`properties\`; ${advice}`);
    }
    schema = overlaid(schema, { additionalProperties: false });
  }
  if (fits.all_required && names.length) {
    schema = overlaid(schema, { required: [...new Set([...asList(schema.required ?? null), ...names])] });
  }
  const refused = entriesOf(schema).filter(([keyword, value]) => {
    const taken = memberOf(fits.described, keyword);
    return Array.isArray(taken) && !taken.some((each) => equal(each, value));
  });
  return described(
    schema,
    refused.map(([keyword]) => keyword),
  );
}

/** Takes keywords off a schema, and tells the model of them in its description. */
function described(schema: JsonMap, keywords: string[]): JsonMap {
  if (!keywords.length) return schema;
  const taken = mapOf(keywords.map((keyword) => [keyword, memberOf(schema, keyword)]));
  const note = `It must also meet this JSON Schema: ${writeJson(taken)}`;
  return overlaid(without(schema, ...keywords), {
    description: schema.description ? `${schema.description}\n\n${note}` : note,
  });
}
