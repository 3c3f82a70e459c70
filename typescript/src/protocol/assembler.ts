/**
 * Turns pieces of content, in whatever order a wire gives them, into the protocol's stream.
 *
 * Items wait in a queue, in the order in which they began. Only the first emits events, so items never interleave.
 */

import { randomBytes } from "node:crypto";
import { LimitExceededError, StreamProtocolError, ToolCallArgumentParseError } from "../errors.js";
import type { AssistantMessage, DeltaEvent, EventContentItem } from "../types.js";
import { Arriving, isSigned, type Key, type Kind, type Piece } from "./arriving.js";
import { depthOf, isMap, type JsonMap, parseJson } from "./json.js";
import { MAX_DEPTH, MAX_ITEM } from "./limits.js";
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

export class Assembler {
  /** The done items so far. */
  readonly items: AssistantMessage["content_items"] = [];
  private readonly queue: Arriving[] = [];
  private readonly byKey = new Map<Key, Arriving>();
  private readonly callsById = new Map<string, Arriving[]>();
  private latest: Arriving | undefined;
  private latestCall: Arriving | undefined;

  constructor(
    private readonly client: string,
    private readonly emit: (event: DeltaEvent) => void,
  ) {}

  current(key: Key): Arriving | undefined {
    return key === null ? this.latest : this.byKey.get(key);
  }

  content(kind: Exclude<Kind, "tool_call">, piece: Piece, marks: Marks, mimeType = ""): void {
    const { key, fidelity } = marks;
    if (!piece.length && !fidelity && !marks.open && kind !== "embedding") return;
    let item = this.current(key);
    if (item?.kind !== kind || item.key !== key) item = undefined;
    if (marks.whole && item?.pieces.length) {
      if (fidelity) this.fidelity(key, fidelity);
      return;
    }
    if (!item || item.closed || !item.canTake(fidelity) || standsAlone(item, mimeType)) item = this.begin(kind, key);
    item.mimeType ||= mimeType;
    this.add(item, piece, marks);
  }

  call(piece: CallPiece, marks: Marks): void {
    const { key, fidelity } = marks;
    let call = this.candidate(piece.id, key);
    if (!call && !piece.id && !piece.name && !piece.arguments && !marks.open) {
      if (fidelity) this.fidelity(key, fidelity);
      return;
    }
    if (!call || beginsAnother(call, piece, marks)) call = this.latestCall = this.begin("tool_call", key);
    call.name ||= piece.name;
    if (piece.id && !call.id) {
      call.id = piece.id;
      this.callsById.set(piece.id, [...(this.callsById.get(piece.id) ?? []), call]);
    }
    if (call.closed && !marks.whole && piece.arguments.trim()) {
      throw this.badArguments(call, call.text + piece.arguments, "they go on after the call has ended");
    }
    const takes = call.canTake(fidelity) && !call.closed;
    if (!call.closed) this.add(call, piece.arguments, takes ? marks : { ...marks, fidelity: null });
    if (fidelity && !takes && !call.canTake(fidelity)) this.emptyThought(null, fidelity);
  }

  /** Fidelity that comes with no content. */
  fidelity(key: Key, fidelity: JsonMap): void {
    const item = this.current(key);
    if (item && !item.closed && item.canTake(fidelity))
      this.add(item, "", { key, fidelity, open: false, whole: false });
    else this.emptyThought(item?.kind === "tool_call" ? null : key, fidelity);
  }

  close(key: Key): void {
    const item = this.current(key);
    if (item) this.finish(item);
    this.advance();
  }

  closeAll(): void {
    for (const item of this.queue) this.finish(item);
    this.advance();
  }

  /** The done items, and the text and thinking that were still growing. Half of a call or an image is of no use. */
  itemsSoFar(): AssistantMessage["content_items"] {
    const growing = this.queue.filter(({ kind, pieces }) => (kind === "text" || kind === "thinking") && pieces.length);
    const done = growing.map((item) => ({
      ...itemOf(item, "done", item.text),
      ...(item.fidelity && { fidelity: item.fidelity }),
    }));
    return [...this.items, ...(done as AssistantMessage["content_items"])];
  }

  private emptyThought(key: Key, fidelity: JsonMap): void {
    this.add(this.begin("thinking", key), "", { key, fidelity, open: false, whole: false });
  }

  private candidate(id: string, key: Key): Arriving | undefined {
    const named = this.callsById.get(id)?.findLast((call) => key === null || call.key === key);
    const current = key === null ? this.latestCall : this.byKey.get(key);
    return named ?? (current?.kind === "tool_call" ? current : undefined);
  }

  private begin(kind: Kind, key: Key): Arriving {
    const { latest } = this;
    const replaced = key === null ? undefined : this.byKey.get(key);
    if (latest && latest.kind !== "tool_call" && !latest.opened) this.finish(latest);
    if (replaced && replaced.kind !== "tool_call") this.finish(replaced);
    this.advance();
    for (
      let [front] = this.queue;
      front?.kind === "tool_call" && !front.opened && front.isComplete;
      [front] = this.queue
    ) {
      this.finish(front);
      this.advance();
    }
    const item = new Arriving(kind, key);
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
    if (item === this.queue[0]) this.emitWaiting(item);
  }

