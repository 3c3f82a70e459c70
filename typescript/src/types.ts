/** The protocol's types. They are generated from the repository's schemas; this file names some of their parts. */

import type { UniConfig, UniEvent, UniMessage } from "./generated/protocol.js";

export type * from "./generated/protocol.js";

export type Role = UniMessage["role"];
export type UserMessage = Extract<UniMessage, { role: "user" }>;
export type AssistantMessage = Extract<UniMessage, { role: "assistant" }>;
export type ContentItem = UniMessage["content_items"][number];

export type EventType = UniEvent["event_type"];
export type DeltaEvent = Extract<UniEvent, { event_type: "delta" }>;
export type StopEvent = Extract<UniEvent, { event_type: "stop" }>;
export type EventContentItem = UniEvent["content_items"][number];
export type DeltaContentItem = Exclude<EventContentItem, ContentItem>;
export type FinishReason = StopEvent["finish_reason"];

export type ThinkingLevel = NonNullable<UniConfig["thinking_level"]>;
export type PromptCaching = NonNullable<UniConfig["prompt_caching"]>;
export type ToolChoice = NonNullable<UniConfig["tool_choice"]>;
