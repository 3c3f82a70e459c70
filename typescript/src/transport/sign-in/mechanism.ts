/** What the ways to sign in share. */

import type { Target } from "../../engine/target.js";
import { UnsupportedOperationError } from "../../errors.js";
import type { JsonMap } from "../../protocol/json.js";
import type { HttpRequest } from "../exchange.js";
import type { Secrets } from "../secrets.js";

export const ISSUER_TIMEOUT_MS = 30_000;
const MAX_KEPT = 256;

export interface SignedIn {
  /** The root `api_key` of the headers. */
  apiKey: string | null;
  project?: string;
  /** Gives the headers with their signature. */
  sign?: (request: HttpRequest) => Promise<Record<string, string>>;
}

export interface Attempt {
  target: Target;
  apiKey: string | null;
  parameters: JsonMap;
  secrets: Secrets;
}

export type Mechanism = (attempt: Attempt) => Promise<SignedIn>;

/** A package that is an optional dependency. */
export async function optional<Module>(target: Target, name: string, loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new UnsupportedOperationError(target.client, "sign_in", `signing in needs a package: npm install ${name}`);
  }
}

/** A store in which calls with an equal key share one value, and so one token. */
export function keeper<Value>(): (key: unknown, make: () => Value) => Value {
  const kept = new Map<string, Value>();
  return (key, make) => {
    const name = JSON.stringify(key);
    const value = kept.get(name) ?? make();
    if (kept.size >= MAX_KEPT) kept.clear();
    kept.set(name, value);
    return value;
  };
}

/** Credentials that were found in the environment are kept for as long as these variables stay the same. */
export function variablesLike(pattern: RegExp): unknown {
  return Object.entries(process.env).filter(([name]) => pattern.test(name));
}
