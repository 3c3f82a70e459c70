import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import {
  AbortedError,
  file,
  type McpClient,
  mcpTools,
  runTools,
  stream,
  Tool,
  ToolError,
  type ToolResultDoneItem,
  type ToolSchema,
  type UniMessage,
  user,
} from "../src/index.js";
import { answers, failure, folderOf, says, serve } from "./support.js";

const PNG = Buffer.from("89504e470d0a1a0a", "hex");

function calling(...calls: Array<[string, Record<string, unknown>?]>): UniMessage {
  const content_items = calls.map(
    ([name, given = {}], index) =>
      ({ type: "tool_call.done", name, arguments: given, tool_call_id: `${index}` }) as const,
  );
  return { role: "assistant", content_items };
}

async function resultsOf(reply: UniMessage, tools: ToolSchema[]): Promise<ToolResultDoneItem[]> {
  return (await runTools(reply, tools))?.content_items as ToolResultDoneItem[];
}

const doing = (name: string, work: () => unknown) => new Tool({ name, parameters: {}, function: work });
const sum = new Tool({
  name: "sum",
  parameters: z.object({ terms: z.array(z.number()), start: z.number().default(10) }),
  function: ({ terms, start }) => terms.reduce((total, term) => total + term, start),
});

test("a tool is sent as its schema", async (t) => {
  const { options, requests } = await serve(t, answers());
  await stream("m", "Hi", { tools: [sum] }, options).collect();
  const { name, parameters } = JSON.parse(requests[0]?.body ?? "").tools[0].function;
  assert.deepEqual([name, parameters.required], ["sum", ["terms"]]);
});

test("a tool gets checked arguments, with defaults, and with lists that came as text", async () => {
  const reply = calling(["sum", { terms: [1, 2] }], ["sum", { terms: "[3]" }], ["sum", { terms: ["x"] }]);
  const [plain, packed, wrong] = await resultsOf(reply, [sum]);
  assert.deepEqual([plain?.text, packed?.text, wrong?.is_error], ["13", "13", true]);
  assert.match(wrong?.text ?? "", /^`sum` was not run, because its arguments are wrong: \/terms\/0: /);
  assert.equal(await runTools(says("assistant", "Hi"), [sum]), null);
});

test("only a ToolError's text reaches the model", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  const secret = new RangeError("password=1");
  const tools = [doing("a", () => Promise.reject(secret)), doing("b", () => Promise.reject(new ToolError("No city.")))];
  const texts = (await resultsOf(calling(["a"], ["b"]), tools)).map(({ text }) => text);
  assert.deepEqual(texts, ["`a` failed with RangeError", "No city."]);
  assert.equal(logged.mock.calls[0]?.arguments.at(-1), secret);
});

test("no call of an unfinished answer is run", async (t) => {
  t.mock.method(console, "warn", () => {});
  const work = t.mock.fn();
  for (const finish_reason of ["length", "unknown", null] as const) {
    const [result] = await resultsOf({ ...calling(["a"]), finish_reason }, [doing("a", work)]);
    assert.match(result?.text ?? "", /was not run/);
  }
  assert.equal(work.mock.callCount(), 0);
});

test("a result keeps what JSON.stringify would lose", async (t) => {
  t.mock.method(console, "error", () => {});
  const data = { ids: new Set([2n ** 64n]), by: new Map([["at", new Date(0)]]), chart: PNG };
  const tools = [doing("a", () => data), doing("b", () => ({ late: Promise.resolve() }))];
  const [kept, refused] = await resultsOf(calling(["a"], ["b"]), tools);
  const text = '{"ids":[18446744073709551616],"by":{"at":"1970-01-01T00:00:00.000Z"},"chart":"[attachment 1]"}';
  assert.deepEqual([kept?.text, kept?.images], [text, [`data:image/png;base64,${PNG.toString("base64")}`]]);
  assert.equal(refused?.text, "`b` ran, but its result cannot be written as JSON: TypeError");
});

test("calls run together, and an abort keeps the results that had come", async () => {
  const controller = new AbortController();
  const stuck = doing("stuck", () => new Promise(() => {}));
  const quick = doing("quick", () => setTimeout(() => controller.abort()) && "done");
  const running = runTools(calling(["stuck"], ["quick"]), [stuck, quick], { signal: controller.signal });
  const { partial } = await failure(AbortedError, running);
  const [first, second] = (partial as UniMessage).content_items as ToolResultDoneItem[];
  assert.deepEqual([first?.is_error, second?.text], [true, "done"]);
});

