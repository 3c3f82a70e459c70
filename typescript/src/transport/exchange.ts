/** One HTTP request and its response, under a timeout and the caller's signal. */

import type { ResponseHeaders } from "../engine/response/failures.js";
import { AbortedError, ConnectionFailedError, RequestTimeoutError, type UpstreamError } from "../errors.js";
import { sharedAgent } from "./pool.js";
import { byAgent, type HttpRequest, type HttpResponse, type Sender } from "./senders.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Conditions {
  /** The longest silence. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** By default, the request goes by the connections that all calls share. */
  send?: Sender;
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
  private response: HttpResponse | undefined;
  private isWaiting = true;
  private isOver = false;

  /** Resolves once the response's headers have come. A redirect is not followed. */
  static async open(request: HttpRequest, conditions: Conditions): Promise<Exchange> {
    checkSignal(conditions.signal);
    const exchange = new Exchange(conditions);
    const { signal } = exchange.controller;
    try {
      const send = conditions.send ?? byAgent(sharedAgent());
      const response = await abortable(send(request, signal), signal);
      [exchange.response, exchange.status, exchange.headers] = [response, response.status, response.headers];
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
    const onSilence = () =>
      this.isWaiting && this.controller.abort(new LostError(`nothing came for ${timeoutMs} ms`, true));
    this.silence = setTimeout(onSilence, Math.min(timeoutMs, LONGEST_TIMER_MS));
    signal?.addEventListener("abort", this.onAbort);
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** The next chunk of the body, or undefined at its end. */
  async read(): Promise<Uint8Array | undefined> {
    this.isWaiting = true;
    this.silence.refresh().ref();
    try {
      const chunk = await this.response?.read();
      this.isOver = !chunk;
      return chunk;
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.isWaiting = false;
      this.silence.unref(); // a stream that is abandoned must not keep the process alive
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
    this.deadline ??= setTimeout(
      () => this.controller.abort(new LostError("the body took too long", true)),
      milliseconds,
    );
  }

  /** A connection whose body was read to its end is kept for the next request, and any other is closed. */
  close(): void {
    clearTimeout(this.silence);
    clearTimeout(this.deadline);
    this.conditions.signal?.removeEventListener("abort", this.onAbort);
    if (!this.isOver) this.controller.abort(new AbortedError());
  }

  private readonly onAbort = () => this.controller.abort(new AbortedError(this.conditions.signal?.reason));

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
