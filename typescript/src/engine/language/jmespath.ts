/** Parses JMESPath (https://jmespath.org/specification.html) into a tree, by operator precedence. */

import { type Json, tryJson } from "../../protocol/json.js";

export type Comparator = "==" | "!=" | "<" | "<=" | ">" | ">=";

export type Tree =
  | { type: "current" }
  | { type: "literal"; value: Json }
  | { type: "field"; name: string; quoted: boolean }
  | { type: "index"; index: number }
  | { type: "slice"; start: number | null; stop: number | null; step: number }
  | { type: "not" | "group" | "reference" | "flatten" | "values"; operand: Tree }
  | { type: "path" | "pipe" | "or" | "and"; left: Tree; right: Tree }
  | { type: "comparison"; comparator: Comparator; left: Tree; right: Tree }
  | { type: "projection"; left: Tree; right: Tree; filter?: Tree }
  | { type: "list"; members: Tree[] }
  | { type: "map"; members: [string, Tree][] }
  | { type: "call"; name: string; args: Tree[] };

interface Token {
  /** The punctuation itself, or `name`, `quoted`, `literal`, `number` or `end`. */
  kind: string;
  value: Json;
  text: string;
}

const TOKEN =
  /([A-Za-z_]\w*)|(-?\d+)|("(?:\\.|[^"\\])*")|'((?:\\.|[^'\\])*)'|`((?:\\.|[^`\\])*)`|(\[[?\]]|\|\||&&|[=!<>]=|[.*[\](){},:@&|!<>])|[^ \t\r\n]/gs;
const COMPARATORS = ["==", "!=", "<", "<=", ">", ">="];
const POWER: Record<string, number> = {
  "|": 1,
  "||": 2,
  "&&": 3,
  ...Object.fromEntries(COMPARATORS.map((comparator) => [comparator, 5])),
  "[]": 9,
  "*": 20,
  "[?": 21,
  ".": 40,
  "!": 45,
  "{": 50,
  "[": 55,
  "(": 60,
};
/** An operator that binds less tightly than this ends a projection. */
const ENDS_PROJECTION = 10;
const CURRENT: Tree = { type: "current" };
const END: Token = { kind: "end", value: null, text: "" };

/** Throws a `SyntaxError` for anything else than one whole expression. */
export function parse(expression: string): Tree {
  const parser = new Parser([...expression.matchAll(TOKEN)].map(tokenOf));
  const tree = parser.expression(0);
  parser.expect("end");
  return tree;
}

function tokenOf([text, name, number, quoted, raw, literal, punctuation]: RegExpExecArray): Token {
  if (name) return { kind: "name", value: name, text };
  if (number) return { kind: "number", value: Number(number), text };
  if (quoted) return { kind: "quoted", value: JSON.parse(quoted), text };
  if (raw !== undefined) return { kind: "literal", value: raw.replaceAll("\\'", "'"), text };
  if (punctuation) return { kind: punctuation, value: null, text };
  const value = literal === undefined ? undefined : tryJson(literal.replaceAll("\\`", "`"));
  if (value === undefined) throw new SyntaxError(`${text} cannot be read`);
  return { kind: "literal", value, text };
}

class Parser {
  private position = 0;

  constructor(private readonly tokens: Token[]) {}

  expression(power: number): Tree {
    let left = this.prefix(this.take());
    while (power < powerOf(this.peek().kind)) left = this.infix(left, this.take());
    return left;
  }

  expect(...kinds: string[]): Token {
    if (!kinds.includes(this.peek().kind)) throw unexpected(this.peek());
    return this.take();
  }

  private prefix(token: Token): Tree {
    switch (token.kind) {
      case "literal":
        return { type: "literal", value: token.value };
      case "name":
      case "quoted":
        return { type: "field", name: token.value as string, quoted: token.kind === "quoted" };
      case "@":
        return CURRENT;
      case "&":
        return { type: "reference", operand: this.expression(0) };
      case "!":
        return { type: "not", operand: this.expression(powerOf("!")) };
      case "(": {
        const operand = this.expression(0);
        this.expect(")");
        return { type: "group", operand };
      }
      case "*":
        return this.projection({ type: "values", operand: CURRENT }, "*");
      case "{":
        return { type: "map", members: this.until("}", () => this.entry()) };
      case "[":
        return this.startsSubscript() ? this.subscript(CURRENT) : this.list();
      case "[]":
      case "[?":
        return this.infix(CURRENT, token);
      default:
        throw unexpected(token);
    }
  }

