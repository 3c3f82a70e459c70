/**
 * Turns pieces of content, in whatever order a wire gives them, into the protocol's stream.
 *
 * Items wait in a queue, in the order in which they began. Only the first emits events, so items never interleave.
 * A call that closes with no name or with bad arguments holds the queue until the end. The stream may yet turn out to
 * be cut, which is the better reason to give. A call with no arguments is not done while it is the last item, since
 * the answer may turn out to be cut just there.
 */

import { LimitExceededError, StreamProtocolError, ToolCallArgumentParseError } from "../errors.js";
import type { AssistantMessage, Bytes, DeltaEvent, EventContentItem, FinishReason, Step } from "../types.js";
import { Arriving, isSigned, type Key, type Kind, type Piece } from "./arriving.js";
import { concat, randomHex } from "./bytes.js";
import { isEmpty, placed, sourceOf } from "./citations.js";
import { equal, type Json, type JsonMap, writeJson } from "./json.js";
import { MAX_ITEM } from "./limits.js";
import { Queue } from "./queue.js";
import { checkEvent } from "./validation.js";

/** What a fragment says beside its content. */
export interface Marks {
  key: Key;
  fidelity: JsonMap | null;
  open: boolean;
  whole: boolean;
}

export interface CallPiece {
  id: string;
  name: string;
  arguments: string;
}

const CUTS: Partial<Record<FinishReason, string>> = {
  length: "the answer was cut off at the token limit; raise max_tokens",
  unknown: "the provider ended the answer early, with the finish reason unknown",
};

export class Assembler {
  /** The done items so far. */
  readonly items: AssistantMessage["content_items"] = [];
  /** The caller's name for each tool that the provider knows by another. */
  ownNames: ReadonlyMap<string, string> = new Map();
  /** When the bytes that are being read arrived. Fast path: the clock is read once for all their events. */
  now = 0;
  private readonly queue = new Queue<Arriving>();
  private readonly byKey = new Map<Key, Arriving>();
  /** For each id, its latest call under each key, and under null its latest of all. */
  private readonly callsById = new Map<string, Map<Key, Arriving>>();
  /** By the key of the text that they wait for. */
  private readonly earlyCitations = new Map<Key, JsonMap[]>();
  private latest: Arriving | undefined;
  private latestCall: Arriving | undefined;

  constructor(
    private readonly client: string,
    /** The format that marks what only this provider can take back. */
    private readonly maker: string,
    private readonly emit: (event: DeltaEvent) => void,
  ) {}

  current(key: Key): Arriving | undefined {
    return key === null ? this.latest : this.byKey.get(key);
  }

  content(kind: Exclude<Kind, "tool_call">, piece: Piece, marks: Marks, mimeType = ""): void {
    const { key, fidelity } = marks;
    if (!piece.length && !fidelity && !marks.open && kind !== "embedding") return;
    let item = this.current(key);
    if (item?.kind !== kind || item.key !== key || item.step) item = undefined;
    const hasCome = marks.whole && Boolean(item?.pieces.length);
    if (hasCome && (!fidelity || item?.repeats(fidelity))) return;
    if (!item || item.closed || !item.canTake(fidelity) || standsAlone(item, mimeType)) item = this.begin(kind, key);
    if (!item.pieces.length) item.mimeType = mimeType;
    this.add(item, hasCome ? "" : piece, marks);
  }

  /** As `content`, for more of the text that is going out now. It is false, and does nothing, for any other text. */
  continueText(text: string, key: Key): boolean {
    const item = this.latest;
    if (item?.kind !== "text" || item.key !== key || item !== this.queue.first || item.closed) return false;
    if (!text || item.half || !text.isWellFormed() || fidelityIsDue(item) || !item.started) return false;
    this.count(item, text.length);
    item.emitted = item.pieces.push(text);
    this.send({ type: "text.delta", text });
    return true;
  }

