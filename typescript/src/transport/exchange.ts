/** One HTTP request and its response, under a timeout and the caller's signal. */

import type { Dispatcher } from "undici";
import type { ResponseHeaders } from "../engine/response/failures.js";
import { AbortedError, ConnectionFailedError, RequestTimeoutError, type UpstreamError } from "../errors.js";
import type { Fetch } from "../options.js";
import { fetchThrough, sharedAgent } from "./pool.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface HttpRequest {
  url: string;
  headers: Record<string, string>;
  /** Without one, the request is a GET. */
  body?: string;
}

export interface Conditions {
  /** The longest silence. */
  timeoutMs: number;
  signal?: AbortSignal;
  fetch?: Fetch;
  agent?: Dispatcher;
}

/** The connection failed, or stayed silent for too long. */
export class LostError extends Error {
  constructor(
    message: string,
    readonly timedOut: boolean,
  ) {
    super(message);
  }

  /** The public error. `outcome` says what did not happen, as in "no answer from the host". */
  asUpstream(client: string, outcome: string): UpstreamError {
    if (this.timedOut) return new RequestTimeoutError(client, null, "Timeout", `${outcome} in time (${this.message})`);
    return new ConnectionFailedError(client, null, "ConnectionError", `${outcome} (${this.message})`);
  }
}

/** Its methods throw a `LostError` or an `AbortedError`. Whoever opens one must close it. */
export class Exchange {
  status = 0;
  headers: ResponseHeaders = {};
  private readonly controller = new AbortController();
  private readonly silence: NodeJS.Timeout;
  private deadline: NodeJS.Timeout | undefined;
  private reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private isWaiting = true;
  private isOver = false;
  private loss: Error | undefined;

  /** Resolves once the response's headers have come. A redirect is not followed. */
  static async open({ url, headers, body }: HttpRequest, conditions: Conditions): Promise<Exchange> {
    checkSignal(conditions.signal);
    const exchange = new Exchange(conditions);
    const { signal } = exchange.controller;
    try {
      const fetch =
        conditions.fetch ?? fetchThrough(conditions.agent ?? sharedAgent(), (error) => (exchange.loss = error));
      const method = body === undefined ? "GET" : "POST";
      const response = await fetch(url, {
        method,
        headers: { "user-agent": "mmsp", ...headers },
        body,
        signal,
        redirect: "manual",
      });
      exchange.status = response.status;
      exchange.headers = Object.fromEntries(response.headers);
      exchange.reader = response.body?.getReader();
      exchange.isWaiting = false;
      return exchange;
    } catch (error) {
      const failure = exchange.failure(error);
      exchange.close();
      throw failure;
    }
  }

  private constructor(private readonly conditions: Conditions) {
    const { timeoutMs, signal } = conditions;
    // The time that the caller spends between two reads is not the provider's silence.
    const onSilence = () => this.isWaiting && this.giveUp(new LostError(`nothing came for ${timeoutMs} ms`, true));
    this.silence = setTimeout(onSilence, Math.min(timeoutMs, LONGEST_TIMER_MS)).unref();
    signal?.addEventListener("abort", this.onAbort);
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** The next chunk of the body, or undefined at its end. */
  async read(): Promise<Uint8Array | undefined> {
    this.isWaiting = true;
    this.silence.refresh();
    try {
      const chunk = (await this.reader?.read())?.value;
      if (chunk) return chunk;
      if (this.loss) throw this.loss;
      this.isOver = true;
      return undefined;
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.isWaiting = false;
    }
  }

  /** The body, or a little over `limit` bytes of it. If `tolerant`, what came before a loss will do. */
  async readUpTo(limit: number, { tolerant = false } = {}): Promise<Buffer> {
    const chunks: Uint8Array[] = [];
    try {
      for (let size = 0; size <= limit; ) {
        const chunk = await this.read();
        if (!chunk) break;
        chunks.push(chunk);
        size += chunk.length;
      }
    } catch (error) {
      if (!(tolerant && error instanceof LostError)) throw error;
    }
    return Buffer.concat(chunks);
  }

  /** Gives the rest of the body this long, however busy it is. Only the first call counts. */
  expireIn(milliseconds: number): void {
    this.deadline ??= setTimeout(() => this.giveUp(new LostError("the body took too long", true)), milliseconds);
  }

  /** A connection whose body was read to its end is kept for the next request, and any other is closed. */
  close(): void {
    clearTimeout(this.silence);
    clearTimeout(this.deadline);
    this.conditions.signal?.removeEventListener("abort", this.onAbort);
    if (!this.isOver) this.giveUp(new AbortedError());
  }

  private readonly onAbort = () => this.giveUp(new AbortedError(this.conditions.signal?.reason));

  private giveUp(reason: Error): void {
    this.loss = reason;
    this.controller.abort(reason);
    this.reader?.cancel(reason).catch(() => {}); // for a caller's own `fetch` that ignores the signal
  }

  private failure(error: unknown): Error {
    if (this.controller.signal.aborted) return this.controller.signal.reason;
    let cause = error as NodeJS.ErrnoException;
    while (cause?.cause instanceof Error) cause = cause.cause;
    return new LostError(cause?.message || cause?.code || String(cause), /TIMEOUT|TIMEDOUT/.test(`${cause?.code}`));
  }
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new AbortedError(signal.reason);
}

/** Stops waiting for work that takes no signal, or that other calls share. */
export function abortable<Result>(work: Result | Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(new AbortedError(signal?.reason));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}
