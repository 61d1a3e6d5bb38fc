import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, many, timed, type Workload } from "../harness/bench.ts";
import { now, script } from "../harness/script.ts";
import type { Side } from "../harness/side.ts";
import type { Viewer } from "../harness/viewer.ts";
import { compare, count, type Figure, median } from "../report/figure.ts";
import { lagsOf } from "./lag.ts";

type Audience = [sender: Viewer, ...others: Viewer[]];

/** That many viewers of one new session. */
export async function audienceOf(side: Side, readers: number): Promise<Audience> {
  const session = await side.create();
  return [await side.join(session), ...(await many(readers - 1, () => side.join(session)))];
}

/** One turn, timed from the send until the last viewer has seen the end. */
export async function replyMs(viewers: Audience, tokens: number): Promise<number> {
  const endings = Promise.all(viewers.map((viewer) => viewer.ending()));
  const sentAt = viewers[0].send(script({ tokens }));
  const endedAt = Math.max(...(await endings));
  for (const viewer of viewers) viewer.expect(tokens);
  return endedAt - sentAt;
}

export async function broadcastMs(side: Side, tokens: number, readers: number): Promise<number> {
  const viewers = await audienceOf(side, readers);
  const ms = await replyMs(viewers, tokens);
  for (const viewer of viewers) viewer.close();
  return ms;
}

/** A row for each of Stet's two Workers, beside the same samples of the peer's. */
function rowsOf<Sample>(
  label: string,
  unit: string,
  [minimal, readyMade, peer]: [Sample[], Sample[], Sample[]],
  pick: (sample: Sample) => number,
): Figure[] {
  return [
    { table: "peer", label, unit, charted: true, ...compare([minimal, peer], pick) },
    { table: "readyMade", label, unit, ...compare([readyMade, peer], pick) },
  ];
}

async function throughput(bench: Bench, tokens: number, readers: number, rounds: number) {
  const sides = await bench.all();
  for (const side of sides) await broadcastMs(side, tokens, 1);
  const times = await bench.interleave(sides, rounds, (side) => broadcastMs(side, tokens, readers));
  const viewers = readers === 1 ? "1 viewer" : `${readers} viewers`;
  const label = `Tokens/s, ${count(tokens)}-token burst, ${viewers}`;
  return rowsOf(label, "", times, (ms) => (tokens / ms) * 1000);
}

export const burst: Workload = (bench) => throughput(bench, bench.size(5_000, 200), 1, 15);

export const viewers: Workload = (bench) =>
  throughput(bench, bench.size(2_000, 50), bench.size(100, 5), 3);

export const cpu: Workload = async (bench) => {
  const [sessions, tokens] = [bench.size(50, 3), bench.size(200, 10)];
  const samples = await bench.interleave(await bench.all(), 7, async (side) => {
    const viewers = await many(sessions, () => side.fresh());
    const before = side.runtime.cpuMs();
    const lags = await Promise.all(viewers.map((viewer) => lagsOf(bench, viewer, tokens)));
    return { seconds: (side.runtime.cpuMs() - before) / 1000, lagMs: median(lags.flat()) };
  });
  const label = `workerd CPU, ${sessions} sessions of ${tokens} tokens at 50/s`;
  const lag = compare([samples[0], samples[2]], ({ lagMs }) => lagMs);
  return [
    ...rowsOf(label, "s", samples, ({ seconds }) => seconds),
    { table: "more", label: `Token lag at 50/s, ${sessions} sessions at once`, unit: "ms", ...lag },
  ];
};

export const firstToken: Workload = async (bench) => {
  const noQuota = await bench.readyMade({ vars: { TURNS_PER_MINUTE: "0" } });
  const sides = [noQuota, ...(await bench.all())] as const;
  const [unlimited, ...samples] = await bench.interleave(sides, 45, async (side) => {
    const [viewer, createMs] = await timed(() => side.fresh());
    // Whatever a side still does after its greeting is not held against the send.
    await sleep(20);
    const { firstTokenMs } = await viewer.turn(script({ tokens: 3, perSecond: 50 }));
    viewer.close();
    return { createMs, firstTokenMs };
  });
  const create = compare([samples[0], samples[2]], ({ createMs }) => createMs);
  return [
    ...rowsOf("Send to first token", "ms", samples, ({ firstTokenMs }) => firstTokenMs),
    {
      table: "readyMade",
      label: "Send to first token, with `TURNS_PER_MINUTE=0`",
      unit: "ms",
      ...compare([unlimited, samples[2]], ({ firstTokenMs }) => firstTokenMs),
    },
    { table: "more", label: "Create a session and connect", unit: "ms", ...create },
  ];
};

export const join: Workload = async (bench) => {
  const pauseAt = bench.size(10_000, 200);
  const hold = async (side: Side) => {
    const session = await side.create();
    const sender = await side.join(session);
    const reply = script({ tokens: pauseAt + 10, pauses: [pauseAt] });
    sender.send(reply);
    await sender.until(() => sender.tokens === pauseAt);
    return { side, session, reply, viewers: [sender] };
  };
  const [stet, peer] = await bench.both();
  const held = [await hold(stet), await hold(peer)] as const;
  const samples = await bench.interleave(held, 9, async ({ side, session, viewers }) => {
    const startedAt = now();
    const viewer = await side.join(session);
    const ms = (await viewer.until(() => viewer.tokens === pauseAt)) - startedAt;
    viewers.push(viewer);
    return { ms, frames: viewer.arrivals.length, bytes: viewer.bytes };
  });
  for (const { reply, viewers } of held) {
    await Promise.all([...viewers.map((viewer) => viewer.ending()), bench.model.release(reply)]);
    for (const viewer of viewers) viewer.expect(reply.tokens);
  }
  const label = `Join at token ${count(pauseAt)}`;
  const time = compare(samples, ({ ms }) => ms);
  const frames = { ...compare(samples, ({ frames }) => frames), atMost: 1 };
  const size = compare(samples, ({ bytes }) => bytes / 1024);
  return [
    { table: "peer", label, unit: "ms", ...time, charted: true },
    { table: "peer", label: `${label}: frames with text`, unit: "", ...frames },
    { table: "more", label: `${label}: download`, unit: "KB", ...size },
  ];
};
