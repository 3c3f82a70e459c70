import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { collectMany, type Stream, stream } from "../src/index.js";
import { ENDING, piece, type Reply, serve } from "./support.js";

const PIECES = ['{"a":"1', "2", '3"}'];
const writes: Reply = (response) => response.end(PIECES.map(piece).join("") + ENDING);
const config = { output_schema: z.object({ a: z.string().transform((text) => text.length) }) };

async function all<Value>(values: AsyncIterable<Value>): Promise<Value[]> {
  const read = [];
  for await (const value of values) read.push(value);
  return read;
}

test("a second loop over the same pieces or results is an error", async (t) => {
  const { options } = await serve(t, writes);
  const start = () => stream("m", "Hi", config, options);
  for (const values of [start().textDeltas(), start().partialOutputs(), collectMany("m", ["a", "b"], {}, options)]) {
    for await (const _ of values) break;
    await assert.rejects(all<unknown>(values), /can be read only once/);
  }
});

test("a second reader is refused, and takes nothing from the first", async (t) => {
  const { options } = await serve(t, writes);
  const loops = [
    (answer: Stream) => all(answer),
    (answer: Stream) => all(answer.textDeltas()),
    (answer: Stream) => all(answer.partialOutputs()),
  ];
  for (const second of [...loops, (answer: Stream) => answer.collect()]) {
    const answer = stream("m", "Hi", config, options);
    const [texts] = await Promise.all([all(answer.textDeltas()), assert.rejects(second(answer), /once|still reading/)]);
    assert.deepEqual([texts, await answer.collect()], [PIECES, answer.message]);
  }
  for (const second of loops) {
    const answer = stream("m", "Hi", config, options);
    await Promise.all([answer.collect(), assert.rejects(second(answer), /only once/)]);
  }
});

test("a growing output has the type that the model writes, and the whole one the schema's", async (t) => {
  const answer = stream("m", "Hi", config, (await serve(t, writes)).options);
  const written: Array<{ a?: string }> = await all(answer.partialOutputs());
  const output: { a: number } = answer.output;
  assert.deepEqual([written.at(-1), output], [{ a: "123" }, { a: 3 }]);
});
