/** An answer is read once. A second loop would see only a part of its events, or none. */

import { AbortedError, MMSPError } from "../errors.js";
import type { UniEvent } from "../types.js";

export type Events = AsyncGenerator<UniEvent, void, undefined>;

/** A generator for one loop. An abort throws the signal's own reason, as in the reference package. */
export function eventsOf(start: () => AsyncIterable<UniEvent>, signal: AbortSignal | undefined): Events {
  async function* read(): Events {
    try {
      yield* start();
    } catch (error) {
      throw error instanceof AbortedError && signal?.aborted ? signal.reason : error;
    }
  }
  return forOneLoop(read());
}

/** A second loop over a plain generator would only end, as if there had been nothing more. */
export function forOneLoop<Values extends AsyncGenerator>(values: Values): Values {
  let isTaken = false;
  values[Symbol.asyncIterator] = () => {
    if (isTaken) throw readAgain();
    isTaken = true;
    return values;
  };
  return values;
}

export function readAgain(): MMSPError {
  return new MMSPError("a stream can be read only once; make a new call to read another answer");
}

/** The events that have come and wait for the reader. To resume a generator for each would cost a tenth of its time. */
export class Backlog {
  /** The next one is last. */
  private events: UniEvent[] = [];
  /** The calls of `next` that the generator has yet to answer. No later one may pass them. */
  private owed = 0;

  get length(): number {
    return this.events.length;
  }

  fill(events: UniEvent[]): void {
    this.events = events.toReversed();
  }

  /** For the generator, which yields it. */
  take(): UniEvent {
    this.owed--;
    return this.events.pop() as UniEvent;
  }

  /** Makes the generator answer from here while it can. */
  shortcut(generator: Events, signal: AbortSignal): Events {
    const resume = generator.next.bind(generator);
    generator.next = () => {
      const canAnswer = !this.owed++ && this.length && !signal.aborted;
      return canAnswer ? Promise.resolve({ done: false, value: this.take() }) : resume();
    };
    return generator;
  }
}