  call(sent: CallPiece, marks: Marks): void {
    const piece = { ...sent, name: this.ownNames.get(sent.name) ?? sent.name };
    const { key, fidelity } = marks;
    let call = this.candidate(piece.id, key);
    if (!call && !piece.id && !piece.name && !piece.arguments && !marks.open) return;
    if (!call || beginsAnother(call, piece, marks)) call = this.latestCall = this.begin("tool_call", key);
    call.name ||= piece.name;
    if (piece.id && !call.id) {
      call.id = piece.id;
      this.callsById.set(piece.id, (this.callsById.get(piece.id) ?? new Map()).set(call.key, call).set(null, call));
    }
    const takes = call.canTake(fidelity);
    if (fidelity && !takes) this.fidelity(Symbol(), fidelity); // a call is never split
    this.add(call, piece.arguments, takes ? marks : { ...marks, fidelity: null });
  }

  /** Adds to the key's unfinished step. Another input than the one that it has begins another step. */
  step(step: JsonMap, text: string, marks: Marks): void {
    let item = this.current(marks.key);
    const known = item?.key === marks.key && !item.closed ? item.step : undefined;
    if (!item || !known || (known.input && step.input && !equal(known.input, step.input)))
      item = this.begin("thinking", marks.key);
    item.step = { ...item.step, ...step };
    this.add(item, text, { ...marks, whole: false });
  }

  /** Gives citations to the key's unfinished text, or else to its next one. */
  cite(key: Key, citations: JsonMap[]): void {
    const item = this.current(key);
    const list = item?.kind === "text" && !item.closed ? item.citations : (this.earlyCitations.get(key) ?? []);
    if (list !== item?.citations) this.earlyCitations.set(key, list);
    for (const citation of citations) list.push(citation);
  }

  /** The fidelity that holds these JSON texts for their maker. */
  sealed(replay: string[]): { encrypted_content: string; format: string } {
    return { encrypted_content: `[${replay.join(",")}]`, format: this.maker };
  }

  /** Keeps values that the provider needs back with the key's unfinished item. False if it has other fidelity. */
  replay(key: Key, values: Json[]): boolean {
    const item = this.current(key);
    if (!item || item.closed) return true;
    if (item.fidelity) return false;
    for (const text of values.map(writeJson)) {
      this.count(item, text.length);
      item.replay.push(text);
    }
    return true;
  }

  /** Fidelity that comes with no content. */
  fidelity(key: Key, fidelity: JsonMap): void {
    let item = this.current(key);
    if (!item || item.closed || item.step || !item.canTake(fidelity)) item = this.begin("thinking", key);
    this.add(item, "", { key, fidelity, open: false, whole: false });
  }

  close(key: Key): void {
    const item = this.current(key);
    if (item) this.finish(item);
    this.advance();
  }

  closeAll(reason: FinishReason): void {
    const cut = CUTS[reason];
    this.placeLateCitations();
    for (const item of this.queue.all()) this.finish(item);
    this.advance(cut !== undefined);
    const call = this.queue.first;
    if (!call) return;
    if (!call.name && !cut) throw new StreamProtocolError(this.client, `the tool call ${call.id} never got a name`);
    throw this.badArguments(call, call.text, cut ?? (call.arguments() as string));
  }

  /** The done items, and what has come of the others. Half of a call is of no use. */
  itemsSoFar(): AssistantMessage["content_items"] {
    const isUsable = (item: Arriving) => item.kind !== "tool_call" || (item.id !== "" && item.isComplete);
    return [
      ...this.items,
      ...this.queue
        .all()
        .filter((item) => item.pieces.length && isUsable(item))
        .map(doneItem),
    ];
  }

  /** Every item that has begun, even a call that is not whole. */
  itemsBegun(): Array<{ type: AssistantMessage["content_items"][number]["type"]; text?: string }> {
    const open = this.queue.all().map((item) => ({
      type: `${item.kind}.done` as const,
      text: item.kind === "text" ? item.text : "",
    }));
    return [...this.items, ...open];
  }

  /** Their text is done, or never came. They go to the last text that is still open, or to an empty one. */
  private placeLateCitations(): void {
    const waiting = [...this.earlyCitations.values()].flat().map(sourceOf);
    this.earlyCitations.clear();
    const texts = this.queue.all().filter((item) => item.kind === "text");
    const given = [...this.items, ...texts].flatMap((item) =>
      "citations" in item ? (item.citations as JsonMap[]) : [],
    );
    const known = new Set(given.map((each) => writeJson(sourceOf(each))));
    const late = waiting.filter((source) => !isEmpty(source) && !known.has(writeJson(source)));
    if (!late.length) return;
    const item = texts.at(-1) ?? this.begin("text", Symbol());
    item.citations = item.citations.concat(late);
  }

