/** Spans and metrics for each call, by OpenTelemetry's conventions for generative AI. */

import type { Item, Message } from "../protocol/forms.js";
import { type Json, writeJson } from "../protocol/json.js";
import { checkNames } from "../protocol/wording.js";
import type { DeltaEvent } from "../types.js";
import { type Answer, Wrapper } from "./answer.js";
import type { Call } from "./call.js";
import { cost } from "./prices.js";
import { hooks } from "./start.js";
import type { Attributes, Histogram, MeterProvider, OpenTelemetry, Span, Tracer, TracerProvider } from "./telemetry.js";

const PORTS: Record<string, number> = { "http:": 80, "https:": 443 };

export interface InstrumentOptions {
  /** Whether a span also holds the system prompt, the messages and the answer. */
  includeContent?: boolean;
  /** Where spans go. By default, to OpenTelemetry's global provider. */
  tracerProvider?: TracerProvider;
  /** Where metrics go. By default, to OpenTelemetry's global provider. */
  meterProvider?: MeterProvider;
}

interface Instruments {
  api: OpenTelemetry;
  includeContent: boolean;
  tracer: Tracer;
  tokens: Histogram;
  seconds: Histogram;
}

/**
 * Gives every later call a span, and reports its tokens and its duration as metrics.
 *
 * @param api The module of `import * as otel from "@opentelemetry/api"`. No bundle holds it unless you import it.
 */
export function instrument(api: OpenTelemetry, options: InstrumentOptions = {}): void {
  if (!api?.trace) throw new TypeError('instrument takes the module of `import * as otel from "@opentelemetry/api"`');
  checkNames(options, ["includeContent", "tracerProvider", "meterProvider"]);
  const { includeContent = false, tracerProvider = api.trace, meterProvider = api.metrics } = options;
  const tracer = tracerProvider.getTracer("mmsp");
  hooks.instrumentation = (answer) => {
    // Asked for each call: a meter that was made before the global provider was set would stay silent.
    const meter = meterProvider.getMeter("mmsp");
    const histogram = (name: string, unit: string, bucket: (power: number) => number) => {
      const explicitBucketBoundaries = Array.from({ length: 14 }, (_, power) => bucket(power));
      return meter.createHistogram(`gen_ai.client.${name}`, { unit, advice: { explicitBucketBoundaries } });
    };
    const tokens = histogram("token.usage", "{token}", (power) => 4 ** power);
    const seconds = histogram("operation.duration", "s", (power) => 0.01 * 2 ** power);
    return new Spanned(answer, { api, includeContent, tracer, tokens, seconds });
  };
}

/** Undoes `instrument` for every later call. */
export function uninstrument(): void {
  hooks.instrumentation = undefined;
}

/** An answer inside a span, which lasts from its first request to its end. */
class Spanned extends Wrapper {
  /** A stream is often read in another context than the one that made it. */
  private readonly parent: unknown;
  private span: Span | undefined;

  constructor(
    inner: Answer,
    private readonly instruments: Instruments,
  ) {
    super(inner);
    this.parent = instruments.api.context.active();
  }

  /** The span is current while the request is sent, so that the spans of `fetch` are its children. */
  override read(whole: boolean): Promise<DeltaEvent[]> {
    if (this.span) return this.inner.read(whole);
    const { context, trace } = this.instruments.api;
    this.span = this.start();
    return context.with(trace.setSpan(context.active(), this.span), () => this.inner.read(whole)) as Promise<
      DeltaEvent[]
    >;
  }

  override async leave(): Promise<void> {
    const { span } = this;
    this.span = undefined;
    if (span) this.end(span);
    await super.leave();
  }

