// One contender on one wire, in a process of its own. It reports its start, and then the cost of each load that it is sent.

import { createHash } from "node:crypto";
import { CONTENDERS } from "./contenders.js";

const [name, wire, url] = process.argv.slice(2);
const ask = await CONTENDERS[name](wire, url);
const prompt = (events, gapMs) => `bench events=${events} gap_ms=${gapMs} marks=0`;

/** Microseconds of CPU for each event of these answers, which run at the same time. */
async function cost({ streams, events, gapMs }) {
  const before = process.cpuUsage();
  await Promise.all(Array.from({ length: streams }, () => ask(prompt(events, gapMs))));
  const { user, system } = process.cpuUsage(before);
  return (user + system) / (streams * events);
}

await ask(prompt(1, 0));
const start = performance.now();
const text = createHash("sha256")
  .update(await ask(prompt(100, 0)))
  .digest("hex");
process.on("message", async (load) => process.send(await cost(load)));
process.send({ text, start });
