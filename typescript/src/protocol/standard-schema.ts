/** A caller's schema from zod, ArkType, Valibot or another library that follows https://standardschema.dev. */

import { UnsupportedParameterError } from "../errors.js";
import { equal, isMap, type Json } from "./json.js";
import { withPlainNumbers } from "./plain-numbers.js";
import { type Fault, pointer } from "./problems.js";

type Verdict<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> };

interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

export type JsonSchema = { [key: string]: unknown };

/** The parts of Standard Schema and of Standard JSON Schema that mmsp uses. */
export interface StandardSchema<Output = unknown, Input = unknown> {
  readonly "~standard": {
    readonly vendor: string;
    /** `Input` is inferred from it. With `object`, a caller who names only `Output` is not held to that too. */
    readonly types?: { readonly input: Input } | object | undefined;
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>;
    readonly jsonSchema: { readonly input: (options: { readonly target: "draft-2020-12" }) => JsonSchema };
  };
}

/** ArkType's schemas are functions. */
export function isStandardSchema(value: unknown): value is StandardSchema {
  return (isMap(value) || typeof value === "function") && "~standard" in value;
}

/** The JSON Schema of what the model must write. Throws a `TypeError` that says why, if there is none. */
export function jsonSchemaOf(schema: unknown): unknown {
  // What zod's `toJSONSchema` returns is both kinds of schema, and the caller may have edited it.
  if (!isStandardSchema(schema) || Object.hasOwn(schema, "$schema")) return checkedPlain(schema);
  const { vendor, jsonSchema } = schema["~standard"];
  if (!jsonSchema) {
    throw new TypeError(`this ${vendor} schema cannot give its JSON Schema; pass one that has Standard JSON Schema`);
  }
  try {
    const { $schema: _, ...rest } = jsonSchema.input({ target: "draft-2020-12" });
    return rest;
  } catch (error) {
    throw new TypeError(`this ${vendor} schema cannot give its JSON Schema: ${(error as Error).message}`);
  }
}

/** A library's object would otherwise be sent as its private fields. */
function checkedPlain(schema: unknown): unknown {
  const parts = new Set([schema]);
  for (const part of parts) {
    if (part !== schema && isStandardSchema(part) && !Object.hasOwn(part, "$schema")) {
      const { vendor } = part["~standard"];
      throw new TypeError(`it holds a ${vendor} schema inside plain data; pass one ${vendor} schema for the whole`);
    }
    if (typeof part !== "object" || part === null) continue;
    if (isMap(part) && Object.getPrototypeOf(Object.getPrototypeOf(part) ?? part)) {
      throw new TypeError(`an instance of ${part.constructor.name} is neither plain data nor a Standard Schema`);
    }
    for (const member of Object.values(part)) parts.add(member);
  }
  return schema;
}

/** The value as the schema gives it back, with its defaults and transforms, or else where it breaks the schema. */
export async function validated<Output>(
  schema: StandardSchema<Output>,
  value: Json,
): Promise<{ value: Output; faults?: undefined } | { faults: Fault[] }> {
  const verdict = await schema["~standard"].validate(value);
  if (!verdict.issues) return { value: verdict.value };
  const faults = Array.from(verdict.issues, ({ path = [], message }) => ({
    path: Array.from(path, (step) => String(typeof step === "object" ? step.key : step)),
    message,
  }));
  // These libraries take no `bigint` for a number, and a model may write 6e24 out in digits.
  const plain = withPlainNumbers(value, new Set(faults.map(({ path }) => pointer(path))));
  return equal(plain, value) ? { faults } : validated(schema, plain);
}

/** A copy of a config in which JSON Schemas stand for the caller's own. Other faults are left for validation. */
export function withJsonSchemas(client: string, config: unknown): unknown {
  if (!isMap(config)) return config;
  const converted = (schema: unknown, parameter: string, name: string) => {
    try {
      return jsonSchemaOf(schema);
    } catch (error) {
      const reason = `${name} cannot be this schema: ${(error as Error).message}`;
      throw new UnsupportedParameterError(client, parameter, reason);
    }
  };
  const copy: Record<string, unknown> = { ...config };
  if (config.output_schema) copy.output_schema = converted(config.output_schema, "output_schema", "output_schema");
  if (Array.isArray(config.tools)) {
    copy.tools = config.tools.map((tool) =>
      isMap(tool) && tool.parameters
        ? { ...tool, parameters: converted(tool.parameters, "tools", `the parameters of \`${tool.name}\``) }
        : tool,
    );
  }
  return config.output_schema || config.tools ? copy : config;
}
