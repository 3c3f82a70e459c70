/** The two ways to send a request: through the package's own connections, or by the caller's `fetch`. */

import { pipeline } from "node:stream/promises";
import { constants, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import type { ResponseHeaders } from "../engine/response/failures.js";
import type { Fetch } from "../options.js";

/** The socket is paused while this much is waiting for a slow reader. */
const HIGH_WATER_BYTES = 64 * 1024;

export interface HttpRequest {
  url: string;
  headers: Record<string, string>;
  /** Without one, the request is a GET. */
  body?: string;
}

export interface HttpResponse {
  status: number;
  headers: ResponseHeaders;
  /** The next chunk of the body, or undefined at its end. */
  read(): Promise<Uint8Array | undefined>;
}

/** Resolves once the response's headers have come. It follows no redirect, and the signal closes the connection. */
export type Sender = (request: HttpRequest, signal: AbortSignal) => Promise<HttpResponse>;

export function byFetch(fetch: Fetch): Sender {
  return async ({ url, headers, body }, signal) => {
    // `fetch` resolves these segments even when they are percent-encoded, which would change the path.
    if (/^[^?]*\/(?:%2E){1,2}(?:[/?]|$)/.test(url)) throw new Error("fetch cannot send an id that is `.` or `..`");
    const response = await fetch(url, {
      method: body === undefined ? "GET" : "POST",
      headers,
      body,
      signal,
      redirect: "manual",
    });
    const reader = response.body?.getReader();
    // A fake `fetch` may well ignore the signal.
    signal.addEventListener("abort", () => reader?.cancel().catch(() => {}));
    async function read() {
      const chunk = await reader?.read();
      signal.throwIfAborted();
      return chunk?.value;
    }
    return { status: response.status, headers: Object.fromEntries(response.headers), read };
  };
}

/**
 * Sends by undici, which is what Node's `fetch` runs on, but with no web stream in between.
 *
 * A web stream that fails discards the chunks that it holds, and those may be the end of a whole answer.
 */
export function byAgent(agent: Dispatcher): Sender {
  return async ({ url, headers, body }, signal) => {
    const { origin } = new URL(url);
    const path = url.replace(/^[^/]*\/\/[^/?]*\/?/, "/"); // as it is written, since `URL` would resolve `%2E%2E`
    const method = body === undefined ? "GET" : "POST";
    const receiver = new Receiver(signal);
    agent.dispatch(
      { origin, path, method, body, headers: { "accept-encoding": "gzip", "user-agent": "mmsp", ...headers } },
      receiver,
    );
    const response = await receiver.head();
    return /gzip|deflate/i.test(response.headers["content-encoding"] ?? "") ? inflated(response) : response;
  };
}

class Receiver implements Dispatcher.DispatchHandler {
  private response: HttpResponse | undefined;
  private controller: Dispatcher.DispatchController | undefined;
  private chunks: Buffer[] = [];
  private size = 0;
  private ending: { error?: Error } | undefined;
  private wake = () => {};

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener("abort", () => {
      this.end({ error: signal.reason });
      this.controller?.abort(signal.reason);
    });
  }

  async head(): Promise<HttpResponse> {
    if (!this.ending) await this.change();
    if (!this.response) throw this.ending?.error;
    return this.response;
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.signal.aborted) controller.abort(this.signal.reason);
  }

  onResponseStart(_: unknown, status: number, given: Record<string, string | string[] | undefined>): void {
    if (status < 200) return;
    const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, [value].flat().join(", ")]));
    this.response = { status, headers, read: () => this.read() };
    this.wake();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!chunk.length) return;
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size > HIGH_WATER_BYTES) controller.pause();
    this.wake();
  }

  onResponseEnd(): void {
    this.end({});
  }

  onResponseError(_: unknown, error: Error): void {
    this.end({ error });
  }

  /** All that has come since the last read. */
  private async read(): Promise<Buffer | undefined> {
    if (!this.size && !this.ending) await this.change();
    const { chunks } = this;
    if (!this.size && this.ending?.error) throw this.ending.error;
    this.chunks = [];
    this.size = 0;
    if (!this.ending) this.controller?.resume();
    return chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
  }

  private end(ending: { error?: Error }): void {
    this.ending ??= ending;
    this.wake();
  }

  private change(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }
}

/** A lost connection ends the compressed input, and is reported once what came before it has been read. */
function inflated(response: HttpResponse): HttpResponse {
  let loss: unknown;
  async function* compressed() {
    try {
      for (let chunk = await response.read(); chunk; chunk = await response.read()) yield chunk;
    } catch (error) {
      loss = error;
    }
  }
  const unzip = createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  const chunks = unzip[Symbol.asyncIterator]();
  pipeline(compressed, unzip).catch(() => {}); // the reader gets the same error
  async function read() {
    const { value } = await chunks.next();
    if (!value && loss) throw loss;
    return value;
  }
  return { ...response, read };
}
