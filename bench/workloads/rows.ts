import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, eventually, history, type Workload } from "../harness/bench.ts";
import type { Reading } from "../harness/meter.ts";
import { now, type Script, script } from "../harness/script.ts";
import type { Side } from "../harness/side.ts";
import { compare, count, type Figure } from "../report/figure.ts";
import type { Stet } from "../stet/side.ts";

/** Cloudflare's list prices, in dollars for a million. An object is billed for 128 MB. */
const PRICE = { rowsWritten: 1, requests: 0.15, seconds: 12.5 * 0.128 };
/** Twenty incoming socket messages are billed as one request. */
const REQUESTS_PER_MESSAGE = 1 / 20;
/** Long enough for whatever a side tidies up after a turn. */
const SETTLE_MS = 500;

interface Bill extends Reading {
  seconds: number;
  /** Rows written to create the session and run a first, short turn. */
  setUpRows: number;
}

/** What a session's second turn is billed, so that creating tables is not part of it. */
async function billOf(bench: Bench, side: Side, reply: Script, watched: boolean): Promise<Bill> {
  const session = await side.create();
  const viewer = await side.join(session);
  await viewer.turn(script({ tokens: 1 }));
  await sleep(SETTLE_MS);
  const setUp = await side.runtime.reading(session);

  const startedAt = now();
  if (watched) await viewer.turn(reply);
  else {
    viewer.send(reply);
    await eventually(() => bench.model.call(reply));
    viewer.close();
    await eventually(async () => (await bench.model.call(reply))?.endedAt);
  }
  const seconds = (now() - startedAt) / 1000;
  await sleep(SETTLE_MS);
  const reading = await side.runtime.reading(session);
  const later = await side.open(session);
  await later.until(() => later.tokens >= reply.tokens);
  later.expect(reply.tokens);
  later.close();
  viewer.close();
  return { ...reading, seconds, setUpRows: setUp.rowsWritten };
}

/** The reply is paused after its first token and before its last, so only deltas lie between. */
async function rowsPerCommit(bench: Bench, stet: Stet): Promise<number> {
  const session = await stet.create();
  const viewer = await stet.join(session);
  const last = bench.size(200, 30);
  const reply = script({ tokens: last + 1, pauses: [1, last], perSecond: 50 });
  const readAt = async (tokens: number) => {
    await viewer.until(() => viewer.tokens === tokens);
    const reading = { commits: viewer.commits, ...(await stet.runtime.reading(session)) };
    await bench.model.release(reply);
    return reading;
  };
  const turn = viewer.turn(reply);
  const [before, after] = [await readAt(1), await readAt(last)];
  await turn;
  viewer.close();
  return (after.rowsWritten - (after.writers.setAlarm ?? 0)) / (after.commits - before.commits);
}

export const rows: Workload = async (bench) => {
  const tokens = bench.size(1_000, 40);
  const sides = await bench.both({ worker: "metered" });
  // Rows depend on the pace of the reply and not on the machine, so sessions run side by side.
  const bills = async (perSecond: number, watched: boolean): Promise<[Bill[], Bill[]]> => {
    const run = (side: Side) =>
      Promise.all(
        Array.from({ length: bench.size(3, 1) }, () =>
          billOf(bench, side, script({ tokens, perSecond }), watched),
        ),
      );
    return Promise.all([run(sides[0]), run(sides[1])]);
  };
  const at100 = await bills(100, true);
  const at200 = await bills(200, true);
  const [unwatched, at50] = await Promise.all([bills(100, false), bills(50, true)]);

  const written = (pace: string, samples: [Bill[], Bill[]], table: Figure["table"]): Figure => ({
    table,
    label: `Rows written, ${count(tokens)} tokens at ${pace}`,
    unit: "",
    ...compare(samples, ({ rowsWritten }) => rowsWritten),
    charted: true,
  });
  return [
    written("100/s", at100, "peer"),
    written("200/s", at200, "peer"),
    written("100/s, nobody watching", unwatched, "peer"),
    written("50/s", at50, "more"),
    {
      table: "more",
      label: "Rows written by a new session and its first, one-token turn",
      unit: "",
      ...compare(at100, ({ setUpRows }) => setUpRows),
    },
    {
      table: "capacity",
      label: "Rows written by a commit of deltas",
      unit: "",
      samples: [await rowsPerCommit(bench, sides[0])],
      atMost: 1,
    },
    ...prices(at100),
  ];
};

/** An ordinary turn: a short reply, in a session that is awake and has a history. */
export const turnRows: Workload = async (bench) => {
  const sides = await bench.both({ worker: "metered" });
  const readingOf = async (side: Side, messages: number): Promise<Reading> => {
    const session = await side.create(history(messages));
    const viewer = await side.open(session);
    const turn = async (): Promise<Reading> => {
      await viewer.turn(script({ tokens: 3 }));
      await sleep(SETTLE_MS);
      return side.runtime.reading(session);
    };
    await turn();
    const reading = await turn();
    viewer.close();
    return reading;
  };
  const figures: Figure[] = [];
  for (const messages of [20, bench.size(2_000, 100)]) {
    const samples = await bench.interleave(sides, 3, (side) => readingOf(side, messages));
    const row = { table: "more", unit: "" } as const;
    const turn = `a send and its 3-token reply, after ${count(messages)} messages`;
    figures.push(
      { ...row, label: `Rows written by ${turn}`, ...compare(samples, (use) => use.rowsWritten) },
      { ...row, label: `Rows read by ${turn}`, ...compare(samples, (use) => use.rowsRead) },
    );
  }
  return figures;
};

function prices(bills: [Bill[], Bill[]]): Figure[] {
  const items: Record<string, (bill: Bill) => number> = {
    "Rows written": ({ rowsWritten }) => rowsWritten * PRICE.rowsWritten,
    Duration: ({ seconds }) => seconds * PRICE.seconds,
    "Requests: the send and the alarms": ({ alarmsRun }) =>
      (alarmsRun + REQUESTS_PER_MESSAGE) * PRICE.requests,
  };
  const total = (bill: Bill) => Object.values(items).reduce((sum, item) => sum + item(bill), 0);
  return Object.entries({ ...items, Total: total }).map(([label, item]) => ({
    table: "price",
    label,
    unit: "$",
    ...compare(bills, item),
  }));
}
