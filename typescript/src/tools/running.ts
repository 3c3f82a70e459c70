/** `runTools`: runs the tool calls of an answer, and writes the message of their results. */

import { AbortedError, preview, ToolError } from "../errors.js";
import { asCurrent, withItems, withParsedArguments } from "../protocol/forms.js";
import { isMap } from "../protocol/json.js";
import { checkNames } from "../protocol/wording.js";
import { abortable } from "../transport/exchange.js";
import type { ToolCallDoneItem, ToolResultDoneItem, UniMessage, UserMessage } from "../types.js";
import { Returned } from "./results.js";
import { Tool } from "./tool.js";

/** By finish reason. Only what arrived before an error has null. */
const UNFINISHED = new Map<unknown, string>([
  ["length", "the answer was cut off at the token limit"],
  ["unknown", "the provider stopped the answer"],
  [null, "the answer did not arrive whole"],
]);

/**
 * Runs a reply's tool calls at the same time. It gives the user message of their results, or null if there are no calls.
 *
 * An unknown tool, bad arguments or an exception becomes a result with `is_error`, which tells the model what was wrong.
 * It gets the text of a `ToolError`. Of any other exception it gets only the class, and `console.error` gets the rest.
 * No call is run from a reply that was cut off or stopped: each gets such a result. A return value that is not text
 * becomes JSON, and the images and files in it are attached.
 *
 * @param reply The assistant's message, as `collect` gives it.
 * @param tools The config's `tools`. Only each `Tool` among them can be run.
 * @param options.signal Goes to each tool, and ends the wait with an `AbortedError`. Its `partial` is the message of
 *   results, with an error for each call that had not finished.
 */
export async function runTools(
  reply: UniMessage,
  tools: readonly { name: string }[],
  options: { signal?: AbortSignal } = {},
): Promise<UserMessage | null> {
  checkNames(options, ["signal"]);
  const { signal = new AbortController().signal } = options;
  const runnable = runnableAmong(tools);
  const runs = callsOf(reply).map((call) => new ToolRun(call));
  if (!runs.length) return null;
  const unfinished = UNFINISHED.get(reply.finish_reason);
  try {
    signal.throwIfAborted();
    await abortable(Promise.all(runs.map((run) => run.complete(runnable, unfinished, signal))), signal);
  } catch {
    throw Object.assign(new AbortedError(signal.reason), { partial: resultsOf(runs) });
  }
  return resultsOf(runs);
}

class ToolRun {
  /** It is an error until the call has finished. */
  returned: Returned;
  private readonly name: string;

  constructor(readonly call: ToolCallDoneItem) {
    this.name = `\`${preview(call.name)}\``;
    this.returned = failed(`${this.name} was cancelled before it finished. It may have done some of its work.`);
  }

  async complete(tools: Map<string, Tool>, unfinished: string | undefined, signal: AbortSignal): Promise<void> {
    try {
      const returned = await this.outcome(tools, unfinished, signal);
      if (!signal.aborted) this.returned = returned;
    } catch (error) {
      if (signal.aborted) return;
      const own = error instanceof ToolError && (error.message || `${this.name} failed`);
      this.returned = failed(own || `${this.name} failed with ${this.forTheModel(error)}`);
    }
  }

  private async outcome(tools: Map<string, Tool>, unfinished: string | undefined, signal: AbortSignal) {
    const { name, call } = this;
    if (unfinished) {
      console.warn(`mmsp: the tool ${JSON.stringify(preview(call.name))} was not run, because ${unfinished}`);
      return failed(`${name} was not run, because ${unfinished}.`);
    }
    const tool = tools.get(call.name);
    const known = () => [...tools.keys()].join(", ") || "none";
    if (!tool) return failed(`There is no tool ${name} to run. The tools that can be run: ${known()}.`);
    const bound = await tool.bound(call.arguments);
    if (typeof bound === "string") return failed(`${name} was not run, because its arguments are wrong: ${bound}`);
    signal.throwIfAborted();
    const value = await bound({ signal });
    try {
      return value instanceof Returned ? value : new Returned(value);
    } catch (error) {
      // The model must not think that nothing was done.
      return failed(`${name} ran, but its result cannot be written as JSON: ${this.forTheModel(error)}`);
    }
  }

  /** An exception's text may hold a secret, unless it was written for the model. */
  private forTheModel(error: unknown): string {
    if (error instanceof ToolError) return error.message;
    console.error("mmsp: the tool %s failed", JSON.stringify(this.call.name), error);
    return error instanceof Error ? error.constructor.name : "Error";
  }
}

function failed(text: string): Returned {
  return new Returned(text, true);
}

function callsOf(reply: UniMessage): ToolCallDoneItem[] {
  if (!isMap(reply) || !Array.isArray(reply.content_items)) {
    const given = (reply as unknown)?.constructor?.name ?? String(reply);
    throw new TypeError(`the reply must be a message, as \`await stream.collect()\` gives, not ${given}`);
  }
  const current: UniMessage = withItems(reply, (item) => asCurrent(withParsedArguments(item)));
  return current.content_items.filter((item) => item.type === "tool_call.done");
}

function runnableAmong(tools: readonly { name: string }[]): Map<string, Tool> {
  const runnable = new Map(tools.flatMap((tool) => (tool instanceof Tool ? [[tool.name, tool as Tool]] : [])));
  const names = new Set<string>();
  for (const { name } of tools) {
    if (names.has(name) && runnable.has(name)) {
      throw new TypeError(`two tools are named \`${name}\`; \`mcpTools\` takes a prefix`);
    }
    names.add(name);
  }
  return runnable;
}

function resultsOf(runs: ToolRun[]): UserMessage {
  const results = runs.map(
    ({ call, returned: { text, images, isError } }): ToolResultDoneItem => ({
      type: "tool_result.done",
      text,
      tool_call_id: call.tool_call_id,
      ...(images.length > 0 && { images }),
      ...(isError && { is_error: true }),
    }),
  );
  return { role: "user", content_items: [...results, ...runs.flatMap(({ returned }) => returned.beside)] };
}