  private infix(left: Tree, token: Token): Tree {
    const power = powerOf(token.kind);
    switch (token.kind) {
      case ".":
        if (this.skip("*")) return this.projection({ type: "values", operand: left }, ".");
        return { type: "path", left, right: this.afterDot(power) };
      case "|":
        return { type: "pipe", left, right: this.expression(power) };
      case "||":
        return { type: "or", left, right: this.expression(power) };
      case "&&":
        return { type: "and", left, right: this.expression(power) };
      case "[":
        return this.subscript(left);
      case "[]":
        return this.projection({ type: "flatten", operand: left }, "[]");
      case "[?": {
        const filter = this.expression(0);
        this.expect("]");
        return this.projection(left, "[?", filter);
      }
      case "(":
        if (left.type !== "field" || left.quoted) throw unexpected(token);
        return { type: "call", name: left.name, args: this.skip(")") ? [] : this.until(")", () => this.expression(0)) };
      default:
        if (!COMPARATORS.includes(token.kind)) throw unexpected(token);
        return { type: "comparison", comparator: token.kind as Comparator, left, right: this.expression(power) };
    }
  }

  private startsSubscript(): boolean {
    const { kind } = this.peek();
    return kind === "number" || kind === ":" || (kind === "*" && this.peek(1).kind === "]");
  }

  private subscript(left: Tree): Tree {
    if (!this.startsSubscript()) throw unexpected(this.peek());
    if (this.skip("*")) {
      this.expect("]");
      return this.projection(left, "*");
    }
    const bounds: Array<number | null> = [];
    do bounds.push(this.peek().kind === "number" ? (this.take().value as number) : null);
    while (bounds.length < 3 && this.skip(":"));
    this.expect("]");
    const [start = null, stop = null, step] = bounds;
    if (bounds.length === 1) return { type: "path", left, right: { type: "index", index: start as number } };
    if (step === 0) throw new SyntaxError("a slice's step cannot be 0");
    return this.projection({ type: "path", left, right: { type: "slice", start, stop, step: step ?? 1 } }, "*");
  }

  private projection(left: Tree, operator: string, filter?: Tree): Tree {
    const next = this.peek();
    let right: Tree;
    if (powerOf(next.kind) < ENDS_PROJECTION) right = CURRENT;
    else if (next.kind === "[" || next.kind === "[?") right = this.expression(powerOf(operator));
    else if (this.skip(".")) right = this.afterDot(powerOf(operator));
    else throw unexpected(next);
    return { type: "projection", left, right, filter };
  }

  private afterDot(power: number): Tree {
    if (this.skip("[")) return this.list();
    if (this.peek().kind === "{") return this.prefix(this.take());
    if (!["name", "quoted", "*"].includes(this.peek().kind)) throw unexpected(this.peek());
    return this.expression(power);
  }

  private list(): Tree {
    return { type: "list", members: this.until("]", () => this.expression(0)) };
  }

  private entry(): [string, Tree] {
    const key = this.expect("name", "quoted").value as string;
    this.expect(":");
    return [key, this.expression(0)];
  }

  private until<Member>(closing: string, read: () => Member): Member[] {
    const members = [read()];
    while (this.skip(",")) members.push(read());
    this.expect(closing);
    return members;
  }

  private peek(ahead = 0): Token {
    return this.tokens[this.position + ahead] ?? END;
  }

  private take(): Token {
    return this.tokens[this.position++] ?? END;
  }

  private skip(kind: string): boolean {
    const found = this.peek().kind === kind;
    if (found) this.position++;
    return found;
  }
}

function powerOf(kind: string): number {
  return POWER[kind] ?? 0;
}

function unexpected(token: Token): SyntaxError {
  return new SyntaxError(token === END ? "it ends too soon" : `\`${token.text}\` cannot stand there`);
}
