/**
 * Reads a body ahead of its reader. When a connection is lost, `fetch` discards the bytes that have not been read yet,
 * though they may be the end of a whole answer. Here the reader gets those bytes first, and then the error.
 */

import { concat } from "../protocol/bytes.js";

/** With this many bytes waiting, reading pauses, and so the provider does too. */
const MOST_AHEAD = 1024 * 1024;

type Chunk = Uint8Array | undefined;

export class ReadAhead {
  private chunks: Uint8Array[] = [];
  private size = 0;
  private isOver = false;
  private readonly filling: Promise<void>;
  /** Answers the `read` that is waiting. */
  private onArrival: ((chunk: Chunk | Promise<Chunk>) => void) | undefined;
  private onRoom: (() => void) | undefined;

  constructor(
    private readonly reader: ReadableStreamDefaultReader<Uint8Array>,
    /** Gives the answer to a `read` after the last chunk. Its argument is rejected if the body has failed. */
    private readonly atEnd: (ending: Promise<void>) => Promise<undefined>,
  ) {
    this.filling = this.fill();
    this.filling.catch(() => {}); // `atEnd` gets it, if the body is read that far
  }

  /** Whether a `read` is waiting for the provider. */
  get isAwaited(): boolean {
    return this.onArrival !== undefined;
  }

  /** All that has come since the last call. Fast path: it makes one promise, since a lone event pays for each. */
  read(): Promise<Chunk> {
    const { chunks } = this;
    if (chunks.length) {
      this.chunks = [];
      this.size = 0;
      this.onRoom?.();
      this.onRoom = undefined;
      return Promise.resolve(chunks.length === 1 ? chunks[0] : concat(chunks));
    }
    if (this.isOver) return this.atEnd(this.filling);
    return new Promise((resolve) => {
      this.onArrival = resolve;
    });
  }

  cancel(): void {
    this.reader.cancel().catch(() => {});
  }

  private async fill(): Promise<void> {
    try {
      for (let next = await this.reader.read(); !next.done; next = await this.reader.read()) {
        this.take(next.value);
        if (this.size >= MOST_AHEAD)
          await new Promise<void>((resolve) => {
            this.onRoom = resolve;
          });
      }
    } finally {
      this.isOver = true;
      this.onArrival?.(this.atEnd(this.filling));
      this.onArrival = undefined;
    }
  }

  private take(chunk: Uint8Array): void {
    if (this.onArrival) {
      this.onArrival(chunk);
      this.onArrival = undefined;
    } else {
      this.chunks.push(chunk);
      this.size += chunk.length;
    }
  }
}
