/** `stream`, and the `Stream` that it returns. */

import type { Answer } from "./calling/answer.js";
import type { Call } from "./calling/call.js";
import { tokenCount } from "./calling/counting.js";
import { modelIds } from "./calling/listing.js";
import type { StreamOptions } from "./calling/options.js";
import { cost, requirePrices } from "./calling/prices.js";
import { Backlog, forOneLoop, readAgain } from "./calling/reading.js";
import { Runner } from "./calling/runner.js";
import { Asker } from "./calling/start.js";
import type { ClientType } from "./engine/compiled/mapping.js";
import { AbortedError, MMSPError, OutputSchemaError } from "./errors.js";
import { citationsIn, type PlacedCitation } from "./protocol/citations.js";
import type { JsonMap } from "./protocol/json.js";
import { answerText, outputText, parseOutput } from "./protocol/output.js";
import { PartialOutput } from "./protocol/partial-output.js";
import type { JsonSchema, StandardSchema } from "./protocol/standard-schema.js";
import { Spacing } from "./protocol/steps.js";
import { checkSignal } from "./transport/exchange.js";
import type {
  AssistantMessage,
  ResponseDetails,
  SentRequest,
  StopEvent,
  ToolSchema,
  UniConfig,
  UniEvent,
  UniMessage,
} from "./types.js";

/** A `UniConfig` whose schemas may also come from zod or another Standard Schema library. */
export type CallConfig<Output = unknown, Written = Output> = Omit<UniConfig, "output_schema" | "tools"> & {
  /** The schema that the answer must follow. A Standard Schema gives `output` its type. */
  output_schema?: StandardSchema<Output, Written> | JsonSchema;
  /** The tools that the model may call. */
  tools?: ReadonlyArray<Omit<ToolSchema, "parameters"> & { parameters?: StandardSchema | JsonSchema }>;
};

/** A value of which any part may be still to come. */
export type DeepPartial<Value> = Value extends readonly (infer Member)[]
  ? DeepPartial<Member>[]
  : Value extends object
    ? { [Key in keyof Value]?: DeepPartial<Value[Key]> }
    : Value;

/**
 * Asks a model. The call is checked and encoded now, and sent when the stream is first read.
 *
 * @param model `provider:id`, or an id that shows its provider.
 * @param messages The conversation so far. A string stands for one user message.
 * @param config The system prompt, tools, token limit and other settings.
 */
export function stream<Output = unknown, Written = Output>(
  model: string,
  messages: string | readonly UniMessage[],
  config?: CallConfig<Output, Written> | null,
  options: StreamOptions = {},
): Stream<Output, Written> {
  return new Stream(new Asker(model, options), messages, config, options.signal);
}

/**
 * The provider's own count of a call's input tokens, with its system prompt and tools. Nothing is generated.
 * A provider that cannot count throws `UnsupportedOperationError`.
 */
export async function countTokens(
  model: string,
  messages: string | readonly UniMessage[],
  config?: CallConfig | null,
  options: Omit<StreamOptions, "fallbacks"> = {},
): Promise<number> {
  if ("fallbacks" in options) throw new TypeError("`fallbacks` is not an option of countTokens");
  return tokenCount(new Asker(model, options).runner(), messages, config, options.signal);
}

/** The ids of the models that a provider serves, in its own order. */
export async function listModels(
  clientType: ClientType,
  options: Omit<StreamOptions, "clientType"> = {},
): Promise<string[]> {
  return modelIds(new Runner("", { ...options, clientType }), options.signal);
}

/**
 * One answer, read once. It ends in a stop event or an error, never in neither.
 *
 * Leaving the loop early frees the connection, as `close` does. `Written` is the type of the JSON that the model writes,
 * which the schema's defaults and transforms turn into `Output`.
 */
export class Stream<Output = unknown, Written = Output> implements AsyncIterable<UniEvent> {
  readonly #controller = new AbortController();
  readonly #backlog = new Backlog();
  readonly #answer: Answer;
  readonly #outputType: StandardSchema | undefined;
  readonly #signal: AbortSignal | undefined;
  #events: AsyncGenerator<UniEvent, void, undefined> | undefined;
  /** What has begun to read. Another reader beside it would take some of its events. */
  #reader: "collect" | "pieces" | undefined;
  #message: AssistantMessage | null = null;
  /** Settled before the stop event goes out, since a schema may take its time and `output` does not wait. */
  #output: PromiseSettledResult<unknown> | undefined;

  /** @internal */
  constructor(asker: Pick<Asker, "ask">, messages: unknown, config: unknown, signal?: AbortSignal) {
    this.#answer = asker.ask(messages, config, this.#controller.signal);
    this.#outputType = this.#call.outgoing.outputType;
    this.#signal = signal;
  }

  /** The assistant's message, ready to append to the history. It is null until the stream has stopped. */
  get message(): AssistantMessage | null {
    return this.#message;
  }

  /** What has arrived so far, also after `break` or an error; null if nothing has. In the end it is `message`. */
  get partial(): AssistantMessage | null {
    return this.#message ?? this.#call.arrived();
  }

  /** The HTTP request, with its secrets hidden. It can be read before anything is sent. */
  get request(): SentRequest {
    return this.#call.request();
  }

  /** The answer's id, status, headers, timings and other details; null until a request has been sent. */
  get response(): ResponseDetails | null {
    return this.#call.response();
  }

