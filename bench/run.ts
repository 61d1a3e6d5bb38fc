import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Bench, timed, type Workload } from "./harness/bench.ts";
import { installPeer } from "./harness/bundle.ts";
import { startModel } from "./harness/model.ts";
import { type Figure, isSound } from "./report/figure.ts";
import { publish, unplacedTables } from "./report/page.ts";
import { tablesOf } from "./report/tables.ts";
import { archive } from "./workloads/archive.ts";
import { crowd, largeSession, liveSessions } from "./workloads/capacity.ts";
import { children, waitingParents } from "./workloads/children.ts";
import { fullPrompts } from "./workloads/full-prompts.ts";
import { replyLength, sessionLength } from "./workloads/growth.ts";
import { longSession } from "./workloads/history.ts";
import { interfaces } from "./workloads/interfaces.ts";
import { kill } from "./workloads/kill.ts";
import { interval, lag } from "./workloads/lag.ts";
import { memory } from "./workloads/memory.ts";
import { photos } from "./workloads/photos.ts";
import { profile } from "./workloads/profile.ts";
import { rows, turnRows } from "./workloads/rows.ts";
import { workerSize } from "./workloads/size.ts";
import { lateStep, longTurn, shortTurn } from "./workloads/steps.ts";
import { burst, cpu, firstToken, join, viewers } from "./workloads/streaming.ts";
import { teamList } from "./workloads/team.ts";

/**
 * The stages run in order. A workload that is timed has a stage to itself. Those that share one
 * count rows or bytes, or wait for an alarm, and run at once.
 */
const STAGES: Record<string, Workload>[] = [
  { burst },
  { viewers },
  { "steps-40": shortTurn },
  { "steps-300": longTurn },
  { "step-900": lateStep },
  { profile },
  { cpu },
  { lag },
  { "first-token": firstToken },
  { join },
  { "long-session": longSession },
  { rows, "turn-rows": turnRows, kill, sleep: waitingParents },
  { size: workerSize, memory },
  { interval },
  { "full-prompts": fullPrompts },
  { "session-length": sessionLength },
  { "reply-length": replyLength },
  { "live-sessions": liveSessions, "large-session": largeSession },
  { photos },
  { crowd },
  { team: teamList },
  { children },
  { interfaces },
  { archive },
];
const NAMES = STAGES.flatMap(Object.keys);

const USAGE = `Usage: npm run bench -- [--smoke | --publish | --profile] [--json <file>] [--from <file>] [workload...]
Workloads: ${NAMES.join(", ")}`;

function readArguments() {
  const [flag, file] = [{ type: "boolean" }, { type: "string" }] as const;
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { smoke: flag, publish: flag, profile: flag, json: file, from: file },
    });
    const unknown = positionals.find((name) => !NAMES.includes(name));
    if (unknown) throw new Error(`There is no workload named ${unknown}.`);
    const saved: Record<string, Figure[]> = values.from
      ? JSON.parse(readFileSync(values.from, "utf8"))
      : {};
    const names = positionals.length > 0 ? positionals : NAMES.filter((name) => !saved[name]);
    if (values.publish && (values.smoke || values.profile))
      throw new Error("A run with --smoke or --profile cannot be published.");
    return { ...values, names, results: saved };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return process.exit(2);
  }
}

const { names, json, results, ...mode } = readArguments();
installPeer();
const model = await startModel();
const failures: string[] = [];

async function run([name, workload]: [string, Workload]): Promise<void> {
  if (!names.includes(name)) return;
  const bench = new Bench(model, mode);
  try {
    const [measured, ms] = await timed(() => workload(bench));
    results[name] = measured;
    if (json) writeFileSync(json, JSON.stringify(results));
    console.error(`${name}: done in ${Math.round(ms / 1000)} s`);
  } catch (error) {
    failures.push(name);
    console.error(`${name}: failed.`, error);
  } finally {
    await bench.stop();
  }
}

for (const stage of STAGES) await Promise.all(Object.entries(stage).map(run));
console.error(`All done in ${Math.round(process.uptime())} s`);
model.stop();

const figures = NAMES.flatMap((name) => results[name] ?? []);
// At a smoke test's sizes, only the figures that have a bound mean anything.
const shown = figures.filter((one) => !mode.smoke || (one.atMost ?? one.atLeast) !== undefined);
console.log([...tablesOf(shown).values()].join("\n\n"));
const isWhole = NAMES.every((name) => results[name]);
if (mode.publish && figures.length > 0) publish(figures, isWhole);

failures.push(...figures.filter((figure) => !isSound(figure)).map(({ label }) => label));
failures.push(...unplacedTables(figures).map((name) => `the page has no marker for ${name}`));
if (failures.length > 0) {
  console.error(`Failed: ${failures.join("; ")}`);
  process.exitCode = 1;
}
