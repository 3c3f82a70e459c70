/**
 * JSON values, read and written without the two losses of JavaScript's own `JSON`.
 *
 * - A whole number beyond 2^53 is a `bigint`, since a `number` would round it.
 * - A map keeps the order of its keys, on which a provider's cache depends. JavaScript moves keys such as "1" to the
 *   front of an object, so `mapOf` notes the true order beside the object, and `keysOf` gives it back.
 */

export type Json = null | boolean | number | bigint | string | Json[] | JsonMap;
export type JsonMap = { [key: string]: Json };

/** Only for the maps whose keys JavaScript has moved. */
const ORDER = new WeakMap<object, string[]>();
const DIGITS = /^\d+$/;
const NINE = "9".charCodeAt(0);
/** Python's limit. Converting digits takes more than linear time. */
const MAX_DIGITS = 4300;
const MOST_RECURSION = 64;

export function isMap(value: unknown): value is JsonMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether assigning this key to a new object adds it at the end, as an ordinary property. */
export function isOrdinaryKey(key: string): boolean {
  return !DIGITS.test(key) && !(key in Object.prototype);
}

/** A map of these entries. Of two equal keys, the first gives the place and the last gives the value. */
export function mapOf(entries: ReadonlyArray<readonly [string, Json]>): JsonMap {
  const map = Object.fromEntries(entries);
  if (entries.some(([key]) => DIGITS.test(key))) {
    const order = [...new Set(entries.map(([key]) => key))];
    if (!equal(order, Object.keys(map))) ORDER.set(map, order);
  }
  return map;
}

/** A caller may have added or deleted keys since the order was noted. */
export function keysOf(map: object): string[] {
  const keys = Object.keys(map);
  const order = ORDER.get(map);
  return order ? [...new Set([...order.filter((key) => Object.hasOwn(map, key)), ...keys])] : keys;
}

export function entriesOf<Value>(map: { readonly [key: string]: Value }): [string, Value][] {
  return keysOf(map).map((key) => [key, map[key] as Value]);
}

/** The value under a key, and never an inherited one such as `constructor`. */
export function memberOf(map: unknown, key: string): Json {
  return isMap(map) && Object.prototype.propertyIsEnumerable.call(map, key) ? (map[key] ?? null) : null;
}

/** The maps laid over each other, key by key. */
export function overlaid(...maps: JsonMap[]): JsonMap {
  return mapOf(maps.flatMap((map) => entriesOf(map)));
}

export function without(map: JsonMap, ...keys: string[]): JsonMap {
  return mapOf(entriesOf(map).filter(([key]) => !keys.includes(key)));
}

export function equal(left: Json, right: Json): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    if (!Array.isArray(right) || left.length !== right.length) return false;
    return left.every((member, index) => equal(member, right[index] as Json));
  }
  if (!isMap(left) || !isMap(right)) return false;
  const keys = Object.keys(left);
  if (keys.length !== Object.keys(right).length) return false;
  return keys.every((key) => Object.hasOwn(right, key) && equal(left[key] as Json, right[key] as Json));
}

/** Like `JSON.parse`, but it keeps the order of all keys and the digits of all whole numbers. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text);
  if (!mayHaveLost(value)) return value;
  const next = tokenizer(text);
  const read = (token: string): Json => {
    if (token === "[") {
      const members: Json[] = [];
      for (let first = next(); first !== "]"; first = next()) members.push(read(first));
      return members;
    }
    if (token === "{") {
      const entries: [string, Json][] = [];
      for (let key = next(); key !== "}"; key = next()) entries.push([JSON.parse(key), read(next())]);
      return mapOf(entries);
    }
    if (!/^-?\d{16,}$/.test(token)) return JSON.parse(token);
    if (token.length > MAX_DIGITS) throw new SyntaxError(`a number has more than ${MAX_DIGITS} digits`);
    return wholeNumber(BigInt(token));
  };
  return read(next());
}

/** Whether `JSON.parse` may have rounded a number or moved a key. To look at the value is faster than to search the text. */
function mayHaveLost(parsed: Json): boolean {
  const pending = [parsed];
  while (pending.length) if (showsLoss(pending.pop() as Json, MOST_RECURSION, pending)) return true;
  return false;
}

