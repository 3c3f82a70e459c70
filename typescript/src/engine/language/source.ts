/** Reads a YAML file into nodes that remember where they were written, and in which version of the language. */

import { readFileSync } from "node:fs";
import * as yaml from "yaml";
import { MappingError } from "../../errors.js";
import { entriesOf, isMap, type Json, mapOf } from "../../protocol/json.js";
import { decodeFile } from "../../protocol/text.js";

export interface SourceFile {
  readonly path: string;
  readonly text: string;
  language: 1 | 2;
}

export interface Place {
  readonly file: SourceFile;
  /** Where the value starts, or for a member of a map, where its key does. */
  readonly offset: number;
}

export type Members = ReadonlyMap<string, Node>;

export interface Node extends Place {
  readonly value: null | boolean | number | string | Node[] | Members;
}

export const MAX_VALUES = 50_000;
const MAX_BYTES = 1024 * 1024;
const MAX_DEPTH = 64;
const NUMBER = /^-?(?:0|[1-9]\d{0,30}|(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d{1,2})?|\d+[eE][-+]?\d{1,2})$/;
const NO_MEMBERS: Members = new Map();

export function mistake({ file, offset }: Place, message: string): MappingError {
  if (!file.text) return new MappingError(message, file.path);
  const before = file.text.slice(0, offset).split("\n");
  const line = file.text.split(/\r?\n/)[before.length - 1] ?? "";
  const column = (before.at(-1) ?? "").length + 1;
  return new MappingError(message, file.path, before.length, column, line.length <= 200 ? line : "");
}

export function isMapNode(node: Node | undefined): node is Node & { value: Members } {
  return node?.value instanceof Map;
}

/** A map's members; anything else has none. */
export function membersOf(node: Node | undefined): Members {
  return isMapNode(node) ? node.value : NO_MEMBERS;
}

/** The node at a path of keys, unless it is missing or null. */
export function at(node: Node | undefined, ...path: string[]): Node | undefined {
  const found = path.reduce((parent, key) => membersOf(parent).get(key), node);
  return found?.value === null ? undefined : found;
}

export function withMembers(node: Node, members: Iterable<readonly [string, Node]>): Node {
  return { ...node, value: new Map(members) };
}

export function withoutKeys(node: Node, ...keys: string[]): Node {
  return withMembers(
    node,
    [...membersOf(node)].filter(([key]) => !keys.includes(key)),
  );
}

/** The node with another at a path of keys. Maps that are missing on the way are made. */
export function withNodeAt(node: Node, [key, ...rest]: string[], inner: Node): Node {
  if (key === undefined) return inner;
  const parent = at(node, key) ?? withMembers(inner, []);
  return withMembers(node, [...membersOf(node), [key, withNodeAt(parent, rest, inner)]]);
}

/** The node as plain data. */
export function dataOf(node: Node | undefined): Json {
  if (node === undefined) return null;
  if (isMapNode(node)) return mapOf([...node.value].map(([key, member]) => [key, dataOf(member)]));
  return Array.isArray(node.value) ? node.value.map(dataOf) : (node.value as Json);
}

