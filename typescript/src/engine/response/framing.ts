/** Cuts the bytes of a body into frames. How the bytes arrive never changes the result. */

import { crc32, toBase64 } from "#platform/basics";
import { concat, fromUtf8, utf8Reader, viewOf } from "../../protocol/bytes.js";
import { type JsonMap, mapOf } from "../../protocol/json.js";
import { MAX_FRAME, MAX_STRAY, TooLargeError } from "../../protocol/limits.js";

/** Takes a frame's data and headers. A last frame that has no terminator may have been cut. */
export type OnFrame = (data: string, headers: JsonMap | null, unterminated: boolean) => void;

export interface Framer {
  readonly stray: Stray;
  /** Whether the body ended inside a frame that cannot be read. */
  readonly cut: boolean;
  feed(chunk: Uint8Array): void;
  end(): void;
}

/** The body is not in the framing that the mapping names. */
export class FramingError extends Error {}

/** What was in the body but in no frame, such as a web page, a bare error or an answer that was not streamed. */
class Stray {
  text = "";
  /** Whether it starts as a JSON object or array does. */
  opensDocument = false;

  /** A JSON document is kept whole, as a frame is. Of other text, the start is enough for an error to quote. */
  keep(more: string): void {
    if (!this.text) {
      this.text = more.trimStart();
      this.opensDocument = /^[{[]/.test(this.text);
    } else if (this.opensDocument || this.text.length <= MAX_STRAY) {
      this.text += more;
    }
    checkSize(this.text.length);
  }

  /** Whether it ends with a bracket still open, not counting those in strings. */
  isCutDocument(): boolean {
    const outside = this.text.replace(/\\./g, "").replace(/"[^"]*"?/g, "");
    return outside.replace(/[^{[]+/g, "").length > outside.replace(/[^}\]]+/g, "").length;
  }
}

abstract class TextFramer implements Framer {
  readonly stray = new Stray();
  cut = false;
  /** What has come since the last frame, or the last line. */
  protected pending = "";
  private readonly utf8 = utf8Reader();
  private started = false;

  constructor(protected readonly onFrame: OnFrame) {}

  feed(chunk: Uint8Array): void {
    const text = this.utf8.write(chunk);
    if (!text) return;
    this.read(this.started ? text : text.replace(/^\ufeff/, ""));
    this.started = true;
    checkSize(this.pending.length);
  }

  end(): void {
    this.readLast(this.pending + this.utf8.end());
  }

  protected abstract read(text: string): void;
  protected abstract readLast(rest: string): void;
}

export class WholeBody extends TextFramer {
  /** The body so far. */
  get text(): string {
    return this.pending;
  }

  protected read(text: string): void {
    this.pending += text;
  }

  protected readLast(body: string): void {
    if (body.trim()) this.onFrame(body, null, true);
  }
}

abstract class LineFramer extends TextFramer {
  private afterReturn = false;

  protected read(given: string): void {
    const text = this.afterReturn && given.startsWith("\n") ? given.slice(1) : given;
    this.afterReturn = text.endsWith("\r");
    let start = 0;
    let feed = placeOf("\n", text, 0);
    let carriage = placeOf("\r", text, 0);
    for (let end = Math.min(feed, carriage); end < text.length; end = Math.min(feed, carriage)) {
      this.readLine(start ? text.slice(start, end) : this.pending + text.slice(0, end));
      start = (feed === carriage + 1 && feed < text.length ? feed : end) + 1;
      if (feed < start) feed = placeOf("\n", text, start);
      if (carriage < start) carriage = placeOf("\r", text, start);
    }
    this.pending = start ? text.slice(start) : this.pending + text;
  }

  protected abstract readLine(line: string): void;
}

/** Where the character next stands, or else the text's end. Fast path: an empty line needs no search. */
function placeOf(character: string, text: string, from: number): number {
  if (from >= text.length) return text.length;
  const found = text.charCodeAt(from) === character.charCodeAt(0) ? from : text.indexOf(character, from);
  return found < 0 ? text.length : found;
}

export class JsonLines extends LineFramer {
  protected readLine(line: string): void {
    if (line.trim()) this.onFrame(line, null, false);
  }

  protected readLast(line: string): void {
    if (line.trim()) this.onFrame(line, null, true);
  }
}

class ServerSentEvents extends LineFramer {
  private data: string | null = null;
  private headers: JsonMap | null = null;

  protected readLine(line: string): void {
    if (!line) {
      this.dispatch(false);
    } else if (line.startsWith("data:")) {
      const data = line.slice(line[5] === " " ? 6 : 5);
      this.data = this.data === null ? data : `${this.data}\n${data}`;
      checkSize(this.data.length);
    } else if (line.startsWith("event:")) {
      this.headers = { event: line.slice(6).trim() };
    } else if (line.startsWith("\ufeff")) {
      this.readLine(line.replace(/^\ufeff+/, "")); // some servers put one before each event
    } else if (!/^(?:id|retry)?:/.test(line)) {
      this.stray.keep(`${line}\n`);
    }
  }

  protected readLast(line: string): void {
    if (line) this.readLine(line);
    this.cut = !this.data?.trim() && line.trim() !== "" && !line.startsWith(":");
    this.dispatch(true);
  }

  private dispatch(unterminated: boolean): void {
    const { headers } = this;
    const data = this.data?.trim();
    this.data = this.headers = null;
    if (data) this.onFrame(data, headers, unterminated);
  }
}

/** `application/vnd.amazon.eventstream`: two lengths and their checksum, headers, a payload, and a checksum of all. */
class BinaryEvents implements Framer {
  private static readonly PRELUDE = 12;
  /** The size of a header's value for each type; -1 where a length comes first. */
  private static readonly SIZES = [0, 0, 1, 2, 4, 8, -1, -1, 8, 16];
  private static readonly STRING = 7;

  readonly stray = new Stray();
  cut = false;
  /** Set once the body has shown that it is not in this format at all. */
  private utf8: ReturnType<typeof utf8Reader> | undefined;
  private chunks: Uint8Array[] = [];
  private held = 0;
  private needed = BinaryEvents.PRELUDE;
  private started = false;

  constructor(private readonly onFrame: OnFrame) {}

  feed(chunk: Uint8Array): void {
    if (this.utf8) {
      this.stray.keep(this.utf8.write(chunk));
      return;
    }
    this.chunks.push(chunk);
    this.held += chunk.length;
    if (this.held < this.needed) return;
    let bytes: Uint8Array = concat(this.chunks);
    if (!this.started && !BinaryEvents.hasPrelude(bytes)) {
      this.utf8 = utf8Reader();
      this.feed(bytes);
      return;
    }
    for (this.needed = this.lengthOf(bytes); bytes.length >= this.needed; this.needed = this.lengthOf(bytes)) {
      this.readMessage(bytes.subarray(0, this.needed));
      bytes = bytes.subarray(this.needed);
    }
    this.chunks = [bytes];
    this.held = bytes.length;
  }

  end(): void {
    this.cut = this.held > 0;
  }

  private static hasPrelude(bytes: Uint8Array): boolean {
    return crc32(bytes.subarray(0, 8)) === viewOf(bytes).getUint32(8);
  }

  /** How many bytes must be there before more can be read. */
  private lengthOf(bytes: Uint8Array): number {
    if (bytes.length < BinaryEvents.PRELUDE) return BinaryEvents.PRELUDE;
    if (!BinaryEvents.hasPrelude(bytes)) throw new FramingError("a frame's checksum is wrong");
    this.started = true;
    const length = viewOf(bytes).getUint32(0);
    checkSize(length);
    if (length < BinaryEvents.PRELUDE + viewOf(bytes).getUint32(4) + 4)
      throw new FramingError("a frame's prelude is corrupt");
    return length;
  }

  private readMessage(message: Uint8Array): void {
    if (crc32(message.subarray(0, -4)) !== viewOf(message).getUint32(message.length - 4)) {
      throw new FramingError("a frame's checksum is wrong");
    }
    const payloadStart = BinaryEvents.PRELUDE + viewOf(message).getUint32(4);
    const headers = BinaryEvents.headersOf(message.subarray(BinaryEvents.PRELUDE, payloadStart));
    this.onFrame(fromUtf8(message.subarray(payloadStart, -4)) || "{}", headers, false);
  }

  private static headersOf(bytes: Uint8Array): JsonMap {
    const headers: [string, string][] = [];
    let offset = 0;
    const take = (size: number | undefined) => {
      if (size === undefined || offset + size > bytes.length) throw new FramingError("a frame's headers are corrupt");
      offset += size;
      return bytes.subarray(offset - size, offset);
    };
    while (offset < bytes.length) {
      const name = fromUtf8(take(viewOf(take(1)).getUint8(0)));
      const type = viewOf(take(1)).getUint8(0);
      const size = BinaryEvents.SIZES[type];
      const value = take(size === -1 ? viewOf(take(2)).getUint16(0) : size);
      if (type === BinaryEvents.STRING) headers.push([name, fromUtf8(value)]);
    }
    return mapOf(headers);
  }
}

/** The body is a file. Each frame has a piece of it in base64, and the response's headers. */
export class Bytes implements Framer {
  /** So that a piece of PCM holds whole samples, and the first piece shows the file's type. */
  private static readonly BLOCK = 48;
  readonly stray = new Stray();
  readonly cut = false;
  headers: Record<string, string> = {};
  private spare: Uint8Array = new Uint8Array();

  constructor(private readonly onFrame: OnFrame) {}

  feed(chunk: Uint8Array): void {
    if (/^text\/|json/i.test(this.headers["content-type"] ?? "")) {
      this.stray.keep(fromUtf8(chunk));
      return;
    }
    const data = concat([this.spare, chunk]);
    const end = data.length - (data.length % Bytes.BLOCK);
    this.spare = data.subarray(end);
    this.give(data.subarray(0, end));
  }

  end(): void {
    this.give(this.spare);
  }

  private give(data: Uint8Array): void {
    if (data.length) this.onFrame(`{"data":"${toBase64(data)}"}`, this.headers, false);
  }
}

function checkSize(size: number): void {
  if (size > MAX_FRAME) throw new TooLargeError(`a frame is larger than the limit of ${MAX_FRAME} bytes`);
}

export const FRAMERS = {
  sse: ServerSentEvents,
  ndjson: JsonLines,
  json: WholeBody,
  eventstream: BinaryEvents,
  bytes: Bytes,
};