  /**
   * What the stream cost in US dollars, with every retry and fall-back. It needs `usePrices`.
   * It is null until the stream has ended, and if anything that was used has no known price.
   */
  get cost(): number | null {
    requirePrices(this.#call.runner.target.client);
    return cost(this.#answer.calls);
  }

  /** The answer's whole text. Read the stream to its end first. */
  get text(): string {
    return answerText(this.#stopped());
  }

  /** The answer's citations, with `start` and `end` counted in `text`. Read the stream to its end first. */
  get citations(): PlacedCitation[] {
    return citationsIn(this.#stopped());
  }

  /** The answer, parsed and checked against `output_schema`. Read the stream to its end first. */
  get output(): Output {
    const message = this.#stopped();
    if (!this.#output) throw this.#noSchema(outputText(message));
    if (this.#output.status === "rejected") throw this.#output.reason;
    return this.#output.value as Output;
  }

  /** The pieces of the answer's text. This reads the stream. */
  textDeltas(): AsyncGenerator<string, void, undefined> {
    return forOneLoop(this.#texts());
  }

  /**
   * The growing JSON of an `output_schema` answer. This reads the stream.
   * The values are plain data. Only the whole answer is checked, as by `output`, unless it calls a tool.
   */
  partialOutputs(): AsyncGenerator<DeepPartial<Written>, void, undefined> {
    return forOneLoop(this.#outputs()) as AsyncGenerator<DeepPartial<Written>, void, undefined>;
  }

  [Symbol.asyncIterator](): AsyncGenerator<UniEvent, void, undefined> {
    // A loop may go on where `next` has left off. But a generator that is over would only end, like a finished answer.
    if (this.#reader || this.#call.message || this.#call.failure) throw readAgain();
    this.#events ??= this.#backlog.shortcut(this.#read(false), this.#controller.signal);
    return this.#events;
  }

  /** Reads to the end. If nothing was read before, an answer that fails half-way is retried, since you saw none of it. */
  async collect(): Promise<AssistantMessage> {
    if (this.#reader === "pieces" && !this.#message && !this.#call.failure) {
      throw new MMSPError("a loop is still reading this stream; when it has ended, `message` holds the answer");
    }
    this.#reader ??= "collect";
    this.#events ??= this.#read(true);
    for await (const _ of this.#events);
    return this.#stopped();
  }

  /** Ends the call. A reader that is still waiting for the stop event gets an `AbortedError`. */
  close(): void {
    this.#controller.abort("it was closed");
  }

  get #call(): Call {
    return this.#answer.call;
  }

  #forPieces(): AsyncIterable<UniEvent> {
    const events = this[Symbol.asyncIterator]();
    this.#reader = "pieces";
    return events;
  }

  async *#texts(): AsyncGenerator<string, void, undefined> {
    const spacing = new Spacing();
    for await (const event of this.#forPieces()) {
      const text = event.content_items.map((item) => (item.type === "text.done" ? "" : spacing.textOf(item))).join("");
      if (text) yield text;
    }
  }

  async *#outputs(): AsyncGenerator<unknown, void, undefined> {
    if (!this.#call.outgoing.config.output_schema) throw this.#noSchema("");
    const output = new PartialOutput();
    for await (const event of this.#forPieces()) yield* output.values(event);
    const message = this.#stopped();
    if (message.finish_reason === "tool_call") return;
    if (this.#output?.status === "rejected") throw this.#output.reason;
    yield* output.changed(outputText(message));
  }

  #stopped(): AssistantMessage {
    if (this.#message) return this.#message;
    if (!this.#events && !this.#controller.signal.aborted) {
      throw new Error("the stream has not been read; await collect() first");
    }
    throw new AbortedError("it was not read to its end, so there is no complete answer");
  }

  #noSchema(text: string): OutputSchemaError {
    return this.#explained(
      new OutputSchemaError(this.#call.runner.target.client, text, "the config has no output_schema"),
    );
  }

  #explained(error: OutputSchemaError): OutputSchemaError {
    return Object.assign(error, { request: this.request, response: this.response });
  }

  async #parseOutput(): Promise<void> {
    const { runner, outgoing, message } = this.#call;
    const schema = outgoing.config.output_schema as JsonMap | undefined;
    if (!schema || !message) return;
    [this.#output] = await Promise.allSettled([parseOutput(runner.target.client, message, schema, this.#outputType)]);
    const error = this.#output.status === "rejected" && this.#output.reason;
    if (error instanceof OutputSchemaError) this.#explained(error);
  }

  async *#read(whole: boolean): AsyncGenerator<UniEvent, void, undefined> {
    const [answer, backlog, { signal }] = [this.#answer, this.#backlog, this.#controller];
    const abort = () => this.#controller.abort(this.#signal?.reason);
    this.#signal?.addEventListener("abort", abort, { signal });
    if (this.#signal?.aborted) abort();
    try {
      checkSignal(signal);
      for (let events = await answer.read(whole); events.length; events = await answer.read(whole)) {
        backlog.fill(events);
        while (backlog.length) {
          yield backlog.take();
          checkSignal(signal);
        }
      }
    } catch (error) {
      answer.call.fail(error);
      throw error;
    } finally {
      backlog.fill([]);
      this.#signal?.removeEventListener("abort", abort);
      if (!answer.call.message) answer.call.fail(new AbortedError("it was not read to its end"));
      await answer.leave();
    }
    await this.#parseOutput();
    this.#message = answer.call.message;
    yield answer.call.stop as StopEvent;
  }
}
