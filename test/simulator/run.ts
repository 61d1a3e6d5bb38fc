import "./small-limits.ts";
import { setImmediate } from "node:timers/promises";
import { parseArgs } from "node:util";
import { mustHappen } from "./must-happen.ts";
import { Simulation } from "./simulation.ts";
import type { Counts } from "./world.ts";

const USAGE =
  "Usage: npm run simulate -- [--seeds 1000] [--from 1] [--steps 200] [--seed N] [--bail]";
const MAX_FAILURES = 10;

const text = { type: "string" } as const;
const { values } = parseArgs({
  options: { seeds: text, from: text, steps: text, seed: text, bail: { type: "boolean" } },
});
const traced = values.seed !== undefined;
const from = Number(values.seed ?? values.from ?? 1);
const seeds = traced ? 1 : Number(values.seeds ?? 1_000);
const steps = Number(values.steps ?? 200);
if (![from, seeds - 1, steps].every((value) => Number.isInteger(value) && value >= 0)) {
  console.error(USAGE);
  process.exit(2);
}

// Refusals are errors, and recording where each was thrown takes a tenth of a run.
if (!traced) Error.stackTraceLimit = 0;

const counts: Counts = {};
let simulation: Simulation;
let [ran, failures, checksum] = [0, 0, 0];
process.on("unhandledRejection", (error: Error) =>
  simulation.world.check(false, `A rejection was not handled: ${error.stack}`),
);

const before = process.cpuUsage();
for (; ran < seeds && failures < (values.bail ? 1 : MAX_FAILURES); ran++) {
  const seed = from + ran;
  simulation = new Simulation(seed, counts, traced ? console.log : undefined);
  await simulation.run(steps);
  await setImmediate();
  const { world } = simulation;
  checksum = (checksum + world.checksum) >>> 0;
  if (!world.failure) continue;
  failures++;
  console.log(`Seed ${seed} failed: ${traced ? world.failure : world.failure.slice(0, 600)}`);
  console.log(`  Trace it with: npm run simulate -- --seed ${seed} --steps ${steps}`);
}
const { user, system } = process.cpuUsage(before);

const missing = mustHappen(ran * steps).filter((what) => !counts[what]);
if (!traced) {
  for (const what of Object.keys(counts).sort()) console.log(`${counts[what]}`.padStart(11), what);
}
if (missing.length > 0) console.log(`Never happened: ${missing.join("; ")}`);
console.log(
  `Seeds ${from} to ${from + ran - 1}, ${steps} steps each: ${failures} failed. ` +
    `Checksum ${checksum}. ${((user + system) / 1000 / ran).toFixed(1)} ms of CPU a seed.`,
);
process.exitCode = failures > 0 || missing.length > 0 ? 1 : 0;
