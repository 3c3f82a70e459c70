/** An item of an answer while its pieces arrive. */

import { isMap, type Json, type JsonMap, tryJson } from "./json.js";

export type Kind = "text" | "thinking" | "tool_call" | "inline_data" | "inline_thinking" | "embedding";
export type Key = string | number | null;
export type Piece = string | Buffer | number[];

export function isSigned(fidelity: JsonMap | null | undefined): boolean {
  return Boolean(fidelity?.signature || fidelity?.encrypted_content);
}

export class Arriving {
  /** The content so far. Those from `emitted` on wait for their deltas. */
  readonly pieces: Piece[] = [];
  emitted = 0;
  size = 0;
  /** The content that counts if no piece comes. */
  whole: Piece | null = null;
  /** The first half of a surrogate pair, which waits for the second. */
  half = "";
  fidelity: JsonMap | null = null;
  fidelityEmitted = false;
  started = false;
  opened = false;
  closed = false;
  mimeType = "";
  name = "";
  id = "";

  constructor(
    readonly kind: Kind,
    readonly key: Key,
  ) {}

  get hasContent(): boolean {
    return this.pieces.length > 0 || this.whole !== null;
  }

  get text(): string {
    return this.pieces.length ? this.pieces.join("") : ((this.whole as string | null) ?? "");
  }

  /** Whether this is a call with a name, whose arguments so far are one whole object. */
  get isComplete(): boolean {
    const { text } = this;
    return this.name !== "" && text.trimEnd().endsWith("}") && isMap(tryJson(text));
  }

  canTake(fidelity: JsonMap | null): boolean {
    if (fidelity === null) return true;
    const own = this.fidelity ?? {};
    const isSettled = isSigned(own) || this.fidelityEmitted;
    return Object.entries(fidelity).every(([name, value]: [string, Json]) =>
      name in own ? own[name] === value : !isSettled,
    );
  }
}
