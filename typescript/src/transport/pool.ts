/** The connections that all calls share, and the `fetch` that uses them. */

import type { LookupFunction } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent, fetch } from "undici";
import type { Fetch } from "../options.js";

let shared: { proxies: string; agent: Dispatcher } | undefined;

function proxies() {
  const read = (name: string) => process.env[name] || process.env[name.toUpperCase()];
  const [httpProxy, httpsProxy] = ["http_proxy", "https_proxy"].map((name) => {
    const proxy = read(name) || read("all_proxy") || "";
    return !proxy || proxy.includes("://") ? proxy : `http://${proxy}`;
  });
  return { httpProxy, httpsProxy };
}

/** Node's own agent gives up after five minutes of silence, which a model may spend thinking, and ignores proxies. */
export function newAgent(lookup?: LookupFunction): Dispatcher {
  return new EnvHttpProxyAgent({
    ...proxies(),
    proxyTunnel: false,
    headersTimeout: 0,
    bodyTimeout: 0,
    keepAliveTimeout: 30_000, // agents pause between calls to run their tools
    connect: { timeout: 10_000, lookup },
  });
}

export function sharedAgent(): Dispatcher {
  const now = JSON.stringify(proxies());
  if (shared?.proxies !== now) shared = { proxies: now, agent: newAgent() };
  return shared.agent;
}

/**
 * A `fetch` whose body ends when its connection is lost, and which tells `onLoss` why.
 *
 * A web stream that fails discards the chunks that it holds, and those may be the end of a whole answer.
 */
export function fetchThrough(agent: Dispatcher, onLoss: (error: Error) => void): Fetch {
  const dispatcher = agent.compose((dispatch) => (options, handler) => {
    let hasBody = false;
    return dispatch(options, {
      onRequestStart: (...given) => handler.onRequestStart?.(...given),
      onResponseStart: (controller, status, ...rest) => {
        hasBody = status >= 200;
        handler.onResponseStart?.(controller, status, ...rest);
      },
      onResponseData: (controller, chunk) => handler.onResponseData?.(controller, chunk),
      onResponseEnd: (...given) => handler.onResponseEnd?.(...given),
      onResponseError: (controller, error) => {
        if (!hasBody || controller.aborted) return handler.onResponseError?.(controller, error);
        onLoss(error);
        handler.onResponseEnd?.(controller, {});
      },
    });
  });
  return (url, init) => fetch(url, { ...(init as object), dispatcher }) as Promise<Response>;
}
