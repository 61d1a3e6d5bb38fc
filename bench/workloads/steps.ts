import { type Bench, eventually, type Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";
import type { Side } from "../harness/side.ts";
import { compare, type Figure } from "../report/figure.ts";
import { placesOf } from "../report/profile.ts";

/** Each step says this much, and calls one tool. */
const STEP_TOKENS = 60;

/** The prompt has filled this budget long before the 100th step, so it is no larger at the 900th. */
const CONTEXT_TOKENS = 8_000;

async function turnCpuMs(side: Side, steps: number): Promise<number> {
  const viewer = await side.fresh();
  const before = side.runtime.cpuMs();
  await viewer.turn(script({ tokens: STEP_TOKENS, steps }));
  const ms = side.runtime.cpuMs() - before;
  viewer.close();
  return ms;
}

async function turnCpu(bench: Bench, steps: number, rounds: number): Promise<Figure[]> {
  const sides = await bench.both({ worker: "agent" });
  for (const side of sides) await turnCpuMs(side, bench.size(40, 2));
  const samples = await bench.interleave(sides, rounds, (side) => turnCpuMs(side, steps));
  const label = `workerd CPU, a turn of ${steps} steps`;
  return [{ table: "peer", label, unit: "ms", charted: true, ...compare(samples, (ms) => ms) }];
}

export const shortTurn: Workload = (bench) => turnCpu(bench, bench.size(40, 3), 9);

export const longTurn: Workload = (bench) => turnCpu(bench, bench.size(300, 5), 2);

/**
 * What a step costs late in a turn and early in it. workerd's CPU is measured over the steps before
 * each of the two. Stet's share of it is sampled over the steps after, because the profiler costs CPU too.
 */
export const lateStep: Workload = async (bench) => {
  const [early, late, span] = [bench.size(100, 3), bench.size(900, 8), bench.size(40, 2)];
  const vars = { OPTIONS: JSON.stringify({ contextTokens: CONTEXT_TOKENS }) };
  const stet = await bench.stet({ worker: "agent", inspect: true, vars });
  const inspector = await stet.runtime.inspector();
  await turnCpuMs(stet, early);

  const stops = [early, late].flatMap((step) => [step - span, step, step + span]);
  const pauses = stops.map((step) => step * STEP_TOKENS);
  const reply = script({ tokens: STEP_TOKENS, steps: late + span + 1, pauses });
  const viewer = await stet.fresh();
  const runTo = async (step: number): Promise<void> => {
    if (step > early - span) await bench.model.release(reply);
    await viewer.until(() => viewer.tokens === step * STEP_TOKENS);
    await eventually(async () => (await bench.model.call(reply))?.steps === step + 1);
  };
  const costAt = async (step: number) => {
    await runTo(step - span);
    const before = stet.runtime.cpuMs();
    await runTo(step);
    const cpuMs = (stet.runtime.cpuMs() - before) / span;
    const promptKb = ((await bench.model.call(reply))?.promptBytes ?? Number.NaN) / 1024;
    await inspector.startProfile();
    await runTo(step + span);
    const places = placesOf(await inspector.stopProfile(), stet.script);
    const busy = places.filter(({ place }) => !place.endsWith("(idle)"));
    const ownMs = (cpuMs * busy.filter(({ owner }) => owner === "stet").length) / busy.length;
    return { cpuMs, promptKb, ownMs };
  };
  const measure = async () => {
    const [first, last] = [await costAt(early), await costAt(late)];
    await bench.model.release(reply);
    return [[last], [first]] as [(typeof first)[], (typeof first)[]];
  };
  const [samples] = await Promise.all([measure(), viewer.turn(reply)]);
  viewer.close();

  const row = (what: string, unit: string, key: keyof (typeof samples)[0][0]): Figure => ({
    table: "growth",
    label: `Step ${late} and step ${early} of a turn: ${what}`,
    unit,
    ...compare(samples, (cost) => cost[key]),
  });
  return [
    row("CPU in Stet's own code", "ms", "ownMs"),
    row("workerd CPU, the AI SDK included", "ms", "cpuMs"),
    row("the prompt", "KB", "promptKb"),
  ];
};
