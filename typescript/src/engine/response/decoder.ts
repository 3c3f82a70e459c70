/** Turns the bytes of one answer into events. It does no I/O. */

import {
  EmptyResponseError,
  IncompleteStreamError,
  LimitExceededError,
  MMSPError,
  ProviderStreamError,
  preview,
  StreamProtocolError,
  UnknownEventError,
} from "../../errors.js";
import type { Fragment } from "../../generated/mapping.js";
import { Assembler } from "../../protocol/assembler.js";
import { isMap, type Json, type JsonMap, memberOf, tryJson, writeJson } from "../../protocol/json.js";
import { MAX_STRAY, TOO_DEEP, TooLargeError } from "../../protocol/limits.js";
import { isThinking } from "../../protocol/turns.js";
import { checkEvent } from "../../protocol/validation.js";
import type { AssistantMessage, DeltaEvent, FinishReason, StopEvent, UsageMetadata } from "../../types.js";
import type { Frame } from "../language/expressions.js";
import { mistake } from "../language/source.js";
import { ArgumentError, asList, asText, isSet, UnreadableError } from "../language/values.js";
import { variable } from "../request/endpoint.js";
import type { Failures } from "./failures.js";
import { Contents, mapIn } from "./fragments.js";
import { Bytes, FRAMERS, type Framer, FramingError, WholeBody } from "./framing.js";
import { Kept } from "./kept.js";
import type { BodyReport } from "./report.js";
import { COUNTERS, type Rule, type Rules } from "./rules.js";

/** How many of a response's events may name the answer and its model. */
const FIRST_EVENTS = 5;

/** What has come in one response. An answer has several if it was paused, or was asked for in batches. */
interface Body extends BodyReport {
  readonly framer: Framer;
  readonly kept: Kept;
  /** Whether it has shown that it hit a token limit, whatever its finish reason says. */
  isCut: boolean;
  hasFrames: boolean;
  /** A last frame that has no terminator, and is not JSON. */
  unfinished: string;
  /** Whether the wire's own end has come. */
  ended: boolean;
}

export class Decoder {
  /** What has ended the answer. The events before it are still given out. */
  failure: MMSPError | null = null;
  /** The request's limit, by which an answer is known to be cut on a wire that hides that. */
  maxTokens: Json = null;
  /** How many messages the requests so far have held. An embedding model owes a vector for each. */
  inputs: number | undefined;
  /** Whether each body answers one message, so that an empty one would put the later items out of step. */
  owesItems = false;
  /** The latest response's, for the framing `bytes`. */
  headers: Record<string, string> = {};
  /** The data URI of each of `urls()`. */
  downloads: JsonMap | null = null;
  private itemsBefore = 0;
  private readonly assembler: Assembler;
  private readonly contents: Contents;
  private readonly frame: Frame;
  private readonly bodies: Body[] = [];
  private body: Body;
  private events: DeltaEvent[] = [];

  constructor(
    private readonly client: string,
    private readonly rules: Rules,
    private readonly failures: Failures,
    mark: string | null,
    maker: string,
  ) {
    this.assembler = new Assembler(client, maker, (event) => this.events.push(event));
    this.contents = new Contents(this.assembler, mark, rules.options.think_tag);
    this.frame = rules.section.frame({});
    this.body = this.newBody();
  }

  get ended(): boolean {
    return this.body.ended;
  }

  /** What the latest response has said of itself. */
  get report(): BodyReport {
    return this.body;
  }

  /** The usage of all bodies, in the provider's own form. */
  reportedUsage(): JsonMap {
    const total = Object.create(null);
    for (const { usage } of this.bodies) mergeUsage(total, usage, true);
    return total;
  }

  /** The reports of all bodies, less that of one which was refused before it gave any content or usage. */
  billedReports(): BodyReport[] {
    const { body, bodies, failure } = this;
    body.content = this.assembler.itemsBegun();
    const isRefused = failure && !(failure instanceof IncompleteStreamError);
    const hasRun = Object.keys(body.usage).length || body.content.length || (body.ended && body.finish);
    return isRefused && !hasRun ? bodies.slice(0, -1) : [...bodies];
  }

