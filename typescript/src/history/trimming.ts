/** Shortens a history to a number of tokens. */

import { InvalidHistoryError } from "../errors.js";
import type { Message } from "../protocol/forms.js";
import { isResult, pairCalls } from "../protocol/turns.js";
import { checkNames } from "../protocol/wording.js";
import type { UniMessage } from "../types.js";
import { content } from "./calls.js";
import { wellFormed } from "./editing.js";
import { contentTokens, MESSAGE_TOKENS } from "./estimating.js";

/** In tokens. A user who has said less, such as "Continue" and "Yes", relies on what came before. */
const SHORTEST_TASK = 16;
const QUESTION = /[?\uff1f\u061f]$/;

export interface TrimOptions {
  /** The most that the messages may have. Leave room for the system prompt, the tools and the answer. */
  maxTokens: number;
  /** Called once if everything fits, and otherwise for a binary search. The default is a rough estimate. */
  count?: (messages: UniMessage[]) => number | Promise<number>;
}

/**
 * The newest part of a history that fits in `maxTokens`, as a new list of the same message objects.
 *
 * A turn starts at a user message that holds no tool result. The newest whole turns are kept. Of the turn before them,
 * the user message is kept with the newest steps that fit, each of which is an answer with its tool results. After a
 * few words such as "Continue", the task that they refer to is kept before any older step. If the last user message
 * and the last step do not fit, it throws an `InvalidHistoryError`. No message is ever cut.
 */
export async function trim(messages: readonly UniMessage[], options: TrimOptions): Promise<UniMessage[]> {
  checkNames(options, ["maxTokens", "count"]);
  const { maxTokens, count } = options;
  if (typeof maxTokens !== "number" || Number.isNaN(maxTokens)) throw new TypeError("maxTokens must be a number");
  const current = wellFormed(messages);
  if (!current.length) return [];
  const { turns, cuts } = startsOf(current);
  const [first, last] = [cuts[0], cuts.at(-1)];
  if (first === undefined || last === undefined) {
    const message = "there is no user message that a trimmed history could start with";
    throw new InvalidHistoryError([{ pointer: "", message }]);
  }
  const sizes: number[] = [];
  for (const message of current) sizes.push(await contentTokens(message));

  const picked = (indexes: number[]) => indexes.map((index) => messages[index] as UniMessage);
  const kept = (cut: number, task: number[] = []) => {
    const turn = turns.findLast((start) => start <= cut) as number;
    return [...task.filter((index) => index < turn), ...(turn < cut ? [turn] : []), ...[...current.keys()].slice(cut)];
  };
  const counted = new Map<string, number>();
  const tokens = async (indexes: number[]) => {
    if (!count) return indexes.reduce((sum, index) => sum + MESSAGE_TOKENS + (sizes[index] as number), 0);
    const total = counted.get(String(indexes)) ?? (await count(picked(indexes)));
    counted.set(String(indexes), total);
    return total;
  };
  const fits = async (cut: number, task?: number[]) => (await tokens(kept(cut, task))) <= maxTokens;

  if (await fits(first)) return messages.slice(first);
  let task: number[] = [];
  for (const choice of tasksOf(current, turns, sizes)) {
    if (!(await fits(last, choice))) continue;
    task = choice;
    break;
  }
  let [low, high] = [1, cuts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await fits(cuts[middle] as number, task)) high = middle;
    else low = middle + 1;
  }
  if (low < cuts.length) return picked(kept(cuts[low] as number, task));
  const least = await tokens(kept(last));
  const message = `the shortest history that can be kept has ${least} tokens, but maxTokens is ${maxTokens}`;
  throw new InvalidHistoryError([{ pointer: `/${turns.at(-1)}`, message }]);
}

/** Where each turn starts, and where each turn or later step does. Each cut keeps less than the last. */
function startsOf(messages: Message[]): { turns: number[]; cuts: number[] } {
  const { calls } = pairCalls(messages);
  const answered = new Set(calls.values());
  const turns: number[] = [];
  const cuts: number[] = [];
  let open = 0; // while calls are open, a cut would part one from its result
  for (const [index, { role, content_items: items }] of messages.entries()) {
    const isTurn = role === "user" && !items.some(isResult);
    const isStep = role === "assistant" && index > (turns.at(-1) ?? index) + 1 && messages[index - 1]?.role === "user";
    if (!open && isTurn) turns.push(index);
    if (!open && (isTurn || isStep)) cuts.push(index);
    for (const item of items) open += Number(answered.has(item)) - Number(calls.has(item));
  }
  return { turns, cuts };
}

/**
 * The earlier messages that say what the last turn is about, from the fullest choice to the barest.
 *
 * It reads back until the user has said enough to be a task. Each turn on the way that used tools or was cut off gives
 * its user message, and its closing answer if there is room.
 */
function* tasksOf(messages: Message[], turns: number[], sizes: number[]): Generator<number[]> {
  const outlines: number[][] = [];
  const said = new Set<string>();
  let saidTokens = 0;
  for (const [number, start] of [...turns.entries()].reverse()) {
    if (saidTokens >= SHORTEST_TASK) break;
    const end = turns[number + 1] ?? messages.length;
    const turn = messages.slice(start, end);
    const [words, last] = [content(turn[0] as Message), turn.at(-1) as Message];
    if (said.has(words)) continue;
    said.add(words);
    saidTokens += sizes[start] as number;
    if (end < messages.length && (last.finish_reason === "length" || turn.some(hasCall))) {
      outlines.unshift(last.role === "assistant" && !hasCall(last) ? [start, end - 1] : [start]);
    }
  }
  // Before a new question, an old one that has lost its answer would be answered again.
  const ending = messages[turns.at(-1) as number]?.content_items.at(-1)?.text;
  const isQuestion = QUESTION.test(String(ending ?? "").trimEnd());
  for (const oldest of outlines.keys()) {
    yield outlines.slice(oldest).flat();
    if (!isQuestion) yield outlines.slice(oldest).map(([start]) => start as number);
  }
}

function hasCall(message: Message): boolean {
  return message.content_items.some(({ type }) => type === "tool_call.done");
}