  private append(item: Arriving, given: Piece): void {
    let piece = given;
    if (typeof piece === "string" && (item.half || !piece.isWellFormed())) {
      const joined = item.half + piece;
      item.half = /[\ud800-\udbff]$/.test(joined) ? joined.slice(-1) : "";
      piece = joined.slice(0, joined.length - item.half.length).toWellFormed();
    }
    item.size += piece.length;
    if (item.size > MAX_ITEM) throw new LimitExceededError(this.client, "one item is larger than 256 MiB");
    if (piece.length || Array.isArray(piece)) item.pieces.push(piece);
  }

  private finish(item: Arriving): void {
    if (item.closed) return;
    item.closed = true;
    if (!item.pieces.length && item.whole !== null) this.append(item, item.whole);
    if (item.half) item.pieces.push("\ufffd");
    if (item.kind === "tool_call") item.id ||= `call_${randomBytes(12).toString("hex")}`;
  }

  /** Emits what the front of the queue holds, up to the first item that is not closed. */
  private advance(): void {
    for (let [item] = this.queue; item; [item] = this.queue) {
      if (item.closed && item.kind === "tool_call" && !item.name) {
        throw new StreamProtocolError(this.client, "a tool call ended with no name");
      }
      this.emitWaiting(item);
      if (!item.closed) return;
      if (item.started) this.emitDone(item);
      this.queue.shift();
    }
  }

  private emitWaiting(item: Arriving): void {
    const isCall = item.kind === "tool_call";
    if (isCall && !(item.name && item.id)) return;
    const mayBeNull = isCall && !item.emitted && "null".startsWith(item.text.trim());
    while (!mayBeNull && item.emitted < item.pieces.length) this.emitDelta(item, item.pieces[item.emitted++] as Piece);
    if ((isCall && !item.started) || fidelityIsDue(item)) this.emitDelta(item, joined(item.kind, []));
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
    const content = item.kind === "tool_call" ? this.argumentsOf(item) : joined(item.kind, item.pieces);
    const done = itemOf(item, "done", content);
    if (item.fidelity) done.fidelity = item.fidelity;
    this.send(done);
    this.items.push(done as AssistantMessage["content_items"][number]);
  }

  private send(item: EventContentItem): void {
    const event: DeltaEvent = {
      role: "assistant",
      event_type: "delta",
      content_items: [item],
      usage_metadata: null,
      finish_reason: null,
      created_at: Date.now(),
    };
    checkEvent(this.client, event);
    this.emit(event);
  }

  private argumentsOf(call: Arriving): JsonMap {
    const { text } = call;
    let value: unknown;
    try {
      value = parseJson(text.trim() || "{}") ?? {};
    } catch (error) {
      throw this.badArguments(call, text, error instanceof SyntaxError ? "they are not JSON" : "they nest too deep");
    }
    if (!isMap(value)) throw this.badArguments(call, text, "they are not an object");
    if (depthOf(value) > MAX_DEPTH) throw this.badArguments(call, text, "they nest too deep");
    return value;
  }

  private badArguments(call: Arriving, text: string, reason: string): Error {
    return new ToolCallArgumentParseError(this.client, call.name, call.id, text, reason);
  }
}

/** Whether an item takes no more data: only the chunks of audio and the like are joined. */
function standsAlone(item: Arriving, mimeType: string): boolean {
  if (item.kind === "text" || item.kind === "thinking" || !item.hasContent) return false;
  return item.kind !== "inline_data" || item.mimeType.startsWith("image/") || mimeType.startsWith("image/");
}

/** Servers repeat, omit and reuse both keys and ids, so neither alone tells two calls apart. */
function beginsAnother(call: Arriving, piece: CallPiece, { key, open, whole }: Marks): boolean {
  if (whole && !open && call.opened && !call.closed) return false;
  if (piece.id && call.id && piece.id !== call.id) return Boolean(piece.name) || !call.hasContent || call.isComplete;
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

function joined(kind: Kind, pieces: Piece[]): Piece {
  if (kind === "embedding") return (pieces as number[][]).flat();
  return kind.startsWith("inline_") ? Buffer.concat(pieces as Buffer[]) : pieces.join("");
}

function itemOf(item: Arriving, phase: "delta" | "done", content: Piece | JsonMap): EventContentItem {
  const isDelta = phase === "delta";
  switch (item.kind) {
    case "text":
      return { type: isDelta ? "text.delta" : "text.done", text: content as string };
    case "thinking":
      return { type: isDelta ? "thinking.delta" : "thinking.done", thinking: content as string };
    case "embedding":
      return { type: `embedding.${phase}`, embedding: content as number[] };
    case "tool_call": {
      if (!isDelta)
        return { type: "tool_call.done", name: item.name, arguments: content as JsonMap, tool_call_id: item.id };
      const [name, id] = item.started ? ["", ""] : [item.name, item.id];
      return { type: "tool_call.delta", name, arguments: content as string, tool_call_id: id };
    }
    default:
      return { type: `${item.kind}.${phase}`, data: content as Buffer, mime_type: item.mimeType };
  }
}
