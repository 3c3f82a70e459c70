import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as mmsp from "../src/index.js";
import {
  answers,
  drops,
  ENDING,
  eventsOf,
  failure,
  frame,
  json,
  KEY,
  piece,
  type Reply,
  says,
  serve,
  stalls,
  textOf,
} from "./support.js";

const busy = json(429, { error: { message: "slow down" } }, { "retry-after": "0" });

test("a call is sent when it is first read, and ends in a stop event and a message", async (t) => {
  const { options, requests } = await serve(t, answers());
  const answer = mmsp.stream("m", "Hi", { max_tokens: 5 }, options);
  await sleep(20);
  assert.deepEqual([requests.length, answer.message], [0, null]);
  const events = await eventsOf(answer);
  assert.deepEqual(
    events.map((event) => event.content_items[0]?.type ?? event.event_type),
    ["text.delta", "text.done", "stop"],
  );
  assert.equal(textOf(await answer.collect()), "Hello");
  assert.equal(requests[0]?.headers.authorization, `Bearer ${KEY}`);
});

test("mistakes are refused at once", () => {
  const options = { apiKey: KEY };
  assert.throws(() => mmsp.stream("gpt-5", [], {}, options), mmsp.InvalidMessageError);
  assert.throws(() => mmsp.stream("gpt-5", "Hi", { max_token: 1 } as never, options), /did you mean `max_tokens`/);
  assert.throws(() => mmsp.stream("gpt-5", "Hi", { temperature: Number.NaN }, options), mmsp.UnsupportedParameterError);
  assert.throws(() => mmsp.stream("gpt-5", "Hi", {}, { baseURL: "x" } as never), /did you mean `baseUrl`/);
  assert.throws(() => mmsp.stream("gpt-5", "Hi", {}, { ...options, timeoutMs: 0 }), TypeError);
  assert.throws(() => mmsp.stream("gpt-5", "Hi"), /OPENAI_API_KEY/);
  assert.throws(() => mmsp.stream("grok:m", "Hi"), /did you mean `groq`/);
  assert.throws(() => mmsp.stream("groq: ", "Hi", {}, options), mmsp.RoutingError);
});

test("keys that are digits keep their order from an answer to the next request", async (t) => {
  const call = { index: 0, id: "a", function: { name: "f", arguments: '{"b":1,"2":2,"1":3}' } };
  const { options, requests } = await serve(t, (response) =>
    response.end(frame({ choices: [{ delta: { tool_calls: [call] } }] }) + ENDING),
  );
  const answer = await mmsp.stream("m", "Hi", {}, options).collect();
  const result: mmsp.UniMessage = {
    role: "user",
    content_items: [{ type: "tool_result.done", text: "ok", tool_call_id: "a" }],
  };
  await mmsp.stream("m", [says("user", "Hi"), answer, result], {}, options).collect();
  assert.ok(requests[1]?.body.includes(JSON.stringify(call.function.arguments)));
});

test("a refusal is retried up to maxRetries times, unless its wait is too long", async (t) => {
  const { options, requests } = await serve(t, busy, busy, answers(), busy, json(429, {}, { "retry-after": "3600" }));
  await mmsp.stream("m", "Hi", {}, options).collect();
  await failure(mmsp.RateLimitError, mmsp.stream("m", "Hi", {}, { ...options, maxRetries: 0 }).collect());
  const error = await failure(mmsp.RateLimitError, mmsp.stream("m", "Hi", {}, options).collect());
  assert.deepEqual([requests.length, error.retryAfter, error.status], [5, 3600, 429]);
});

test("an overload inside a 200 is of both classes", async (t) => {
  const { options } = await serve(t, (response) =>
    response.end(frame({ error: { code: 529, message: "Overloaded" } })),
  );
  const error = await failure(
    mmsp.OverloadedError,
    mmsp.stream("m", "Hi", {}, { ...options, maxRetries: 0 }).collect(),
  );
  assert.ok(error instanceof mmsp.ProviderStreamError && !(error instanceof mmsp.RateLimitError));
});

test("a lost connection is not retried once an event is out, but is under collect", async (t) => {
  const { options, requests } = await serve(t, drops(piece("Hel")), drops(piece("Hel")), answers());
  const error = await failure(mmsp.IncompleteStreamError, eventsOf(mmsp.stream("m", "Hi", {}, options)));
  assert.deepEqual([requests.length, textOf(error.partial)], [1, "Hel"]);
  assert.match(error.message, /connection was lost/);
  assert.equal(textOf(await mmsp.stream("m", "Hi", {}, options).collect()), "Hello");
});

test("a host that is not there, or stays silent, fails by its own class", async (t) => {
  const { options, server } = await serve(t, () => {}, stalls(piece("Hel")));
  const call = () => mmsp.stream("m", "Hi", {}, { ...options, timeoutMs: 200, maxRetries: 0 }).collect();
  await failure(mmsp.RequestTimeoutError, call());
  assert.match((await failure(mmsp.IncompleteStreamError, call())).message, /timed out/);
  server.close().closeAllConnections();
  await failure(mmsp.ConnectionFailedError, call());
});

test("the reader's own pauses are not the provider's silence", async (t) => {
  const { options } = await serve(t, async (response) =>
    response.end(await sleep(20, ENDING, { ref: response.write(piece("a")) })),
  );
  const answer = mmsp.stream("m", "Hi", {}, { ...options, timeoutMs: 300 });
  await answer[Symbol.asyncIterator]().next();
  await sleep(400);
  assert.equal(textOf(await answer.collect()), "a");
});

