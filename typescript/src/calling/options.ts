/** The options that say where and how to connect. */

import { type ClientType, Mapping } from "../engine/compiled/mapping.js";
import { checkNames } from "../protocol/wording.js";
import type { Fetch } from "../transport/exchange.js";

export interface Options {
  /** The mapping to use: a provider's name, a YAML file's path or URL, or a `Mapping`. The model is then sent as it is. */
  clientType?: ClientType;
  /** The key, or a function that is called for each request. By default, the provider's environment variable is read. */
  apiKey?: string | (() => string | Promise<string>);
  /** Replaces the provider's URL. The environment's key goes only to the URL that it was set for, so pass `apiKey` too. */
  baseUrl?: string;
  /** Headers for each request. They replace the mapping's headers of the same name. */
  defaultHeaders?: Record<string, string>;
  /** How long the provider may stay silent. The default is ten minutes, and `Infinity` sets no limit. */
  timeoutMs?: number;
  /** How often a request is sent again after a passing failure, if none of its events has reached you. The default is 2. */
  maxRetries?: number;
  /** Sends the provider's requests in place of the global `fetch`. It should pass on all of `init`. */
  fetch?: Fetch;
  /** Whether an image that must be downloaded may come from a private or local address. */
  allowPrivateImages?: boolean;
  /** The model behind an id that does not name it, such as a cloud deployment's name. */
  like?: string;
  /** Whether to leave out a `temperature`, `top_p`, `prompt_caching` or `fast_mode` that the model would refuse. */
  dropUnsupported?: boolean;
  /** Fields to merge into the request's body, last and at every depth. They are sent as they are. */
  extraBody?: Record<string, unknown>;
  /** The models to try next, in order, if this one stays overloaded, rate-limited or unreachable, or has no balance. */
  fallbacks?: readonly Fallback[];
}

/** A model string, or an object with `model` and that model's own options. */
export type Fallback = string | (Omit<Options, "fallbacks"> & { model: string });

export interface StreamOptions extends Options {
  /** Ends the call with an `AbortedError`. */
  signal?: AbortSignal;
}

type Requirement = [wanted: string, holds: (value: unknown) => boolean];

const TEXT: Requirement = ["a string", (value) => typeof value === "string"];
const FLAG: Requirement = ["true or false", (value) => typeof value === "boolean"];
const OBJECT: Requirement = ["a plain object", (value) => Object.prototype.toString.call(value) === "[object Object]"];

const REQUIREMENTS: Record<keyof StreamOptions, Requirement> = {
  clientType: [
    "a name, a path or a Mapping",
    (value) => typeof value === "string" || value instanceof URL || value instanceof Mapping,
  ],
  apiKey: ["a string or a function", (value) => typeof value === "string" || typeof value === "function"],
  baseUrl: TEXT,
  defaultHeaders: OBJECT,
  timeoutMs: ["a number above 0", (value) => typeof value === "number" && value > 0],
  maxRetries: ["a whole number", Number.isInteger],
  fetch: ["a function", (value) => typeof value === "function"],
  allowPrivateImages: FLAG,
  like: TEXT,
  dropUnsupported: FLAG,
  extraBody: OBJECT,
  fallbacks: ["a list", Array.isArray],
  signal: ["an AbortSignal", (value) => value instanceof AbortSignal],
};

/** A misspelt `baseURL` that was ignored would send the call to another host. */
export function checkOptions(options: StreamOptions): void {
  checkNames(options, Object.keys(REQUIREMENTS));
  for (const [name, value] of Object.entries(options)) {
    const [wanted, holds] = REQUIREMENTS[name as keyof StreamOptions];
    if (value != null && !holds(value)) throw new TypeError(`${name} must be ${wanted}`);
  }
}
