import assert from "node:assert/strict";
import { test } from "node:test";
import * as otel from "@opentelemetry/api";
import { file, history, instrument, type McpClient, mcpTools, modelInfo, runTools } from "../src/index.js";

test("a misspelt option is refused by every function", async () => {
  const stray = { stray: 1 } as never;
  const uses = [
    () => runTools({ role: "assistant", content_items: [] }, [], stray),
    () => mcpTools({} as McpClient, stray),
    () => history.trim([], stray),
    () => instrument(otel, stray),
    () => modelInfo("gpt-5.5", stray),
    () => file(new Uint8Array(1), stray),
  ];
  for (const use of uses) await assert.rejects(async () => use(), /`stray` is not an option/);
});
