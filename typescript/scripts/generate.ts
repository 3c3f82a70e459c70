/** Takes `mappings/` and `schemas/` from the repository's root, and makes the types and validators from the schemas. */

import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Ajv2020 } from "ajv/dist/2020.js";
import standalone from "ajv/dist/standalone/index.js";
import { readSource } from "../src/engine/language/yaml.js";
import { writeParsed } from "../src/engine/loading/parsed.js";
import { declarations, type Schema } from "./declarations.js";

const HEADER = "// Generated from the repository's schemas by scripts/generate.ts.\n";
const here = (path: string) => new URL(`../${path}`, import.meta.url);

for (const folder of ["mappings", "schemas", "src/generated", "dist"]) {
  rmSync(here(folder), { recursive: true, force: true });
}
for (const folder of ["mappings", "schemas"]) cpSync(here(`../${folder}`), here(folder), { recursive: true });
mkdirSync(here("src/generated"));
for (const name of readdirSync(here("mappings"), { recursive: true, encoding: "utf8" })) {
  if (name.endsWith(".yaml")) writeParsed(readSource(fileURLToPath(here(`mappings/${name}`))));
}

function schema(name: string): Schema {
  return JSON.parse(readFileSync(here(`schemas/${name}.schema.json`), "utf8"));
}

function writeTypes(file: string, names: string[]): void {
  const definitions = Object.assign({}, ...names.map((name) => schema(name).$defs));
  writeFileSync(here(`src/generated/${file}.ts`), HEADER + declarations(definitions));
}

/** Compiling ahead of time means that the package needs no validator, and no `eval`, when it runs. */
function writeValidators(file: string, names: Record<string, string>): void {
  const ajv = new Ajv2020({
    code: { source: true, esm: true },
    strict: false,
    discriminator: true,
    messages: false,
    unicode: false,
    validateFormats: false,
    logger: false,
  });
  for (const name of Object.values(names)) ajv.addSchema(discriminated(schema(name)), name);
  const code = standalone
    .default(ajv, { ...names, isJsonSchema: "https://json-schema.org/draft/2020-12/schema" })
    .replaceAll('require("ajv/dist/runtime/equal").default', "equal");
  const imports = 'import { equal } from "../protocol/json.js";';
  writeFileSync(here(`src/generated/${file}.ts`), `${HEADER}// @ts-nocheck\n${imports}\n${code}\n`);
}

/** The same schema, in which an item's `type` picks its definition. To try each in turn costs more than parsing an event. */
function discriminated(root: Schema): Schema {
  const isTagged = ({ $ref }: Schema) => root.$defs?.[$ref?.replace("#/$defs/", "") ?? ""]?.properties?.type?.const;
  return JSON.parse(JSON.stringify(root), (_, value) => {
    if (!value?.anyOf?.every(isTagged)) return value;
    const { anyOf, ...rest } = value;
    return { ...rest, type: "object", discriminator: { propertyName: "type" }, oneOf: anyOf };
  });
}

writeTypes("protocol", ["message", "event", "config"]);
writeTypes("mapping", ["mapping", "models"]);
writeValidators("validators", { isMessage: "message", isEvent: "event", isConfig: "config" });
