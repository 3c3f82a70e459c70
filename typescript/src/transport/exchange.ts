/** One HTTP request and its response, under a timeout and the caller's signal. */

import { send } from "#platform/sending";
import {
  AbortedError,
  ConnectionFailedError,
  RequestTimeoutError,
  UnsupportedOperationError,
  type UpstreamError,
} from "../errors.js";
import { concat } from "../protocol/bytes.js";
import { ReadAhead } from "./read-ahead.js";

/** A stream that is abandoned keeps the process alive for at most this long. */
const WATCH_MS = 1000;

/** The codes of a connection that was never made. A browser gives none. */
const UNSENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|CONNECT_TIMEOUT|CERT/;

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

export interface Conditions {
  /** The longest silence. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** By default, the global `fetch` as it is when the request is sent. */
  fetch?: Fetch;
  /** On Node, undici's dispatcher for this request alone. */
  agent?: object;
}

/** The connection failed, or stayed silent for too long. */
export class LostError extends Error {
  constructor(
    message: string,
    readonly timedOut: boolean,
    /** Whether it is sure that the request never reached the provider. */
    readonly isUnsent = false,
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
  headers: Record<string, string> = {};
  private readonly controller = new AbortController();
  private silence: ReturnType<typeof setTimeout> | undefined;
  private deadline: ReturnType<typeof setTimeout> | undefined;
  private body: ReadAhead | undefined;
  private wasCut: (() => boolean) | undefined;
  /** When the latest wait began, for the headers or for a chunk. */
  private waitingSince = 0;
  private isOver = false;

  /** Resolves once the response's headers have come. A redirect is not followed. */
  static async open(request: HttpRequest, conditions: Conditions): Promise<Exchange> {
    checkSignal(conditions.signal);
    const exchange = new Exchange(conditions);
    try {
      await abortable(exchange.send(request), exchange.controller.signal);
      return exchange;
    } catch (error) {
      const failure = exchange.failure(error);
      exchange.close();
      throw failure;
    }
  }

  private constructor(private readonly conditions: Conditions) {
    conditions.signal?.addEventListener("abort", this.onAbort);
    this.wait();
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** The next chunk of the body, or undefined at its end. */
  read(): Promise<Uint8Array | undefined> {
    const chunk = this.body?.read() ?? this.atEnd(Promise.resolve());
    this.wait();
    return chunk;
  }

  /** The body, or a little over `limit` bytes of it. If `tolerant`, what came before a loss will do. */
  async readUpTo(limit: number, { tolerant = false } = {}): Promise<Uint8Array> {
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
    return concat(chunks);
  }

  /** Gives the rest of the body this long, however busy it is. Only the first call counts. */
  expireIn(milliseconds: number): void {
    this.deadline ??= setTimeout(() => this.abort(new LostError("the body took too long", true)), milliseconds);
  }

  /** A connection whose body was read to its end is kept for the next request, and any other is closed. */
  close(): void {
    clearTimeout(this.silence);
    clearTimeout(this.deadline);
    this.conditions.signal?.removeEventListener("abort", this.onAbort);
    if (!this.isOver) this.abort(new AbortedError());
  }

  private readonly onAbort = () => this.abort(new AbortedError(this.conditions.signal?.reason));

  private async atEnd(ending: Promise<void>): Promise<undefined> {
    await ending.catch((error) => {
      throw this.failure(error);
    });
    this.controller.signal.throwIfAborted();
    if (this.wasCut?.()) throw new LostError("other side closed", false);
    this.isOver = true;
  }

  /** Only a wait counts as the provider's silence, and not the time that the caller spends between two reads. */
  private wait(): void {
    this.waitingSince = performance.now();
    if (!this.silence) this.watchSilence();
  }

  /** To set a timer for each read would cost as much as parsing its event. */
  private watchSilence(): void {
    this.silence = undefined;
    if (this.status && !this.body?.isAwaited) return;
    const { timeoutMs } = this.conditions;
    const left = this.waitingSince + timeoutMs - performance.now();
    if (left > 0) this.silence = setTimeout(() => this.watchSilence(), Math.min(left, WATCH_MS));
    else this.abort(new LostError(`nothing came for ${timeoutMs} ms`, true));
  }

  private async send({ method, url, headers, body }: HttpRequest): Promise<void> {
    const { fetch, agent } = this.conditions;
    const init = { method, headers, body, signal: this.controller.signal, redirect: "manual" } as const;
    const { response, wasCut } = await send(fetch ?? globalThis.fetch, url, init, agent);
    this.wasCut = wasCut;
    this.status = response.status;
    this.headers = Object.fromEntries(response.headers);
    if (response.body) this.body = new ReadAhead(response.body.getReader(), (ending) => this.atEnd(ending));
  }

  private abort(reason: Error): void {
    this.controller.abort(reason);
    this.body?.cancel(); // a fake `fetch` may well ignore the signal
  }

  private failure(error: unknown): Error {
    if (this.controller.signal.aborted) return this.controller.signal.reason;
    if (error instanceof UnsupportedOperationError) return error;
    let cause = error as Error & { code?: string };
    while (cause?.cause instanceof Error) cause = cause.cause;
    const code = `${cause?.code}`;
    return new LostError(
      cause?.message || cause?.code || String(cause),
      /TIMEOUT|TIMEDOUT/.test(code),
      UNSENT.test(code),
    );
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

export function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const waking = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, milliseconds);
  });
  return abortable(waking, signal).finally(() => clearTimeout(timer));
}