  /** Begins another response of the same answer. */
  nextBody(): void {
    this.body = this.newBody();
    this.itemsBefore = this.assembler.items.length;
    this.contents.forgetKeys();
  }

  /** Gives each call of a renamed tool the caller's name for it. */
  restoreNames(ownNames: ReadonlyMap<string, string>): void {
    this.assembler.ownNames = ownNames;
  }

  feed(chunk: Uint8Array): DeltaEvent[] {
    return this.eventsOf(() => {
      if (this.body.framer instanceof Bytes) this.body.framer.headers = this.headers;
      this.body.framer.feed(chunk);
      const { hasFrames, framer } = this.body;
      if (!hasFrames && framer.stray.text.length > MAX_STRAY && !this.isUnstreamed())
        throw this.notThisWire(framer.stray.text);
    });
  }

  /** What must be downloaded before a body that has all arrived is read. */
  urls(): string[] {
    const [{ framer }, { downloads }] = [this.body, this.rules];
    if (!downloads || !(framer instanceof WholeBody)) return [];
    const urls = asList(downloads({ event: tryJson(framer.text) ?? null }));
    return urls.filter((url): url is string => typeof url === "string" && !url.startsWith("data:"));
  }

  /** `lost` says how the connection failed, if the body did not end cleanly. */
  endBody(lost?: string): DeltaEvent[] {
    return this.eventsOf(() => {
      const { body } = this;
      body.framer.end();
      this.readStray(lost);
      const isClean = !lost && !body.unfinished && !body.framer.cut;
      const hasUsage = Object.values(this.rules.count(body.usage)).some((count) => count !== null);
      if (body.finish === null || !(body.ended || (isClean && (hasUsage || this.rules.options.ends_with_body)))) {
        const missing: IncompleteStreamError["missing"] = hasUsage ? [] : ["usage_metadata"];
        if (body.finish === null) missing.push("finish_reason");
        throw new IncompleteStreamError(this.client, missing, this.finishReason(), this.usage(), lost);
      }
      this.contents.finish(this.finishReason() ?? "unknown");
      this.checkVectors();
      if (this.owesItems && this.assembler.items.length === this.itemsBefore)
        throw new EmptyResponseError(this.client, this.finishReason() ?? "unknown", this.usage());
    });
  }

  /** The stop event and the message, once every body has ended whole. */
  finish(): [StopEvent, AssistantMessage] {
    const { items } = this.assembler;
    const usage = this.usage();
    let reason = this.finishReason() ?? "unknown";
    if (items.every(isThinking)) throw new EmptyResponseError(this.client, reason, usage);
    if (reason === "stop" && items.some(({ type }) => type === "tool_call.done")) reason = "tool_call";
    const ending = { usage_metadata: usage, finish_reason: reason, created_at: Date.now() };
    const stop: StopEvent = { role: "assistant", event_type: "stop", content_items: [], ...ending };
    checkEvent(this.client, stop);
    return [stop, { role: "assistant", content_items: items, ...ending, usage_metadata: { ...usage } }];
  }

  /** The answer so far, if the provider has paused it and can go on from there. */
  pausedTurn(): AssistantMessage | null {
    if (memberOf(this.rules.options.finish, this.body.finish ?? "") !== "pause") return null;
    const { items } = this.assembler;
    const hasBegun = items.some((item) => "step" in item || (item.type === "text.done" && item.text.trim()));
    return hasBegun && items.every(({ type }) => type !== "tool_call.done") ? this.partial() : null;
  }

  /** The items and usage that have arrived, or null if there are none. */
  partial(): AssistantMessage | null {
    const items = this.assembler.itemsSoFar();
    const usage = this.usage();
    const hasUsage = Object.values(usage).some((count) => count !== null);
    if (!items.length && !hasUsage) return null;
    return { role: "assistant", content_items: items, usage_metadata: usage, finish_reason: null };
  }