test("a silence that begins after the reader's own pause is timed too", async (t) => {
  const { options } = await serve(t, stalls(piece("a")));
  const answer = mmsp.stream("m", "Hi", {}, { ...options, timeoutMs: 200 });
  await answer[Symbol.asyncIterator]().next();
  await sleep(300);
  assert.match((await failure(mmsp.IncompleteStreamError, answer.collect())).message, /timed out/);
});

test("a body that stays open after the wire's end does not hold up the answer", async (t) => {
  const { options } = await serve(t, stalls(piece("Hello") + ENDING));
  assert.equal(textOf(await mmsp.stream("m", "Hi", {}, options).collect()), "Hello");
});

test("an abort ends the call wherever it waits, and frees the connection", async (t) => {
  const waits = [() => {}, stalls(piece("Hel")), json(429, {}, { "retry-after": "50" })];
  for (const reply of waits) {
    const controller = new AbortController();
    const { options, requests } = await serve(t, (...given) => {
      reply(...given);
      setTimeout(() => controller.abort("enough"), 50);
    });
    const error = await failure(
      mmsp.AbortedError,
      eventsOf(mmsp.stream("m", "Hi", {}, { ...options, signal: controller.signal })),
    );
    assert.deepEqual([error.reason, textOf(error.partial)], ["enough", reply === waits[1] ? "Hel" : undefined]);
    await requests[0]?.closed;
  }
});

test("after an abort no event comes, even one that has already arrived", async (t) => {
  const { options, requests } = await serve(t, answers());
  await failure(mmsp.AbortedError, mmsp.stream("m", "Hi", {}, { ...options, signal: AbortSignal.abort() }).collect());
  assert.equal(requests.length, 0);
  const controller = new AbortController();
  const events = mmsp.stream("m", "Hi", {}, { ...options, signal: controller.signal })[Symbol.asyncIterator]();
  await events.next();
  controller.abort();
  await failure(mmsp.AbortedError, events.next());
});

test("leaving the loop, or closing, frees the connection and the signal", async (t) => {
  const { options, requests } = await serve(t, stalls(piece("Hel")));
  const { signal } = new AbortController();
  const left = mmsp.stream("m", "Hi", {}, { ...options, signal });
  for await (const _ of left) break;
  const closed = mmsp.stream("m", "Hi", {}, { ...options, signal });
  await closed[Symbol.asyncIterator]().next();
  closed.close();
  await Promise.all(requests.map((request) => request.closed));
  assert.equal(getEventListeners(signal, "abort").length, 0);
  for (const answer of [left, closed]) await failure(mmsp.AbortedError, answer.collect());
});

test("an endless event, or one that nests without end, meets a limit", async (t) => {
  const endless: Reply = (response) => {
    const more = () => response.write(Buffer.alloc(2 ** 22, "a"));
    response.on("drain", more).write("data: ", more);
  };
  const deep = `data: {"1":${"[".repeat(100_000)}${"]".repeat(100_000)}}\n\n`;
  const { options } = await serve(t, endless, stalls(deep));
  for (const _ of [endless, deep])
    await failure(mmsp.LimitExceededError, mmsp.stream("m", "Hi", {}, options).collect());
});

test("a refused signature that has no mark is left out of a second request", async (t) => {
  const refusal = json(400, {
    error: { type: "invalid_request_error", message: "Invalid `signature` in `thinking` block" },
  });
  const { options, requests } = await serve(t, refusal);
  const thought = { type: "thinking.done", thinking: "Hm", fidelity: { signature: "foreign" } } as const;
  const messages: mmsp.UniMessage[] = [
    says("user", "A"),
    { role: "assistant", content_items: [thought, { type: "text.done", text: "B" }] },
    says("user", "C"),
  ];
  await failure(
    mmsp.SignatureRefusedError,
    mmsp.stream("claude-sonnet-4-6", messages, {}, { ...options, clientType: "anthropic" }).collect(),
  );
  assert.deepEqual(
    requests.map(({ body }) => body.includes("foreign")),
    [true, false],
  );
});

test("batches of texts to embed are read as one answer", async (t) => {
  const { options, requests } = await serve(t, (response, { body }) => {
    response.end(JSON.stringify({ embeddings: JSON.parse(body).requests.map(() => ({ values: [0.5] })) }));
  });
  const texts = Array.from({ length: 101 }, (_, index) => says("user", `text ${index}`));
  const message = await mmsp
    .stream("gemini-embedding-001", texts, {}, { ...options, clientType: "google-embedding" })
    .collect();
  assert.deepEqual([requests.length, message.content_items.length], [2, 101]);
});

test("models are listed over all pages, each once", async (t) => {
  const page = (ids: string[], more: boolean) =>
    json(200, { data: ids.map((id) => ({ id })), has_more: more, last_id: ids.at(-1) });
  const { url, requests } = await serve(t, page(["a", "b"], true), page(["b", "c"], false));
  const options = { baseUrl: url, apiKey: KEY };
  assert.deepEqual(await mmsp.listModels("anthropic", options), ["a", "b", "c"]);
  assert.match(requests[1]?.url ?? "", /after_id=b/);
  await failure(mmsp.UnsupportedOperationError, mmsp.listModels("bedrock-anthropic", options));
});

test("events that came together keep their order, however many calls of `next` are waiting", async (t) => {
  const words = [..."abcdefgh"];
  const { options } = await serve(t, (response) => response.end(words.map(piece).join("") + ENDING));
  const events = mmsp.stream("m", "Hi", {}, options)[Symbol.asyncIterator]();
  const asked = [events.next(), events.next(), events.next()];
  for (let index = 0; asked.length < words.length; index++) {
    await asked[index];
    asked.push(events.next());
  }
  const items = (await Promise.all(asked)).map(({ value }) => value?.content_items[0]);
  assert.deepEqual(
    items,
    words.map((text) => ({ type: "text.delta", text })),
  );
});