  private start(): Span {
    const { api, tracer, includeContent } = this.instruments;
    const { config, messages } = this.call.outgoing;
    const labels = labelsOf(this.call);
    const attributes = given({
      ...labels,
      "gen_ai.request.max_tokens": config.max_tokens,
      "gen_ai.request.temperature": config.temperature,
      "gen_ai.request.top_p": config.top_p,
      "gen_ai.request.seed": config.seed,
      "gen_ai.request.stop_sequences": config.stop,
      "gen_ai.request.stream": labels["gen_ai.operation.name"] === "chat" || null,
      "gen_ai.output.type": config.output_schema && "json",
    });
    if (includeContent) {
      attributes["gen_ai.input.messages"] = writeJson(messages.map(messageOf));
      const content = config.system_prompt;
      if (content) attributes["gen_ai.system_instructions"] = writeJson([{ type: "text", content }]);
    }
    const name = `${labels["gen_ai.operation.name"]} ${labels["gen_ai.request.model"]}`;
    return tracer.startSpan(name, { kind: api.SpanKind.CLIENT, attributes }, this.parent);
  }

  private end(span: Span): void {
    const { call, instruments } = this;
    const { message, failure } = call;
    const response = call.response();
    const labels = given({ ...labelsOf(call), "gen_ai.response.model": response?.model, "error.type": failure?.name });
    const usage = (message ?? call.arrived())?.usage_metadata;
    const tokens = {
      input: sum(usage?.cached_tokens, usage?.prompt_tokens),
      output: sum(usage?.thoughts_tokens, usage?.response_tokens),
    };
    const finish_reason = message?.finish_reason;
    const attributes = given({
      "gen_ai.response.id": response?.id,
      "gen_ai.response.time_to_first_chunk": response?.firstEventSeconds,
      "gen_ai.response.finish_reasons": finish_reason && [finish_reason],
      "gen_ai.usage.input_tokens": tokens.input,
      "gen_ai.usage.output_tokens": tokens.output,
      "gen_ai.usage.cache_read.input_tokens": usage?.cached_tokens,
      "gen_ai.usage.cache_write.input_tokens": response?.cacheWriteTokens,
      "gen_ai.usage.reasoning.output_tokens": usage?.thoughts_tokens,
      "mmsp.request_id": response?.requestId,
      "mmsp.cost": span.isRecording() ? cost([call]) : null,
    });
    if (finish_reason && instruments.includeContent) {
      attributes["gen_ai.output.messages"] = writeJson([{ ...messageOf(message as Message), finish_reason }]);
    }
    span.setAttributes({ ...labels, ...attributes });
    // An error's message may quote the content.
    if (failure) span.setStatus({ code: instruments.api.SpanStatusCode.ERROR, message: failure.name });
    span.end();
    for (const [kind, count] of Object.entries(tokens)) {
      if (count !== null) instruments.tokens.record(count, { ...labels, "gen_ai.token.type": kind });
    }
    if (response) instruments.seconds.record(response.totalSeconds, labels);
  }
}

/** What both the span and the metrics say of a call. */
function labelsOf(call: Call): Attributes {
  const { target } = call.runner;
  const host = call.host() ?? "";
  const address = URL.canParse(host) ? new URL(host) : undefined;
  return given({
    "gen_ai.operation.name": target.facts.kind === "embedding" ? "embeddings" : "chat",
    "gen_ai.provider.name": target.plan.endpoint().otelName ?? target.client,
    "gen_ai.request.model": target.model,
    "server.address": address?.hostname,
    "server.port": address && (Number(address.port) || PORTS[address.protocol]),
  });
}

function messageOf({ role, content_items }: Message) {
  return { role, parts: content_items.map(partOf) };
}

/** Media and signatures are left out: they are large, and tell a reader nothing. */
function partOf({ type, text = null, thinking = null, tool_call_id: id = null, name = null, ...rest }: Item): Json {
  if (type === "text.done") return { type: "text", content: text };
  if (type === "thinking.done") return { type: "reasoning", content: thinking };
  if (type === "tool_call.done") return { type: "tool_call", id, name, arguments: rest.arguments ?? null };
  if (type === "tool_result.done") return { type: "tool_call_response", id, response: text };
  return { type: type.replace(".done", "") };
}

function sum(...counts: Array<number | null | undefined>): number | null {
  return counts.reduce((total: number | null, count) => (count == null ? total : (total ?? 0) + count), null);
}

function given(values: Record<string, Attributes[string] | null>): Attributes {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value != null)) as Attributes;
}