  private candidate(id: string, key: Key): Arriving | undefined {
    const named = this.callsById.get(id)?.get(key);
    const current = key === null ? this.latestCall : this.byKey.get(key);
    return named ?? (current?.kind === "tool_call" ? current : undefined);
  }

  private begin(kind: Kind, key: Key): Arriving {
    const { latest } = this;
    const replaced = key === null ? undefined : this.byKey.get(key);
    if (latest && latest.kind !== "tool_call" && (!latest.opened || latest.key === key)) this.finish(latest);
    if (replaced && replaced.kind !== "tool_call") this.finish(replaced);
    this.advance();
    for (
      let front = this.queue.first;
      front?.kind === "tool_call" && !front.opened && !front.closed && front.isComplete;
      front = this.queue.first
    ) {
      this.finish(front);
      this.advance();
    }
    const item = new Arriving(kind, key);
    if (kind === "text" && this.earlyCitations.size) {
      item.citations = this.earlyCitations.get(key) ?? [];
      this.earlyCitations.delete(key);
    }
    this.queue.push(item);
    this.byKey.set(key, item);
    this.latest = item;
    return item;
  }

  private add(item: Arriving, piece: Piece, { fidelity, open, whole }: Marks): void {
    item.opened ||= open;
    if (fidelity) item.fidelity = { ...item.fidelity, ...fidelity };
    if (!whole) this.append(item, piece);
    else if (piece.length) item.whole = piece;
    this.advance();
  }

  private append(item: Arriving, given: Piece): void {
    let piece = given;
    if (typeof piece === "string" && (item.half || !piece.isWellFormed())) {
      const joined = item.half + piece;
      item.half = /[\ud800-\udbff]$/.test(joined) ? joined.slice(-1) : "";
      piece = joined.slice(0, joined.length - item.half.length).toWellFormed();
    }
    this.count(item, piece.length);
    if (!piece.length && !Array.isArray(piece)) return;
    if (!item.closed) item.pieces.push(piece);
    else if ((piece as string).trim())
      throw this.badArguments(item, item.text + piece, "more text came after the JSON object had ended");
  }

  private count(item: Arriving, size: number): void {
    item.size += size;
    if (item.size > MAX_ITEM)
      throw new LimitExceededError(this.client, `an item is larger than the limit of ${MAX_ITEM} bytes`);
  }

  private finish(item: Arriving): void {
    if (item.closed) return;
    if (!item.pieces.length && item.whole !== null) this.append(item, item.whole);
    if (item.half) item.pieces.push("\ufffd");
    if (item.replay.length) item.fidelity = this.sealed(item.replay);
    item.closed = true;
    if (item.kind !== "tool_call") return;
    item.id ||= `call_${randomHex(12)}`;
    item.isBare = !item.text.trim();
    if (!item.emitted && ["", "null"].includes(item.text.trim())) item.pieces.length = 0;
  }

  /** Emits what the front of the queue holds, up to the first item that is not closed. */
  private advance(isCut?: boolean): void {
    for (let item = this.queue.first; item; item = this.queue.first) {
      const isCall = item.kind === "tool_call";
      if (isCall && !(item.name && item.id)) return;
      if (isCall && !item.started && !item.pieces.length) this.emitDelta(item, "");
      if (isCall && !item.emitted && !item.closed && mayBeNull(item)) return;
      while (item.emitted < item.pieces.length) this.emitDelta(item, item.pieces[item.emitted++] as Piece);
      const isUnseen = !item.started && (item.step || (item.closed && item.citations.length));
      if (isUnseen || fidelityIsDue(item)) this.emitDelta(item, joined(item.kind, []));
      if (!item.closed || (isCall && typeof item.arguments() === "string")) return;
      if (item.isBare && (isCut ?? this.queue.length === 1)) return;
      this.queue.shift();
      if (item.started) this.emitDone(item);
    }
  }