  private newBody(): Body {
    const Framing = FRAMERS[this.rules.options.framing ?? "sse"];
    const framer = new Framing((data, headers, unterminated) => this.readFrame(data, headers, unterminated));
    const body = {
      framer,
      rules: this.rules,
      firstEvents: [],
      usage: Object.create(null),
      billed: Object.create(null),
      kept: new Kept(this.client),
      finish: null,
      isCut: false,
      hasFrames: false,
      unfinished: "",
      ended: false,
    };
    this.bodies.push(body);
    return body;
  }

  private eventsOf(read: () => void): DeltaEvent[] {
    this.assembler.now = Date.now();
    try {
      if (!this.failure) read();
    } catch (error) {
      this.failure = this.publicError(error);
    }
    const { events } = this;
    this.events = [];
    return events;
  }

  private publicError(error: unknown): MMSPError {
    if (error instanceof MMSPError) return error;
    if (error instanceof FramingError) return new ProviderStreamError(this.client, null, error.message);
    if (error instanceof TooLargeError) return new LimitExceededError(this.client, error.message);
    if (error instanceof RangeError) return new LimitExceededError(this.client, `an event is ${TOO_DEEP}`);
    throw error;
  }

  private readFrame(data: string, headers: JsonMap | null, unterminated: boolean): void {
    const { body, rules, frame } = this;
    if (data === rules.options.end_marker) {
      body.ended = true;
      return;
    }
    const event = tryJson(data);
    if (event === undefined) {
      if (unterminated) body.unfinished = data;
      else if (!body.ended) throw this.notThisWire(data);
      return;
    }
    body.hasFrames = true;
    frame[0] = event;
    frame[1] = headers ?? this.downloads;
    frame[2] = this.body.kept.lists;
    for (const { index, evaluate } of rules.roots) frame[index] = evaluate(frame);
    if (body.firstEvents.length < FIRST_EVENTS) {
      const named = Object.fromEntries(rules.roots.map(({ name, index }) => [name, frame[index]]));
      body.firstEvents.push({ event, frame: frame[1], ...named });
    }
    let unknownName: string | undefined;
    if (rules.dispatch) {
      const name = asText(rules.dispatch(frame));
      const rule = rules.named.get(name);
      if (rule) this.run(rule);
      else unknownName = name;
    } else {
      for (const rule of rules.inOrder) this.run(rule);
    }
    const reported = rules.error?.(frame) ?? null;
    if (isSet(reported)) throw this.failures.inStream(reported);
    if (unknownName !== undefined && isDebugging()) throw new UnknownEventError(this.client, data, unknownName);
  }

  private run({ name, place, evaluate, onlyText }: Rule): void {
    try {
      // Fast path: most events are more of the same text, and need no fragment to say so.
      if (onlyText && this.continueText(onlyText(this.frame))) return;
      const result = evaluate(this.frame);
      if (Array.isArray(result)) for (const fragment of result) this.apply(fragment);
      else if (result !== null) this.apply(result);
    } catch (error) {
      if (![ArgumentError, UnreadableError, StreamProtocolError].some((kind) => error instanceof kind)) throw error;
      throw mistake(place, `the rule \`${name}\` failed (${(error as Error).message})`);
    }
  }

  private apply(result: Json): void {
    if (result === null) return;
    const { body } = this;
    const fragment: Fragment = mapIn("a fragment", result);
    // Fast path: nearly every fragment has only text, or only usage, which some wires report in each event.
    const only = onlyKey(fragment);
    if (only === "text" && this.continueText(fragment.text)) return;
    if (only !== "usage") this.contents.apply(fragment, fragment.key === undefined ? this.usualKey() : fragment.key);
    if (fragment.forget || fragment.keep) body.kept.take(fragment);
    if (fragment.usage) mergeUsage(body.usage, mapIn("usage", fragment.usage), false);
    if (fragment.add_usage) mergeUsage(body.usage, mapIn("add_usage", fragment.add_usage), true);
    if (fragment.billed) mergeUsage(body.billed, mapIn("billed", fragment.billed), false);
    if (fragment.finish) body.finish = asText(fragment.finish);
    if (isSet(fragment.cut)) body.isCut = true;
    if (isSet(fragment.end)) body.ended = true;
    if (isSet(fragment.error)) throw this.failures.inStream(fragment.error ?? null);
  }

