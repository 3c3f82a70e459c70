// Prints the bundles' sizes, and three figures as multiples of bare `fetch` with `JSON.parse`:
//   burst  the CPU for each event of one answer that arrives all at once
//   paced  the same, for ten answers that each get an event every millisecond
//   start  the time from starting a process to its first answer
// Run it by `make bench-typescript`.

import assert from "node:assert/strict";
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { CONTENDERS, MODELS } from "./contenders.js";
import { kilobytes } from "./size.js";

const ROUNDS = 5;
const LOADS = { burst: { streams: 1, events: 10_000, gapMs: 0 }, paced: { streams: 10, events: 300, gapMs: 1 } };
const UNITS = { burst: "µs", paced: "µs", start: "ms" };
const SERVER = fileURLToPath(new URL("../../benchmarks/launch.py", import.meta.url));
const WORKER = fileURLToPath(new URL("worker.js", import.meta.url));

const server = spawn("python3", [SERVER, "serve"], {
  stdio: ["pipe", "pipe", "inherit"],
});
const url = `http://127.0.0.1:${Number(String(await once(server.stdout, "data")))}`;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function started(name, wire) {
  const worker = fork(WORKER, [name, wire, url]);
  worker.on("exit", (status) => assert.equal(status, 0, `${name} failed on ${wire}`));
  const [{ text, start }] = await once(worker, "message");
  return { name, worker, text, start };
}

/** The contenders take turns, so that a change in the machine's speed meets them alike. A slow one gets fewer turns. */
async function measure(runs, figure) {
  const tallies = runs.map((run) => ({ run, costs: [], spentMs: 0 }));
  for (let turn = 0; turn < 30; turn++) {
    for (const tally of tallies.filter(({ spentMs }) => turn < 6 || spentMs < 4000)) {
      const began = performance.now();
      tally.run.worker.send(LOADS[figure]);
      const [cost] = await once(tally.run.worker, "message");
      tally.costs.push(cost);
      tally.spentMs += performance.now() - began;
    }
  }
  // The compiler takes a dozen turns to settle, so only the later half counts.
  for (const { run, costs } of tallies) run[figure] = median(costs.slice(costs.length >> 1));
}

/** Each contender's figures, by its name, from a new process for each. */
async function round(wire) {
  const runs = [];
  for (const name of Object.keys(CONTENDERS)) runs.push(await started(name, wire));
  assert.equal(new Set(runs.map(({ text }) => text)).size, 1, "the contenders read different texts");
  for (const figure of Object.keys(LOADS)) await measure(runs, figure);
  for (const { worker } of runs) worker.disconnect();
  await Promise.all(runs.map(({ worker }) => once(worker, "exit")));
  return Object.fromEntries(runs.map((run) => [run.name, run]));
}

const rows = [];
for (const wire of Object.keys(MODELS)) {
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await round(wire));
  for (const [figure, unit] of Object.entries(UNITS)) {
    const floor = median(rounds.map(({ bare }) => bare[figure]));
    const ratio = (name) => Number(median(rounds.map((runs) => runs[name][figure] / runs.bare[figure])).toFixed(2));
    rows.push({ wire, figure, bare: `${floor.toFixed(1)} ${unit}`, mmsp: ratio("mmsp"), ai: ratio("ai") });
  }
}
server.stdin.end();
console.table(rows);
console.log(`gzipped bundle: mmsp ${kilobytes("mmsp")} kB, ai ${kilobytes("ai")} kB`);