  private emitDelta(item: Arriving, piece: Piece): void {
    const delta = itemOf(item, "delta", piece);
    if (fidelityIsDue(item)) {
      delta.fidelity = { ...item.fidelity };
      item.fidelityEmitted = true;
    }
    item.started = true;
    this.send(delta);
  }

  private emitDone(item: Arriving): void {
    const done = doneItem(item);
    this.send(done);
    this.items.push(done);
  }

  private send(item: EventContentItem): void {
    const event: DeltaEvent = {
      role: "assistant",
      event_type: "delta",
      content_items: [item],
      usage_metadata: null,
      finish_reason: null,
      created_at: this.now,
    };
    // Most events are a piece of text and no more, which cannot be invalid.
    if (item.type !== "text.delta" || item.fidelity) checkEvent(this.client, event);
    this.emit(event);
  }

  private badArguments(call: Arriving, text: string, reason: string): Error {
    return new ToolCallArgumentParseError(this.client, call.name, call.id, text, reason);
  }
}

/** Whether an item takes no more data: only the chunks of audio and the like are joined. */
function standsAlone(item: Arriving, mimeType: string): boolean {
  if (item.kind === "text" || item.kind === "thinking" || !item.pieces.length) return false;
  return item.kind !== "inline_data" || item.mimeType.startsWith("image/") || mimeType.startsWith("image/");
}

/** Servers repeat, omit and reuse both keys and ids, so neither alone tells two calls apart. */
function beginsAnother(call: Arriving, piece: CallPiece, { key, open, whole }: Marks): boolean {
  if (whole && !open && call.opened && !call.closed) return false;
  if (piece.id && call.id && piece.id !== call.id) return Boolean(piece.name) || !call.pieces.length || call.isComplete;
  if (piece.name && call.name && (key === null || !piece.id)) {
    if (piece.name !== call.name || (call.closed && (open || !piece.id))) return true;
    return piece.arguments.trimStart().startsWith("{") && call.isComplete;
  }
  return open && call.closed;
}

/** Thinking holds its fidelity back until it is signed, since the signature comes last and only one delta has it. */
function fidelityIsDue(item: Arriving): boolean {
  if (item.fidelity === null || item.fidelityEmitted) return false;
  return item.kind !== "thinking" || item.closed || isSigned(item.fidelity);
}

/** The arguments `null` are no arguments, so their letters must not go out as a delta. */
function mayBeNull(call: Arriving): boolean {
  return call.size > 0 && call.size < 16 && "null".startsWith(call.text.trim());
}

function doneItem(item: Arriving): AssistantMessage["content_items"][number] {
  const done = itemOf(item, "done", item.kind === "tool_call" ? item.arguments() : joined(item.kind, item.pieces));
  const citations = item.citations.length ? placed(item.citations, item.text) : [];
  if (citations.length) Object.assign(done, { citations });
  if (item.fidelity) done.fidelity = { ...item.fidelity };
  return done as AssistantMessage["content_items"][number];
}

function joined(kind: Kind, pieces: Piece[]): Piece {
  if (kind === "embedding") return (pieces as number[][]).flat();
  return kind.startsWith("inline_") ? concat(pieces as Bytes[]) : pieces.join("");
}

function itemOf(item: Arriving, phase: "delta" | "done", content: Piece | JsonMap): EventContentItem {
  const isDelta = phase === "delta";
  switch (item.kind) {
    case "text":
      return { type: isDelta ? "text.delta" : "text.done", text: content as string };
    case "thinking": {
      const step = item.step && { step: item.step as unknown as Step };
      return { type: isDelta ? "thinking.delta" : "thinking.done", ...step, thinking: content as string };
    }
    case "embedding":
      return { type: `embedding.${phase}`, embedding: content as number[] };
    case "tool_call": {
      if (!isDelta)
        return { type: "tool_call.done", name: item.name, arguments: content as JsonMap, tool_call_id: item.id };
      const [name, id] = item.started ? ["", ""] : [item.name, item.id];
      return { type: "tool_call.delta", name, arguments: content as string, tool_call_id: id };
    }
    default:
      return { type: `${item.kind}.${phase}`, data: content as Bytes, mime_type: item.mimeType };
  }
}