/** Looks `levels` deep, and adds what lies deeper to `pending`, so that no value overflows the stack. */
function showsLoss(value: Json, levels: number, pending: Json[]): boolean {
  if (typeof value !== "object") return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (!levels) {
    pending.push(value);
  } else if (Array.isArray(value)) {
    for (const member of value) if (showsLoss(member, levels - 1, pending)) return true;
  } else {
    let isFirst = true; // a key that has been moved is at the front
    for (const key in value) {
      if (isFirst && key.charCodeAt(0) <= NINE && DIGITS.test(key)) return true;
      isFirst = false;
      const member = value[key] as Json;
      if (member && typeof member !== "string" && showsLoss(member, levels - 1, pending)) return true;
    }
  }
  return false;
}

/** Each call gives the next bracket or scalar of a valid JSON text, and at its end "". */
function tokenizer(text: string): () => string {
  const token = /[[\]{}"]|[\w.+-]+/g;
  // One pattern for a whole string would overflow the stack on a long one.
  const quoteOrEscape = /"|\\./g;
  return () => {
    const found = token.exec(text);
    if (found?.[0] !== '"') return found?.[0] ?? "";
    quoteOrEscape.lastIndex = token.lastIndex;
    while (quoteOrEscape.exec(text)?.[0].startsWith("\\"));
    token.lastIndex = quoteOrEscape.lastIndex;
    return text.slice(found.index, token.lastIndex);
  };
}

/** A `number` wherever that is exact, so that each value has one form. */
export function wholeNumber(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function isNumeric(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

/** The value of a JSON text, or undefined if the text is not JSON. */
export function tryJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Whether a key is there twice in a JSON text. Its value then has fewer tokens than the text. */
export function hasKeyTwice(text: string, value: Json): boolean {
  const [given, kept] = [tokenizer(text), tokenizer(stringify(value))];
  while (kept()) given();
  return given() !== "";
}

/** Like `JSON.stringify`, but `parseJson` reads the same value back. */
export function stringify(value: Json, indent = ""): string {
  const colon = indent ? ": " : ":";
  const write = (member: Json, margin: string): string => {
    if (typeof member !== "object" || member === null) return scalarText(member);
    const inner = margin + indent;
    let text = "";
    if (Array.isArray(member)) {
      for (const each of member) text += `${text && ","}${inner}${write(each ?? null, inner)}`;
      return `[${text}${text && margin}]`;
    }
    for (const key of keysOf(member)) {
      const each = member[key];
      if (each !== undefined) text += `${text && ","}${inner}${JSON.stringify(key)}${colon}${write(each, inner)}`;
    }
    return `{${text}${text && margin}}`;
  };
  return write(value, indent && "\n");
}

function scalarText(value: Json): string {
  if (typeof value === "bigint") return String(value);
  // Written out in digits, a large float would come back as a `bigint`.
  const isLargeFloat = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isLargeFloat ? (value as number).toExponential() : JSON.stringify(value);
}

/** JSON for a provider, with no spaces. Half of a surrogate pair, which providers refuse, becomes U+FFFD. */
export function writeJson(value: Json): string {
  const text = stringify(value);
  if (!text.includes("\\ud")) return text;
  return text.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (found) => (found === "\\\\" ? found : "\ufffd"));
}

/** Whether `JSON.stringify` would fail on the value, or move one of its keys. */
export function needsStringify(value: Json): boolean {
  if (typeof value !== "object" || value === null) return typeof value === "bigint";
  return ORDER.has(value) || Object.values(value).some(needsStringify);
}

/** How many lists and maps lie inside each other. It does not recurse, since the value may be of any depth. */
export function depthOf(value: Json): number {
  let depth = 0;
  for (let level = [value]; level.some((member) => typeof member === "object" && member !== null); depth++) {
    level = level.flatMap((member) => (typeof member === "object" && member !== null ? Object.values(member) : []));
  }
  return depth;
}