test("an MCP server's tools are listed by page, and their results read", async () => {
  const client: McpClient = {
    listTools: async (page) => ({
      tools: [{ name: page?.cursor ?? "a", inputSchema: {} }],
      nextCursor: page ? "" : "b",
    }),
    async callTool({ name }) {
      if (name === "b") throw Object.assign(new Error("no such row"), { code: -32602 });
      const image = { type: "image", data: PNG.toString("base64"), mimeType: "image/png" };
      return { content: [{ type: "text", text: '{"n": 1}' }, image], structuredContent: { n: 1 } };
    },
  };
  const tools = await mcpTools(client, { prefix: "db_" });
  const [first, second] = await resultsOf(calling(["db_a"], ["db_b"]), tools);
  assert.deepEqual([first?.text, first?.images?.length, second?.text], ['{"n": 1}\n[attachment 1]', 1, "no such row"]);
  await assert.rejects(runTools(calling(), [...tools, ...tools]), /two tools are named `db_a`/);
});

test("a long whole number reaches a schema as a number only if it keeps its digits", async () => {
  const id = z.unknown().meta({ type: "integer" }).pipe(z.coerce.bigint());
  const parameters = z.object({ kg: z.number(), id });
  const tool = new Tool({ name: "a", parameters, function: ({ kg, id }) => `${kg} ${id}` });
  const [long, even] = [1234567890123456789n, 1234567890123456800n];
  const reply = calling(["a", { kg: 5972n * 10n ** 21n, id: even }], ["a", { kg: long, id: 1 }]);
  const [round, refused] = await resultsOf(reply, [tool]);
  assert.deepEqual([round?.text, refused?.is_error], [`5.972e+24 ${even}`, true]);
});

test("no rounded number goes to an MCP server, or stands beside its text", async () => {
  const text = '{"id": 1234567890123456789}';
  const sent: string[] = [];
  const tools = await mcpTools({
    listTools: async () => ({ tools: [{ name: "a", inputSchema: {} }] }),
    async callTool(request) {
      sent.push(JSON.stringify(request.arguments));
      return { content: [{ type: "text", text }], structuredContent: JSON.parse(text) };
    },
  });
  const [round, long] = await resultsOf(calling(["a", { n: 10n ** 20n }], ["a", { n: 2n ** 64n }]), tools);
  assert.deepEqual([sent, round?.text], [[`{"n":${10n ** 20n}}`], text]);
  assert.match(long?.text ?? "", /not run.*beyond 2\^53/);
});

test("a JSON Schema's formats and patterns are read as in Python", async () => {
  const cases: Array<[object, unknown, boolean, string?]> = [
    [{ format: "date-time" }, "2026-01-01T10:00", true],
    [{ format: "date-time" }, "2026-01-01T10:00", false, "http://json-schema.org/draft-07/schema#"],
    [{ const: { format: "csv" } }, {}, false],
    [{ dependentRequired: { format: ["b"], pattern: ["c"] } }, { format: 1 }, false],
    [{ pattern: String.raw`^\d\-\_\\d\.$` }, String.raw`1-_\d.`, true],
    [{ pattern: String.raw`^\d\-\.$` }, "1-x", false],
  ];
  for (const [a, value, passes, $schema] of cases) {
    const tool = new Tool({ name: "a", parameters: { $schema, properties: { a } }, function: () => "ran" });
    const [result] = await resultsOf(calling(["a", { a: value }]), [tool]);
    assert.match(result?.text ?? "", passes ? /^ran$/ : /arguments are wrong/);
  }
});

test("a string is text, and a path or a file URL is read", (t) => {
  const path = join(folderOf(t, { "sales.csv": Buffer.from("\ufeffa;b\r\n", "utf16le") }), "sales.csv");
  const item = { type: "inline_data.done", data: Buffer.from("a;b\n"), mime_type: "text/csv", filename: "sales.csv" };
  const { content_items } = user(path, file(path), pathToFileURL(path));
  assert.deepEqual(content_items, [{ type: "text.done", text: path }, item, item]);
  assert.throws(() => file(new Uint8Array(64 * 2 ** 20 + 1)), /larger than the limit/);
});
