/** Records a call under its `trace_id`, when it ends well or badly. */

import { existsSync, realpathSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import type { Outgoing } from "../engine/outgoing.js";
import type { Target } from "../engine/target.js";
import { MMSPError, UnsupportedParameterError, UpstreamError } from "../errors.js";
import { type Message, messageAsJson } from "../protocol/forms.js";
import { isMap, type Json, type JsonMap, memberOf, writeJson } from "../protocol/json.js";
import { faultsOf } from "../protocol/problems.js";
import { schemaOf } from "../protocol/schemas.js";
import type { AssistantMessage } from "../types.js";
import { readDocument, replaceFile } from "./files.js";
import { type Failure, transcript } from "./transcript.js";
import { validate } from "./validation.js";

/** What the transport knows of a call. */
export interface Progress {
  readonly requestId: string | null;
  readonly times: { began?: number; firstEvent?: number };
}

type TracedCall = JsonMap & { message_index: number };

export class Trace {
  /** The trace of a call, if it has one. A server that speaks the protocol writes the trace itself. */
  static of(target: Target, outgoing: Outgoing): Trace | undefined {
    const id = outgoing.config.trace_id;
    if (!id || target.plan.preparation().rules.passthrough) return undefined;
    return new Trace(stemFor(id, target.client), target, outgoing);
  }

  private constructor(
    /** The path of its files, without a suffix. */
    private readonly stem: string,
    private readonly target: Target,
    private readonly outgoing: Outgoing,
  ) {}

  /** A failure goes beside the last good trace. A file that cannot be written only warns: the answer is worth more. */
  async write(progress: Progress, outcome: AssistantMessage | MMSPError): Promise<void> {
    const failed = outcome instanceof MMSPError;
    const record = this.record(progress, outcome);
    const asked = this.outgoing.messages.map(stored);
    const history = failed ? asked : [...asked, stored(outcome)];
    const error = failed ? failureOf(outcome) : undefined;
    const config = { ...this.outgoing.config, model: this.target.model };
    const calls = [...(await earlierCalls(`${this.stem}.json`, asked)), record];
    const trace = { history, config, calls, error, timestamp: new Date().toISOString() };
    const stem = failed ? `${this.stem}.failed` : this.stem;
    try {
      await mkdir(dirname(stem), { recursive: true });
      await replaceFile(`${stem}.json`, `${JSON.stringify(trace, null, 2)}\n`);
      await replaceFile(`${stem}.txt`, transcript(history, error));
    } catch (reason) {
      process.emitWarning(`the trace was not written: ${(reason as Error).message}`);
    }
  }

  private record({ requestId, times }: Progress, outcome: AssistantMessage | MMSPError): TracedCall {
    const answer = outcome instanceof MMSPError ? outcome.partial : outcome;
    const seconds = (moment?: number) => (moment && times.began ? (moment - times.began) / 1000 : null);
    return {
      message_index: this.outgoing.messages.length,
      client_type: this.target.client,
      model: this.target.model,
      request_id: outcome instanceof UpstreamError ? outcome.requestId : requestId,
      usage_metadata: answer?.usage_metadata ?? null,
      cost: null,
      first_event_seconds: seconds(times.firstEvent),
      total_seconds: seconds(performance.now()),
    };
  }
}

/** An id that would lead out of the folder, even by a link, is refused. */
function stemFor(id: string, client: string): string {
  const folder = real(resolve(process.env.MMSP_CACHE_DIR || "cache"));
  const isName = !/\p{C}/u.test(id) && !isAbsolute(id) && ![".", ".."].includes(basename(id));
  const path = isName ? real(join(folder, `${id}.json`)) : "";
  if (path.startsWith(join(folder, sep))) return path.replace(/\.json$/, "");
  throw new UnsupportedParameterError(
    client,
    "trace_id",
    `trace_id ${writeJson(id)} must name a file inside ${folder}`,
  );
}

/** The path with its links followed, as far as it exists. */
function real(path: string): string {
  return existsSync(path) || path === dirname(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));
}

/** Unknown fields were not sent, and would make the trace invalid. */
function stored(message: unknown): Message {
  const copy = messageAsJson(message);
  for (const { path, unknownField } of faultsOf(copy, schemaOf("history", "UniMessage"))) {
    const holder = path.slice(0, -1).reduce((value: object, step) => Reflect.get(value, step), copy as object);
    if (unknownField && path.at(-1) !== "reasoning_details") Reflect.deleteProperty(holder, path.at(-1) as string);
  }
  return copy as Message;
}

function failureOf({ name, message, partial }: MMSPError): Failure {
  return { type: name, message, ...(partial?.content_items.length ? { partial: stored(partial).content_items } : {}) };
}

/** The calls in the last trace whose answers are still in the history, which may since have been trimmed. */
async function earlierCalls(path: string, history: Message[]): Promise<TracedCall[]> {
  const last = await readDocument(path).catch(() => null);
  if (!isMap(last) || !Array.isArray(last.history) || validate(last).length) return [];
  const identity = (message: Json | undefined) =>
    writeJson([memberOf(message, "role"), memberOf(message, "content_items")]);
  const unclaimed: Array<string | null> = history.map(identity);
  const kept: TracedCall[] = [];
  // From the end, since it is the oldest messages that are trimmed.
  for (const call of ((last.calls ?? []) as TracedCall[]).toReversed()) {
    const index = unclaimed.lastIndexOf(identity(last.history[call.message_index]));
    if (index < 0) continue;
    unclaimed[index] = null;
    kept.unshift({ ...call, message_index: index });
  }
  return kept;
}
