import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, eventually, type Workload } from "../harness/bench.ts";
import { childScript, type Script, script, TOKEN_CHARS, textOf } from "../harness/script.ts";
import { count, type Figure, median } from "../report/figure.ts";
import type { Stet, StetViewer } from "../stet/side.ts";

/** Long enough for whatever a tree tidies up after a turn. */
const SETTLE_MS = 300;
/** workerd evicts an object that has been idle for ten seconds. */
const ASLEEP_MS = 15_000;
const CHILD_TOKENS = 10;

const table = "children";

/** Two steps, with the calls of `work` between them. */
function parentScript(fields: Pick<Script, "calls" | "child" | "job">): Script {
  return script({ tokens: 1, steps: 2, calls: 1, ...fields });
}

/** The sessions of the newest reply's children. It throws unless each gave its whole answer. */
function childrenOf({ view }: StetViewer, { calls, child }: Script): string[] {
  if (!child) return [];
  const answers = (view?.messages.at(-1)?.parts ?? [])
    .flatMap((part) => ("output" in part ? [part.output as Record<string, string>] : []))
    .filter(({ text }) => text?.trim() === textOf(child.tokens).trim());
  if (answers.length !== calls) throw new Error(`${answers.length} of ${calls} children answered.`);
  return answers.map(({ sessionId = "" }) => sessionId);
}

/** A session that has had a turn, so that creating its tables is not counted. */
async function usedSession(stet: Stet): Promise<[session: string, StetViewer]> {
  const session = await stet.create();
  const viewer = await stet.join(session);
  await viewer.turn(script({ tokens: 1 }));
  await sleep(SETTLE_MS);
  await stet.runtime.reading(session);
  return [session, viewer];
}

async function costOf(stet: Stet, reply: Script) {
  const { runtime } = stet;
  const [session, viewer] = await usedSession(stet);
  const before = runtime.cpuMs();
  const { endMs } = await viewer.turn(reply);
  await sleep(SETTLE_MS);
  const cpuMs = runtime.cpuMs() - before;
  viewer.close();
  let ownRows = 0;
  for (const child of childrenOf(viewer, reply))
    ownRows += (await runtime.reading(child)).rowsWritten;
  return { endMs, cpuMs, ownRows, parentRows: (await runtime.reading(session)).rowsWritten };
}

/** What each child adds to a turn whose calls would otherwise return at once. */
async function addedBy(bench: Bench, stet: Stet, calls: number, rounds: number): Promise<Figure[]> {
  const [delegated, plain] = await bench.interleave(
    [{ tokens: CHILD_TOKENS }, undefined],
    rounds,
    (child) => costOf(stet, parentScript({ calls, child })),
  );
  const row = (what: string, unit: string, key: keyof (typeof plain)[0]): Figure => {
    const base = median(plain.map((cost) => cost[key]));
    return {
      table,
      label: `${calls === 1 ? "One child" : `Each of ${calls} children`} adds: ${what}`,
      unit,
      samples: delegated.map((cost) => (cost[key] - base) / calls),
    };
  };
  return [
    row("time to the turn's end", "ms", "endMs"),
    row("workerd CPU", "ms", "cpuMs"),
    row("rows written by the parent", "", "parentRows"),
    { ...row("rows written by the child, its tables included", "", "ownRows"), atLeast: 1 },
  ];
}

/** The children are paused after their first token and before their last, so only streaming lies between. */
async function bytesWhileStreaming(bench: Bench, stet: Stet, calls: number): Promise<Figure[]> {
  const tokens = bench.size(250, 10);
  const child = { tokens, perSecond: 50, pauses: [1, tokens - 1] };
  const reply = parentScript({ calls, child });
  const scripts = Array.from({ length: calls }, (_, call) => childScript(reply, call));
  const viewer = await stet.fresh();
  const bytesAt = async (sent: number): Promise<number> => {
    for (const one of scripts)
      await eventually(async () => (await bench.model.call(one))?.sentAt.length === sent);
    await sleep(SETTLE_MS);
    const { bytes } = viewer;
    for (const one of scripts) await bench.model.release(one);
    return bytes;
  };
  const measure = async () => {
    const start = await bytesAt(1);
    return (await bytesAt(tokens - 1)) - start;
  };
  const [streaming] = await Promise.all([measure(), viewer.turn(reply)]);
  childrenOf(viewer, reply);
  viewer.close();

  const textKb = (calls * tokens * TOKEN_CHARS) / 1024;
  const all = `${calls} children stream ${count(tokens)} tokens each, ${Math.round(textKb)} KB in all`;
  const row = { table, unit: "KB" } as const;
  return [
    { ...row, label: `A viewer of the root gets, while ${all}`, samples: [streaming / 1024] },
    {
      ...row,
      label: "It gets in that whole turn, their answers included",
      samples: [viewer.bytes / 1024],
    },
  ];
}

export const children: Workload = async (bench) => {
  const crowd = bench.size(16, 2);
  const stet = await bench.stet({ worker: "tree" });
  if (!bench.smoke) await costOf(stet, parentScript({ calls: crowd, child: { tokens: 10 } }));
  return [
    ...(await addedBy(bench, stet, 1, 5)),
    ...(await addedBy(bench, stet, crowd, 3)),
    ...(await bytesWhileStreaming(bench, stet, crowd)),
  ];
};

/** What a parent uses while it waits, with a socket open. */
async function whileWaiting(bench: Bench, stet: Stet, what: "a child" | "a job") {
  const { runtime } = stet;
  const isJob = what === "a job";
  const reply = parentScript(isJob ? { job: true } : { child: { tokens: 2, pauses: [1] } });
  const child = childScript(reply, 0);
  const waitMs = bench.size(ASLEEP_MS, 300);
  const [session, viewer] = await usedSession(stet);
  const measure = async () => {
    await viewer.until(() => viewer.view?.waits.length === 1);
    if (!isJob) await eventually(() => bench.model.call(child));
    // A child reports its progress at most once a second, so its last report may come that late.
    await sleep(bench.size(1_000, 0) + SETTLE_MS);
    await runtime.reading(session);
    await sleep(waitMs);
    const use = await runtime.reading(session);
    const waitId = viewer.view?.waits[0]?.id;
    if (isJob) await stet.post(`/sessions/${session}/waits/${waitId}`, { output: "Done." });
    else await bench.model.release(child);
    return use;
  };
  const [use] = await Promise.all([measure(), viewer.turn(reply)]);
  const { wakes } = await runtime.reading(session);
  viewer.close();

  const row = (quantity: string, value: number): Figure => ({
    table,
    label: `A parent waits ${waitMs / 1000} s for ${what}: ${quantity}`,
    unit: "",
    samples: [value],
  });
  // A smoke test does not wait long enough to tell.
  const [none, some] = bench.smoke ? [] : [{ atMost: 0 }, { atLeast: 1 }];
  return [
    { ...row("rows written and read", use.rowsWritten + use.rowsRead), ...none },
    { ...row("alarms", use.alarmsRun), ...none },
    { ...row("times that workerd evicted it", wakes), ...some },
  ];
}

export const waitingParents: Workload = async (bench) => {
  const stet = await bench.stet({ worker: "tree" });
  const waits = (["a child", "a job"] as const).map((what) => whileWaiting(bench, stet, what));
  return (await Promise.all(waits)).flat();
};
