/** The answer as text, and as the JSON that `output_schema` asked for. */

import { dereference, type Schema, type SchemaDraft, validate } from "@cfworker/json-schema";
import { OutputSchemaError, preview, UnsupportedParameterError } from "../errors.js";
import type { AssistantMessage } from "../types.js";
import { depthOf, isMap, type Json, type JsonMap, parseJson, stringify } from "./json.js";
import { MAX_DEPTH, TOO_DEEP } from "./limits.js";
import { type Fault, pointer } from "./problems.js";
import { type StandardSchema, validated } from "./standard-schema.js";
import { isStep, Spacing } from "./steps.js";

const RULE_OUT_NULL = ["type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not"];
const DRAFTS: Record<string, SchemaDraft> = { "draft-04": "4", "draft-06": "7", "draft-07": "7", "2019-09": "2019-09" };

/** The text items of a message, joined. A blank line stands where a step came between two. */
export function answerText(message: AssistantMessage): string {
  const spacing = new Spacing();
  return message.content_items.map((item) => spacing.textOf(item)).join("");
}

/** The text that holds the JSON. A model may comment first, before a step or in a phase of its own. */
export function outputText({ content_items: items }: AssistantMessage): string {
  // Some wires report a step after the text that it led to.
  const upToText = items.slice(0, items.findLastIndex((item) => item.type === "text.done") + 1);
  const texts = upToText.slice(upToText.findLastIndex(isStep) + 1).filter((item) => item.type === "text.done");
  const phase = texts.at(-1)?.fidelity?.phase;
  return texts.flatMap((item) => (item.fidelity?.phase === phase ? item.text : [])).join("");
}

/** The answer's JSON. Throws `OutputSchemaError` if the answer is cut off, is not JSON or breaks the schema. */
export async function parseOutput(
  client: string,
  message: AssistantMessage,
  schema: JsonMap,
  type?: StandardSchema,
): Promise<unknown> {
  const text = outputText(message);
  const refusal = (reason: string) => new OutputSchemaError(client, text, reason);
  // A number that is cut off still parses.
  if (message.finish_reason !== "stop") {
    throw refusal(`the output may be incomplete, because the finish reason is ${message.finish_reason}`);
  }
  let value: Json;
  try {
    value = parseJson(text);
    if (depthOf(value) > MAX_DEPTH) throw new SyntaxError(TOO_DEEP);
    if (hasInfinity(value)) throw new SyntaxError("a number is too large");
  } catch (error) {
    throw refusal(`the answer is not JSON (${(error as Error).message}): ${preview(text)}`);
  }
  const verdict = type ? await validated(type, value) : { value, faults: breachesOf(client, value, schema) };
  if (!verdict.faults) return verdict.value;
  const [{ path, message: reason }] = verdict.faults as [Fault];
  throw refusal(`the answer breaks output_schema at ${pointer(path) || "its root"}: ${preview(reason)}`);
}

function hasInfinity(value: Json): boolean {
  if (typeof value === "number") return !Number.isFinite(value);
  return typeof value === "object" && value !== null && Object.values(value).some(hasInfinity);
}

/** Where a value breaks a JSON Schema, if it does. The validator compiles no code, which an edge runtime forbids. */
export function breachesOf(client: string, value: Json, schema: JsonMap): Fault[] | undefined {
  const draft = Object.entries(DRAFTS).find(([name]) => String(schema.$schema).includes(name))?.[1] ?? "2020-12";
  try {
    // The validator knows no `bigint`, and writes on the schema.
    const copy: Schema = JSON.parse(stringify(schema), withNull);
    const parts = dereference(copy);
    for (const part of Object.values(parts)) if (typeof part === "object") adapt(part, draft);
    const { valid, errors } = validate(JSON.parse(stringify(value)), copy, draft, parts);
    if (valid) return undefined;
    // Each error is followed by its causes, which lie deeper in the schema. Those of a choice are only its options.
    const cause = errors.find(
      ({ keyword, keywordLocation }, index) =>
        keyword.endsWith("Of") ||
        keyword === "additionalProperties" ||
        !errors[index + 1]?.keywordLocation.startsWith(`${keywordLocation}/`),
    );
    const steps = cause?.instanceLocation.split("/").slice(1) ?? [];
    const path = steps.map((step) => decodeURI(step).replaceAll("~1", "/").replaceAll("~0", "~"));
    return [{ path, message: cause?.error ?? "" }];
  } catch (error) {
    const [reason = ""] = (error as Error).message.split("\n");
    throw new UnsupportedParameterError(client, "output_schema", `output_schema cannot be checked: ${preview(reason)}`);
  }
}

/** Makes the validator read one part of a schema as Python's does. */
function adapt(part: Schema, draft: SchemaDraft): void {
  // From 2019 on, a format is only a note. A list under either name belongs to `dependentRequired`.
  if (typeof part.format === "string" && draft !== "4" && draft !== "7") delete part.format;
  if (typeof part.pattern === "string") part.pattern = forUnicodeMode(part.pattern);
}

/** The validator's patterns have the flag `u`, which refuses an escape that is not needed, such as `\-` or `\_`. */
function forUnicodeMode(pattern: string): string {
  return pattern.replace(/\\([ -/:-@[-`{-~])/g, (_, mark: string) => `\\x${mark.charCodeAt(0).toString(16)}`);
}

/** Allows null wherever OpenAPI's `nullable` does. A validator would ignore that keyword. */
function withNull(_key: string, schema: Json): Json {
  if (!isMap(schema) || schema.nullable !== true) return schema;
  const part = (limits: boolean) =>
    Object.fromEntries(Object.entries(schema).filter(([keyword]) => RULE_OUT_NULL.includes(keyword) === limits));
  return { ...part(false), anyOf: [part(true), { type: "null" }] };
}
