/** `user` and `file`: make a message from texts and files. */

import { asBytes } from "#platform/basics";
import { readStart } from "#platform/files";
import { imageType } from "./engine/language/media.js";
import { preview } from "./errors.js";
import { latin1, percentDecoded, toUtf8 } from "./protocol/bytes.js";
import { namedType } from "./protocol/endings.js";
import { MAX_FILE } from "./protocol/limits.js";
import { decodedText, kindOf, NotTextError, UNKNOWN } from "./protocol/media.js";
import { checkNames } from "./protocol/wording.js";
import type { ImageUrlDoneItem, InlineDataDoneItem, UserMessage } from "./types.js";

const LINK = /^(?:[a-z][a-z0-9+.-]+:\/\/|data:)/i;
const YOUTUBE = /^https:\/\/(?:(?:www\.|m\.)?youtube\.com\/(?:watch\?|shorts\/)|youtu\.be\/)/;

export type UserItem = UserMessage["content_items"][number];
export type FileSource = string | URL | Uint8Array | ArrayBuffer;

export interface FileOptions {
  /** The file's type. It can also name a text file's encoding, as in `text/csv;charset=windows-1252`. */
  mimeType?: string;
  filename?: string;
}

/** A user message. A string is always text, a `URL` or bytes is a file, and an item is taken as it is. */
export function user(...parts: Array<FileSource | UserItem>): UserMessage {
  if (!parts.length) throw new TypeError("a message needs at least one text or file");
  return { role: "user", content_items: parts.map(itemOf) };
}

function itemOf(part: FileSource | UserItem): UserItem {
  if (typeof part === "string") return { type: "text.done", text: part };
  return classOf(part) === "Object" ? (part as UserItem) : file(part as FileSource);
}

/**
 * The item for a file, given as a path, a URL or bytes. A path or a `file:` URL is read at once, and any other URL is not.
 *
 * The type is found from the file's first bytes and its name, unless you give `mimeType`. A file that is neither text
 * nor of a known type, or that is over 64 MiB, throws a `RangeError`.
 */
export function file(source: FileSource, options: FileOptions = {}): InlineDataDoneItem | ImageUrlDoneItem {
  checkNames(options, ["mimeType", "filename"]);
  if (source instanceof Uint8Array) return inline(source, options);
  if (source instanceof ArrayBuffer) return inline(new Uint8Array(source), options);
  if (typeof source !== "string" && !(source instanceof URL)) {
    throw new TypeError(`a file is given as a path, a URL or bytes, not as ${classOf(source)}`);
  }
  if (source instanceof URL ? source.protocol !== "file:" : LINK.test(source)) return linked(String(source), options);
  const { name, data } = readStart(source, MAX_FILE + 1);
  return inline(data, { ...options, filename: options.filename || name });
}

function inline(bytes: Uint8Array, { mimeType, filename }: FileOptions): InlineDataDoneItem {
  const refusal = (why: string) => new RangeError(`cannot attach '${preview(filename || "these bytes")}': ${why}`);
  if (bytes.length > MAX_FILE) throw refusal(`it is larger than the limit of ${MAX_FILE} bytes`);
  const type = mimeType || shownType(bytes) || namedType(filename ?? "") || "text/plain";
  const isText = kindOf(type) === "text";
  try {
    const data = asBytes(isText ? toUtf8(decodedText(bytes, type)) : new Uint8Array(bytes));
    const mime_type = isText ? type.replace(/;.*/s, "").trim() : type;
    return { type: "inline_data.done", data, mime_type, ...(filename && { filename }) };
  } catch (error) {
    throw error instanceof NotTextError ? refusal(error.message) : error;
  }
}

function linked(url: string, { mimeType, filename }: FileOptions): ImageUrlDoneItem {
  const item: ImageUrlDoneItem = { type: "image_url.done", image_url: url };
  if (YOUTUBE.test(url)) {
    item.mime_type = mimeType || "video/mp4";
  } else if (!/^data:/i.test(url)) {
    const segments = url.replace(/[?#].*/s, "").split("/");
    filename ||= percentDecoded(segments.slice(3).findLast(Boolean) ?? "");
    item.mime_type = mimeType || namedType(filename) || UNKNOWN;
  }
  return filename ? { ...item, filename } : item;
}

/** The type that the first bytes show, for an image, a PDF or WAV audio. */
function shownType(bytes: Uint8Array): string | null {
  const start = latin1(bytes, 0, 12);
  if (/^RIFF.{4}WAVE/s.test(start)) return "audio/wav";
  return start.startsWith("%PDF-") ? "application/pdf" : imageType(bytes);
}

function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}
