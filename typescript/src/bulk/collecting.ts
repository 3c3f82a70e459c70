/** `collectMany`: many prompts in, their results out in order. */

import type { StreamOptions } from "../calling/options.js";
import { forOneLoop } from "../calling/reading.js";
import { AbortedError } from "../errors.js";
import type { CallConfig } from "../streaming.js";
import { Batches } from "./batches.js";
import type { Prompt, Prompts, Result } from "./result.js";
import { Work } from "./work.js";

/** The results for each worker that may wait behind a slow prompt. Then no more prompts are read. */
const AHEAD = 32;

export interface BulkOptions extends StreamOptions {
  /** The most prompts that are in flight at once. The default is 16. */
  concurrency?: number;
  /** On Node, a file that keeps each answer as it comes. Run again, the call asks only for what the file lacks. */
  checkpoint?: string;
  /** Uses the provider's batch API, which mostly costs half and may take a day. */
  batch?: boolean;
}

/**
 * Asks a model many prompts, as fast as its rate limit allows. It yields a `Result` for each, in order.
 *
 * A prompt that fails has its `error` set, and stops no other. An error that every prompt would meet, such as a wrong
 * key or an empty balance, is thrown. Leaving the loop aborts the requests that are in flight. Waiting out a rate limit
 * does not count towards `maxRetries`.
 *
 * @param prompts Strings or histories. They are read as they are needed, so a generator may give any number.
 */
export function collectMany<Output = unknown>(
  model: string,
  prompts: Prompts & object,
  config?: CallConfig<Output> | null,
  { concurrency = 16, checkpoint, batch, ...options }: BulkOptions = {},
): AsyncGenerator<Result<Output>, void, undefined> {
  if (typeof prompts !== "object" || !(Symbol.iterator in prompts || Symbol.asyncIterator in prompts)) {
    throw new TypeError("prompts must be a list or another iterable of prompts; for one prompt, pass [prompt]");
  }
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new RangeError(`concurrency must be a whole number of at least 1, not ${concurrency}`);
  }
  const work = new Work(model, config, options, checkpoint, batch);
  const asking = work.isBatch ? new Batches(work, options.signal) : new Crew(work, concurrency, options.signal);
  return forOneLoop(asking.results(prompts)) as AsyncGenerator<Result<Output>, void, undefined>;
}

/** Reads and begins prompts while there is room, apart from the loop that hands out their results. */
class Crew {
  /** The prompts whose results the caller has not had, in order. */
  private readonly line: Array<{ result?: Result }> = [];
  /** Each prompt in flight has its own, since a signal warns of more than ten listeners. */
  private readonly running = new Set<AbortController>();
  private readonly waiting: Array<() => void> = [];
  /** Why no more prompts are read. Those in flight are paid for, so they finish. */
  private ending: PromiseSettledResult<void> | undefined;
  /** What ends the run at once. */
  private stop: { error: unknown } | undefined;

  constructor(
    private readonly work: Work,
    private readonly concurrency: number,
    private readonly signal?: AbortSignal,
  ) {}

  async *results(prompts: Prompts): AsyncGenerator<Result> {
    const { line, work, signal } = this;
    const abort = () => this.end(new AbortedError(signal?.reason));
    try {
      work.open();
      signal?.addEventListener("abort", abort);
      if (signal?.aborted) abort();
      Promise.allSettled([this.feed(prompts)]).then(([ending]) => {
        this.ending = ending;
        this.wake();
      });
      while (line.length || !this.ending || this.stop) {
        const result = line[0]?.result;
        if (result) {
          line.shift();
          this.wake();
          yield result;
        } else if (this.stop) {
          throw this.stop.error;
        } else {
          await this.change();
        }
      }
      if (this.ending.status === "rejected") throw this.ending.reason;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.end(new AbortedError("the loop was left"));
      work.close();
    }
  }

  private async feed(prompts: Prompts): Promise<void> {
    const { line, running, concurrency } = this;
    let index = 0;
    for await (const prompt of prompts) {
      if (this.stop) return;
      this.begin(index++, prompt);
      while (!this.stop && (running.size >= concurrency || line.length >= concurrency * AHEAD)) await this.change();
      if (this.stop) return;
    }
  }

  private begin(index: number, prompt: Prompt): void {
    const [place, controller] = [{}, new AbortController()];
    this.work
      .begin(index, prompt, controller.signal)
      .then(
        (result) => Object.assign(place, { result }),
        (error) => this.end(error),
      )
      .finally(() => {
        this.running.delete(controller);
        this.wake();
      });
    this.line.push(place);
    this.running.add(controller);
  }

  private end(error: unknown): void {
    this.stop ??= { error };
    for (const controller of this.running) controller.abort(error);
    this.wake();
  }

  private change(): Promise<void> {
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  private wake(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}
