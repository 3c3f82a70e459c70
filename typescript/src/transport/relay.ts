/**
 * The `dispatcher` that each request gives to `fetch`. It mends some habits of Node's `fetch`, and a mock may ignore it.
 *
 * Node gives up after 300 seconds of silence, and a model may think for longer. And when a connection is lost, Node
 * discards the bytes that have not been read yet, though they may be the end of a whole answer.
 */

import type { Dispatcher } from "undici";
import { proxyAgent } from "./proxies.js";

type Handler = Dispatcher.DispatchHandler;

export class Relay {
  /** A `host` header of the request's own, which `fetch` would drop. */
  host: string | undefined;
  /** The status that came, or 0. */
  status = 0;
  /** Why the body stopped short. `fetch` was told that it had ended, and so gives out every byte that came. */
  loss: Error | undefined;
  /** Is told of a body that cannot be inflated. Before Node 24, its reader might otherwise wait for ever. */
  onDamage: ((error: Error) => void) | undefined;

  /** Without an agent, a request goes by the environment's proxy, or else where the program's other requests go. */
  static async to(agent?: Dispatcher): Promise<Relay> {
    return new Relay(agent ?? (isMocked() ? undefined : await proxyAgent()));
  }

  private constructor(private readonly agent: Dispatcher | undefined) {}

  /** `fetch` asks this, in order to give undici's `MockAgent` a body that it can match. */
  get isMockActive(): boolean {
    return !this.agent && isMocked();
  }

  /** `fetch` uses no other member of a dispatcher. */
  asDispatcher(): RequestInit["dispatcher"] {
    return this as never;
  }

  dispatch(options: Dispatcher.DispatchOptions, handler: Handler): boolean {
    const version = handler.onRequestStart ? 2 : 1;
    [this.status, this.loss] = [0, undefined]; // a wrapper around `fetch` may send the request again
    const own = version === 2 ? overridesV2(handler, this) : overridesV1(handler, this);
    const agent = this.agent ?? globalDispatcher(version);
    const headers = this.host ? { ...(options.headers as object), host: this.host } : options.headers;
    return agent.dispatch(
      { ...options, headers, headersTimeout: 0, bodyTimeout: 0 },
      Object.setPrototypeOf(own, handler),
    );
  }
}

/** Every copy of undici, Node's own too, keeps it under a symbol that names the version of the handlers' interface. */
function globalDispatcher(version: 1 | 2): Dispatcher & { isMockActive?: boolean } {
  return Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`));
}

function isMocked(): boolean {
  return Boolean(globalDispatcher(2)?.isMockActive || globalDispatcher(1)?.isMockActive);
}

/** The methods to lay over the handler of Node 26's `fetch`. An error after the headers reaches it as the body's end. */
function overridesV2(handler: Handler, relay: Relay): Handler {
  let joiner: Joiner | undefined;
  return {
    onResponseStart(controller, status, ...rest) {
      relay.status = status;
      joiner = new Joiner((chunk) => handler.onResponseData?.call(this, controller, chunk));
      handler.onResponseStart?.call(this, controller, status, ...rest);
    },
    onResponseData: (_, chunk) => joiner?.add(chunk),
    onResponseEnd(controller, trailers) {
      joiner?.flush();
      handler.onResponseEnd?.call(this, controller, trailers);
    },
    onResponseError(controller, error) {
      if (relay.status < 200) return handler.onResponseError?.call(this, controller, error);
      relay.loss = error;
      this.onResponseEnd?.(controller, {});
    },
  };
}

/** The same for earlier versions of Node, where a method pauses the socket by returning false. */
function overridesV1(handler: Handler, relay: Relay): Handler {
  let joiner: Joiner | undefined;
  return {
    onHeaders(status, ...rest) {
      relay.status = status;
      joiner = new Joiner((chunk) => handler.onData?.call(this, chunk));
      return handler.onHeaders?.call(this, status, ...rest) !== false;
    },
    onData: (chunk) => joiner?.add(chunk) !== false,
    onComplete(trailers) {
      joiner?.flush();
      handler.onComplete?.call(this, trailers);
    },
    onError(error) {
      if (relay.status < 200) return handler.onError?.call(this, error);
      relay.loss = error;
      this.onComplete?.([]);
      const isFromZlib = "errno" in error && !("syscall" in error);
      if (isFromZlib) relay.onDamage?.(error);
    },
  };
}

/** Joins the HTTP chunks of one read from the socket. Each event is often a chunk, and `fetch` is slow with many. */
class Joiner {
  private readonly chunks: Buffer[] = [];
  private lastRead: ArrayBufferLike | undefined;

  constructor(private readonly deliver: (chunk: Buffer) => unknown) {}

  /** A read's first chunk, which is often its only one, is delivered at once, and that result is returned. */
  add(chunk: Buffer): unknown {
    const isFirst = !this.chunks.length && chunk.buffer !== this.lastRead;
    this.lastRead = chunk.buffer;
    if (isFirst) return this.deliver(chunk);
    if (this.chunks.push(chunk) === 1) process.nextTick(() => this.flush());
    return undefined;
  }

  flush(): void {
    if (this.chunks.length) this.deliver(Buffer.concat(this.chunks.splice(0)));
  }
}
