/** Separates thinking that a model writes between tags, such as `<think>`, at the start of its answer. */

import type { Key } from "../../protocol/arriving.js";

const MAX_HELD = 1000;

export class ThinkTags {
  private state: "undecided" | "thinking" | "answer" | "over" = "undecided";
  private held = "";
  private key: Key = null;
  /** Whether the current part has begun, so that white space is no longer dropped. */
  private begun = false;

  constructor(
    private readonly tag: string,
    private readonly give: (kind: "text" | "thinking", piece: string, key: Key) => void,
  ) {}

  /** Whether text can pass by without being looked at. */
  get isOver(): boolean {
    return this.state === "over";
  }

  feed(piece: string, key = this.key): void {
    this.key = key;
    const text = this.held + piece;
    this.held = "";
    if (this.state === "undecided") this.decide(text);
    else if (this.state === "thinking") this.think(this.begun ? text : text.trimStart());
    else this.answer(text.trimStart());
  }

  /** Gives up what is held, at content of another kind or at the end. */
  flush(): void {
    if (this.state === "thinking") {
      this.give("thinking", this.held.trimEnd(), this.key);
    } else {
      this.answer(this.held);
    }
    this.state = "over";
    this.held = "";
  }

  private decide(text: string): void {
    const opening = `<${this.tag}>`;
    const start = text.trimStart();
    if (start.startsWith(opening)) {
      this.state = "thinking";
      this.feed(start.slice(opening.length));
    } else if (opening.startsWith(start) && text.length <= MAX_HELD) {
      this.held = text;
    } else {
      this.answer(text);
    }
  }

  private think(text: string): void {
    const closing = `</${this.tag}>`;
    const end = text.indexOf(closing);
    if (end >= 0) {
      this.give("thinking", text.slice(0, end).trimEnd(), this.key);
      this.state = "answer";
      this.feed(text.slice(end + closing.length));
      return;
    }
    const bracket = text.lastIndexOf("<");
    const sure = (bracket >= 0 && closing.startsWith(text.slice(bracket)) ? text.slice(0, bracket) : text).trimEnd();
    const cut = Math.max(sure.length, text.length - MAX_HELD);
    this.held = text.slice(cut);
    this.begun ||= cut > 0;
    this.give("thinking", text.slice(0, cut), this.key);
  }

  private answer(text: string): void {
    if (!text) return;
    this.state = "over";
    this.give("text", text, this.key);
  }
}