export function readSource(path: string): Node {
  const fail = (message: string) => new MappingError(message, path);
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw fail(`the file cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  if (bytes.length > MAX_BYTES) throw fail("the file is larger than 1 MiB");
  const text = decodeFile(bytes);
  if (text === undefined) throw fail("the file is not UTF-8");
  return versioned(new YamlReader({ path, text, language: 1 }).document());
}

/** Nodes for a mapping that a program gives as data. */
export function sourceOf(data: Json, name: string): Node {
  const file: SourceFile = { path: name, text: "", language: 1 };
  const contentOf = (value: Json): Node["value"] => {
    if (isMap(value)) return new Map(entriesOf(value).map(([key, member]) => [key, nodeOf(member)]));
    return Array.isArray(value) ? value.map(nodeOf) : value;
  };
  const nodeOf = (value: Json): Node => ({ file, offset: 0, value: contentOf(value) });
  return versioned(nodeOf(data));
}

function versioned(root: Node): Node {
  if (!isMapNode(root)) throw mistake(root, "the file must hold a map");
  const language = root.value.get("language");
  if (language === undefined) return root;
  if (language.value !== 1 && language.value !== 2) {
    const newer = typeof language.value === "number" && language.value > 2;
    throw mistake(language, newer ? "the file is in a newer language; update mmsp" : "`language` must be 1 or 2");
  }
  root.file.language = language.value;
  return root;
}

/** The library parses the syntax. What a scalar, an alias and `<<` mean is the language's own rule. */
class YamlReader {
  private readonly anchors = new Map<string, yaml.Node>();
  private values = 0;

  constructor(private readonly file: SourceFile) {}

  document(): Node {
    const [first, ...later] = yaml.parseAllDocuments(this.file.text, {
      schema: "failsafe",
      uniqueKeys: false,
      prettyErrors: false,
    });
    const [error] = [first, ...later].flatMap((document) => document?.errors ?? []);
    if (error) throw this.fail(error.pos[0], `this is not YAML: ${error.message}`);
    const second = later.find(({ contents }) => this.read(contents, 0).value !== null);
    if (second) throw this.fail(second.range[0], "a file holds one document");
    return this.read(first?.contents, 0);
  }

  private read(written: unknown, depth: number): Node {
    if (!yaml.isNode(written)) return { file: this.file, offset: 0, value: null };
    const offset = written.range?.[0] ?? 0;
    if (++this.values > MAX_VALUES) throw this.fail(offset, `the file has more than ${MAX_VALUES} values`);
    if (depth > MAX_DEPTH) throw this.fail(offset, `the file nests more than ${MAX_DEPTH} deep`);
    if (written.tag) throw this.fail(offset, "a mapping takes no YAML tags; quote a text that starts with `!`");
    if (yaml.isAlias(written)) {
      const anchored = this.anchors.get(written.source);
      if (!anchored) throw this.fail(offset, `no value before this has the anchor \`${written.source}\``);
      return this.read(anchored, depth);
    }
    const value = this.valueOf(written, depth);
    if (written.anchor) this.anchors.set(written.anchor, written);
    return { file: this.file, offset, value };
  }

  private valueOf(written: yaml.Scalar | yaml.YAMLMap | yaml.YAMLSeq, depth: number): Node["value"] {
    if (yaml.isSeq(written)) return written.items.map((member) => this.read(member, depth + 1));
    if (yaml.isMap(written)) return this.members(written, depth);
    return written.type === yaml.Scalar.PLAIN ? plainScalar(written.source ?? "") : String(written.value);
  }

  private members(map: yaml.YAMLMap, depth: number): Members {
    const inherited = new Map<string, Node>();
    const own = new Map<string, Node>();
    for (const { key, value } of map.items) {
      if (!yaml.isScalar(key)) throw this.fail(map.range?.[0] ?? 0, "a key must be text");
      const name = key.source ?? "";
      const member = { ...this.read(value, depth + 1), offset: key.range?.[0] ?? 0 };
      if (name === "<<" && key.type === yaml.Scalar.PLAIN) {
        for (const parent of Array.isArray(member.value) ? member.value : [member]) {
          if (!isMapNode(parent)) throw mistake(member, "`<<` takes a map or a list of maps");
          for (const [name, node] of parent.value) if (!inherited.has(name)) inherited.set(name, node);
        }
      } else if (own.has(name)) {
        throw mistake(member, `the key \`${name}\` is repeated`);
      } else {
        own.set(name, member);
      }
    }
    return new Map([...inherited, ...own]);
  }

  private fail(offset: number, message: string): MappingError {
    return mistake({ file: this.file, offset }, message);
  }
}

export function plainScalar(text: string): null | boolean | number | string {
  if (/^(?:null|~|)$/i.test(text)) return null;
  if (/^(?:true|false)$/i.test(text)) return text.length === 4;
  return NUMBER.test(text) ? Number(text) : text;
}
