/** One call's messages and config, validated and encoded for a target. */

import { InvalidMessageError, UnsupportedParameterError } from "../errors.js";
import type { Message } from "../protocol/forms.js";
import {
  entriesOf,
  isMap,
  type Json,
  type JsonMap,
  mapOf,
  memberOf,
  overlaid,
  without,
  writeJson,
} from "../protocol/json.js";
import { checkTurns } from "../protocol/turns.js";
import { type Config, checkedConfig, checkedMap, checkedMessages } from "../protocol/validation.js";
import { RefusedError, UnreadableError } from "./language/values.js";
import { batchesOf } from "./request/batches.js";
import type { CallRoots } from "./request/roots.js";
import { rulesOut, TUNING } from "./request/settings.js";
import type { Target } from "./target.js";

export class Outgoing {
  readonly messages: Message[];
  readonly config: Config;
  readonly roots: CallRoots;
  /** The images that must be downloaded before the call is sent, each with the index of its message. */
  readonly imageUrls: Map<string, number>;
  /** One body for each request, as JSON text. */
  bodies: string[];

  private readonly extraBody: JsonMap;
  private downloads: ReadonlyMap<string, string>;
  private sendsUnmarked = true;

  constructor(
    private readonly target: Target,
    messages: unknown,
    config: unknown,
    options: { dropUnsupported?: boolean; extraBody?: unknown } = {},
  ) {
    const { client, plan } = target;
    this.messages = checkedMessages(client, messages);
    // A server that speaks the protocol judges the config and the turns itself.
    const { passthrough } = plan.preparation().rules;
    this.config = passthrough ? checkedMap(client, "config", config) : checkedConfig(client, config);
    this.extraBody = checkedMap(client, "extraBody", options.extraBody);
    this.roots = this.settle(this.config, options.dropUnsupported ?? false);
    if (!passthrough) checkTurns(client, this.messages);
    this.imageUrls = plan.preparation().toDownload(this.messages);
    // Until the images have come, a stand-in lets every other fault show at once.
    this.downloads = new Map([...this.imageUrls.keys()].map((url) => [url, "data:image/png;base64,"]));
    this.bodies = this.encode();
  }

  /** Encodes the call again, with the data URI of each of `imageUrls`. */
  useDownloads(downloads: ReadonlyMap<string, string>): void {
    this.downloads = downloads;
    this.bodies = this.encode();
  }

  /** Encodes the call again without the signatures that name no format, and says whether that changed it. */
  dropUnmarkedSignatures(): boolean {
    const before = this.bodies;
    this.sendsUnmarked = false;
    this.bodies = this.encode();
    return this.bodies.some((body, index) => body !== before[index]);
  }

  private settle(config: Config, drops: boolean): CallRoots {
    const { plan, roots: target } = this.target;
    if (plan.preparation().rules.passthrough) return { ...target, config, level: null, thinks: false };
    try {
      const roots = plan.settings().roots(target, config);
      roots.config = plan
        .preparation()
        .config(roots.config as Config, (key, fit) => plan.settings().refusing(key, target, fit));
      if (drops) plan.settings().fields(roots); // a template may refuse too
      return roots;
    } catch (error) {
      const key = error instanceof UnsupportedParameterError ? error.parameter : "";
      if (!drops || !TUNING.includes(key) || !(key in config)) throw error;
      return this.settle(without(config, key), drops);
    }
  }

  private encode(): string[] {
    const { plan, facts } = this.target;
    const { roots, downloads } = this;
    if (plan.preparation().rules.passthrough)
      return [this.written(() => plan.encoder().passThrough(this.messages, roots))];
    const takes = (format: Json) => (format ? plan.signing().takes(facts, format) : this.sendsUnmarked);
    const messages = plan.preparation().messages(this.messages, { config: roots.config as Config, downloads, takes });
    const fields = plan.settings().fields(roots);
    const bodies = batchesOf(messages, plan.batching()).map((batch) =>
      this.written(() => plan.encoder().encode(batch, roots), fields),
    );
    this.checkEnding(messages);
    return bodies;
  }

  private written(encode: () => Json, additions: JsonMap[] = []): string {
    try {
      const body = additions.reduce((merged: Json, fields) => withFields(merged, fields, true), encode());
      return writeJson(withFields(body, this.extraBody, false));
    } catch (error) {
      if (error instanceof UnreadableError) throw new InvalidMessageError(this.target.client, error.message);
      throw error instanceof RefusedError ? this.target.refusal(error.message) : error;
    }
  }

  private checkEnding(prepared: Message[]): void {
    const { client, model, facts } = this.target;
    if (facts.kind !== "chat" || prepared.at(-1)?.role !== "assistant" || !rulesOut(facts.prefill, this.roots.thinks))
      return;
    const reason = `${model} cannot continue an assistant message${facts.prefill ? " while it thinks" : ""}`;
    throw new InvalidMessageError(client, `${reason}; end with a user message`, null, this.messages.length - 1);
  }
}

/** Maps merge at every depth. With `prepends`, a list goes in front of the old one; otherwise it replaces that. */
function withFields(old: Json, added: Json, prepends: boolean): Json {
  if (prepends && Array.isArray(old) && Array.isArray(added)) return [...added, ...old];
  if (!isMap(old) || !isMap(added)) return added;
  const merged = entriesOf(added).map(
    ([key, value]) => [key, withFields(memberOf(old, key), value, prepends)] as const,
  );
  return overlaid(old, mapOf(merged));
}
