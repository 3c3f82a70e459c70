/**
 * Finds mappings and model tables: in the folders of `MMSP_MAPPINGS`, and then among the shipped ones.
 *
 * The working directory is never searched, since a mapping says where a key goes.
 */

import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { dataOf } from "../language/source.js";
import { readParsed } from "./parsed.js";

export const SHIPPED = fileURLToPath(new URL("../../../mappings/", import.meta.url));

/** The sections of `routes.yaml`, which explains them. */
export interface Routes {
  prefixes: Record<string, string>;
  patterns: Record<string, string[]>;
  exceptions: Array<{ model: string; base_url: string; with_fact?: string; refuse?: string; use?: string }>;
  aliases: Record<string, string>;
}

/** Files by their names, in lower case and without the suffix. */
type Folder = ReadonlyMap<string, string>;

const shippedFolders = new Map<string, Folder>();
let knownRoutes: Routes | undefined;

export function routes(): Routes {
  knownRoutes ??= dataOf(readParsed(join(SHIPPED, "routes.yaml"))) as unknown as Routes;
  return knownRoutes;
}

/** The files of a client type or an alias, the one that counts first. */
export function filesNamed(given: string): string[] {
  const name = given.trim().toLowerCase();
  const { aliases } = routes();
  const clientType = Object.hasOwn(aliases, name) ? (aliases[name] as string) : name;
  return mappingFolders().flatMap((folder) => folder.get(clientType) ?? []);
}

/** Every client type. */
export function clientTypes(): string[] {
  return [...new Set(mappingFolders().flatMap((folder) => [...folder.keys()]))].sort();
}

/** The model tables, from the highest precedence to the lowest. */
export function tableFiles(): string[] {
  const folders = [...ownFolders().map((folder) => filesIn(join(folder, "models"))), shipped("models")];
  return folders.flatMap((folder) => [...folder.values()]);
}

export function shipped(name: "wires" | "providers" | "shared" | "served" | "models"): Folder {
  const folder = shippedFolders.get(name) ?? filesIn(join(SHIPPED, name));
  shippedFolders.set(name, folder);
  return folder;
}

export function isShipped(path: string): boolean {
  return path.startsWith(SHIPPED);
}

/** Whether a name is that of a file, and not a client type. */
export function isPath(name: string): boolean {
  return /\.ya?ml$/i.test(name);
}

export function nameOf(path: string): string {
  return parse(path).name.toLowerCase();
}

export function absolute(path: string): string {
  return resolve(path.replace(/^~(?=$|[/\\])/, homedir));
}

/** A text that changes when one of the user's files among these does. */
export function stamp(paths: Iterable<string>): string {
  const own = [...paths].filter((path) => !isShipped(path));
  const statuses = own.map((path) => statSync(path, { throwIfNoEntry: false }));
  return JSON.stringify([own, statuses.map((status) => [status?.mtimeMs, status?.size])]);
}

function ownFolders(): string[] {
  return (process.env.MMSP_MAPPINGS ?? "").split(delimiter).filter(Boolean).map(absolute);
}

function mappingFolders(): Folder[] {
  return [...ownFolders().map(filesIn), shipped("providers"), shipped("wires")];
}

function filesIn(folder: string): Folder {
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  return new Map(
    names
      .filter(isPath)
      .sort()
      .reverse()
      .map((name) => [nameOf(name), join(folder, name)]),
  );
}
