/** Takes `mappings/` and `schemas/` from the repository's root, and makes the types and validators from the schemas. */

import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import standalone from "ajv/dist/standalone/index.js";
import { declarations, type Schema } from "./declarations.js";

const HEADER = "// Generated from the repository's schemas by scripts/generate.ts.\n";
const here = (path: string) => new URL(`../${path}`, import.meta.url);

for (const folder of ["mappings", "schemas", "src/generated", "dist"]) {
  rmSync(here(folder), { recursive: true, force: true });
}
for (const folder of ["mappings", "schemas"]) cpSync(here(`../${folder}`), here(folder), { recursive: true });
mkdirSync(here("src/generated"));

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
    unicode: false,
    validateFormats: false,
    logger: false,
  });
  for (const name of Object.values(names)) ajv.addSchema(schema(name), name);
  const code = standalone
    .default(ajv, { ...names, isJsonSchema: "https://json-schema.org/draft/2020-12/schema" })
    .replaceAll('require("ajv/dist/runtime/equal").default', "equal");
  const imports = 'import { equal } from "../protocol/json.js";';
  writeFileSync(here(`src/generated/${file}.ts`), `${HEADER}// @ts-nocheck\n${imports}\n${code}\n`);
}

writeTypes("protocol", ["message", "event", "config"]);
writeTypes("mapping", ["mapping", "models"]);
writeValidators("validators", { isMessage: "message", isEvent: "event", isConfig: "config" });