  private continueText(text: unknown): boolean {
    return typeof text === "string" && this.contents.continueText(text, this.usualKey());
  }

  /** The key of a fragment that names none. */
  private usualKey(): Json {
    return this.rules.key?.(this.frame) ?? null;
  }

  private isUnstreamed(): boolean {
    return this.rules.unstreamed !== undefined && !this.body.hasFrames && this.body.framer.stray.opensDocument;
  }

  /** Text that is in no frame may be an answer that was not streamed, a bare error, or a web page. */
  private readStray(lost?: string): void {
    const { framer, hasFrames, unfinished } = this.body;
    const stray = framer.stray.text.trim();
    const document = tryJson(stray) ?? null;
    const events = asList((document && this.isUnstreamed() && this.rules.unstreamed?.({ body: document })) || null);
    if (events.length) {
      for (const event of events) this.readFrame(writeJson(event), null, false);
      this.body.ended = true;
      return;
    }
    for (const event of asList(document)) {
      const reported = this.rules.errorIn(event);
      if (isSet(reported)) throw this.failures.inStream(reported);
    }
    if (hasFrames || lost || (this.isUnstreamed() && framer.stray.isCutDocument())) return;
    if (/^[^{[]/.test(unfinished.trim())) throw this.notThisWire(unfinished);
    if (!"data:".startsWith(stray) && !"event:".startsWith(stray)) throw this.notThisWire(stray);
  }

  private notThisWire(text: string): MMSPError {
    const shown = preview(text.replace(/\s+/g, " ").trim());
    const advice = this.body.finish === null ? "" : " (if this ends every stream, name it in `stream.end_marker`)";
    const reason = `the response is not in the format that this client type expects: ${shown}${advice}`;
    return new ProviderStreamError(this.client, null, reason);
  }

  /** Counted for each body, since one vector too many in a batch would hide one too few in the next. */
  private checkVectors(): void {
    const { items } = this.assembler;
    const vectors = items.flatMap((item) => (item.type === "embedding.done" ? [item.embedding] : []));
    if (this.inputs === undefined || !items.length || vectors.length < items.length) return;
    if (vectors.length !== this.inputs)
      throw new ProviderStreamError(this.client, null, `${vectors.length} vectors came back for ${this.inputs} inputs`);
    if (vectors.some(({ length }) => !length))
      throw new ProviderStreamError(this.client, null, "a vector came back empty");
  }

  private finishReason(): FinishReason | null {
    const { finish, isCut } = this.body;
    const { options } = this.rules;
    if (finish === null) return null;
    const reason = (memberOf(options.finish, finish) as FinishReason | "pause") ?? "unknown";
    if (reason === "pause") return "unknown";
    if (reason !== "stop" && reason !== "tool_call") return reason;
    if (isCut) return "length";
    if (!options.hides_length) return reason;
    const usage = this.usage();
    return (usage.thoughts_tokens ?? 0) + (usage.response_tokens ?? 0) === this.maxTokens ? "length" : reason;
  }

  private usage(): UsageMetadata {
    return this.bodies
      .map(({ usage }) => this.rules.count(usage))
      .reduce((total, counts) => {
        for (const name of COUNTERS) if (counts[name] !== null) total[name] = (total[name] ?? 0) + counts[name];
        return total;
      });
  }
}

function onlyKey(fragment: Fragment): string | undefined {
  let only: string | undefined;
  for (const name in fragment) {
    if (only !== undefined) return undefined;
    only = name;
  }
  return only;
}

function mergeUsage(merged: JsonMap, report: JsonMap, adds: boolean): void {
  for (const name in report) {
    const value = report[name] as Json;
    if (isMap(value)) {
      if (!isMap(merged[name])) merged[name] = Object.create(null);
      mergeUsage(merged[name] as JsonMap, value, adds);
    } else if (adds && typeof value === "number" && typeof merged[name] === "number") {
      merged[name] += value;
    } else if (value !== null && value !== "") {
      merged[name] = value;
    }
  }
}

function isDebugging(): boolean {
  return !["0", "false", "no", "off"].includes(variable("MMSP_DEBUG")?.toLowerCase() ?? "0");
}
