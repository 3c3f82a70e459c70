/** The connections that all calls share. */

import type { LookupFunction } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent } from "undici";

let shared: { proxies: string; agent: Dispatcher } | undefined;

function proxies() {
  const read = (name: string) => process.env[name] || process.env[name.toUpperCase()];
  const [httpProxy, httpsProxy] = ["http_proxy", "https_proxy"].map((name) => {
    const proxy = read(name) || read("all_proxy") || "";
    return !proxy || proxy.includes("://") ? proxy : `http://${proxy}`;
  });
  return { httpProxy, httpsProxy };
}

/** An agent that heeds the environment's proxies. It leaves the limit on silence to `Exchange`. */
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
