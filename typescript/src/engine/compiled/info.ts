/**
 * `modelInfo`: what a model takes on one host.
 *
 * The limits come from the model tables. Levels and refusals are found by encoding small calls, so that they always
 * agree with what `stream` does.
 */

import { UnsupportedContentError, UnsupportedParameterError } from "../../errors.js";
import { equal, type JsonMap } from "../../protocol/json.js";
import { checkNames } from "../../protocol/wording.js";
import { ThinkingLevel } from "../../types.js";
import { modelTables } from "../loading/files.js";
import type { ClientType } from "./mapping.js";
import { Outgoing } from "./outgoing.js";
import { keylessTarget } from "./resolving.js";
import { route } from "./routing.js";
import type { Target } from "./target.js";

const PROVIDER_TOOLS = ["web_search", "web_fetch", "code_execution"];
const SCHEMA = { type: "object", properties: {} };
const TOOLS = { tools: [{ name: "tool", description: "A tool.", parameters: SCHEMA }] };

/** The configs that are tried, each under the name that its refusal gets. */
const SETTINGS: Record<string, JsonMap> = {
  system_prompt: { system_prompt: "Be brief." },
  max_tokens: { max_tokens: 4096 },
  temperature: { temperature: 0.5 },
  top_p: { top_p: 0.5 },
  seed: { seed: 1 },
  stop: { stop: ["END"] },
  tools: TOOLS,
  ...Object.fromEntries(PROVIDER_TOOLS.map((name) => [`provider_tools=${name}`, { provider_tools: [name] }])),
  "tool_choice=required": { ...TOOLS, tool_choice: "required" },
  "tool_choice=none": { ...TOOLS, tool_choice: "none" },
  "parallel_tool_calls=false": { ...TOOLS, parallel_tool_calls: false },
  output_schema: { output_schema: SCHEMA },
  thinking_level: { thinking_level: "high" },
  thinking_summary: { thinking_summary: true },
  "prompt_caching=enable": { prompt_caching: "enable" },
  "prompt_caching=disable": { prompt_caching: "disable" },
  "prompt_caching=enhance": { prompt_caching: "enhance" },
  session_id: { session_id: "session" },
  fast_mode: { fast_mode: true },
};
/** Settings that a model may take one at a time, but not together. */
const PAIRS = [
  "top_p with temperature",
  "temperature with thinking_level",
  "top_p with thinking_level",
  "tools with thinking_level",
  "tool_choice=required with thinking_level",
  "output_schema with tools",
];
const MEDIA_TYPES = { image: "image/png", pdf: "application/pdf", audio: "audio/wav", video: "video/mp4" };
const REASON = /cannot take this `[^`]+`: (.*?)(?: \(dropUnsupported leaves it out\))?$/s;

/** What a model takes on one host. Null means that a fact is not known. */
export interface ModelInfo {
  /** The client type that serves the model. */
  provider: string;
  /** The id that is sent to the provider. */
  model: string;
  /** The most tokens that a request may hold. */
  context: number | null;
  /** The most tokens that an answer may have. */
  maxOutput: number | null;
  /** The values of `thinking_level` that are sent as they are. It is empty if the level makes no difference. */
  levels: ThinkingLevel[] | null;
  /** What the model reads on this host, out of `text`, `image`, `pdf`, `audio` and `video`. */
  inputs: string[] | null;
  /** The names that the config's `provider_tools` may have. */
  providerTools: string[];
  /** The reason for each thing that is refused before any request, under a name such as `top_p with temperature`. */
  refuses: Record<string, string>;
}

/** What a model takes and refuses. It needs no key and makes no request; the options are those of `stream`. */
export function modelInfo(
  given: string,
  options: { clientType?: ClientType; like?: string; baseUrl?: string } = {},
): ModelInfo {
  checkNames(options, ["clientType", "like", "baseUrl"]);
  const { plan, model } = route(given, options);
  const target = keylessTarget(plan, model, options);
  const refuses = { ...refusedSettings(target), ...refusedMedia(target) };
  const isKnown = modelTables().has(options.like || model);
  const facts = isKnown ? target.facts : {};
  return {
    provider: plan.client,
    model,
    context: facts.context ?? null,
    maxOutput: facts.max_output ?? null,
    levels: isKnown && modelTables().factsOf(options.like || model).thinking ? levelsOf(target) : null,
    inputs: facts.inputs?.filter((kind) => !(kind in refuses)) ?? null,
    providerTools: PROVIDER_TOOLS.filter((name) => !(`provider_tools=${name}` in refuses)),
    refuses,
  };
}

/** The least that the model can be asked, with a file of this type in it. */
function attempt(target: Target, config: JsonMap, mediaType?: string) {
  const { kind } = target.facts;
  const mime_type = mediaType ?? (kind === "transcription" ? MEDIA_TYPES.audio : undefined);
  const files = mime_type ? [{ type: "inline_data.done", mime_type, data: "AAAA" }] : [];
  const texts = !mime_type || kind === "image" ? [{ type: "text.done", text: "Hello" }] : [];
  try {
    return new Outgoing(target, [{ role: "user", content_items: [...files, ...texts] }], config);
  } catch (error) {
    if (error instanceof UnsupportedParameterError || error instanceof UnsupportedContentError) return error;
    throw error;
  }
}

function levelsOf(target: Target): ThinkingLevel[] {
  const calls = Object.values(ThinkingLevel).flatMap((level) => {
    const call = attempt(target, { thinking_level: level });
    return call instanceof Outgoing ? { level, call } : [];
  });
  if (new Set(calls.map(({ call }) => call.bodies[0])).size === 1) return [];
  const { passthrough } = target.plan.preparation().rules;
  return calls.filter(({ level, call }) => passthrough || call.roots.level === level).map(({ level }) => level);
}

/** Each refusal is listed once: a model that takes no tools is not also said to refuse a forced call. */
function refusedSettings(target: Target): Record<string, string> {
  const refused: Record<string, string> = {};
  const configs: JsonMap[] = [];
  for (const name of [...Object.keys(SETTINGS), ...PAIRS]) {
    const config: JsonMap = Object.assign({}, ...name.split(" with ").map((part) => SETTINGS[part]));
    if (configs.some((earlier) => equal({ ...config, ...earlier }, config))) continue;
    const outcome = attempt(target, config);
    if (outcome instanceof UnsupportedParameterError && outcome.parameter in config) {
      refused[name] = reasonOf(outcome);
      configs.push(config);
    }
  }
  return refused;
}

function refusedMedia(target: Target): Record<string, string> {
  const refusals = Object.entries(MEDIA_TYPES).flatMap(([kind, mediaType]) => {
    const outcome = attempt(target, {}, mediaType);
    return outcome instanceof UnsupportedContentError ? [[kind, reasonOf(outcome)]] : [];
  });
  return Object.fromEntries(refusals);
}

/** The words of the mapping or the table, without the names and the advice that the public error adds. */
function reasonOf({ message }: Error): string {
  return REASON.exec(message)?.[1] ?? message;
}
