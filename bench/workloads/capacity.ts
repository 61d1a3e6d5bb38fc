import { type Bench, history, many, timed, type Workload } from "../harness/bench.ts";
import type { Inspector } from "../harness/inspector.ts";
import { script, TOKEN_CHARS, textOf } from "../harness/script.ts";
import { count, type Figure } from "../report/figure.ts";
import type { Stet } from "../stet/side.ts";
import { broadcastMs } from "./streaming.ts";

const MB = 1024 * 1024;

export function heapFigure(label: string, bytes: number): Figure {
  return {
    table: "capacity",
    label: `Heap, ${label}`,
    unit: "MB",
    samples: [bytes / MB],
    atMost: 128,
  };
}

/** Holds that many sessions in mid-reply, each with a viewer, and gives the heap at that moment. */
async function heapOfLive(bench: Bench, sessions: number, messages: number) {
  const stet = await bench.stet({ inspect: true });
  const inspector = await stet.runtime.inspector();
  const idle = await inspector.liveBytes();
  const tokens = bench.size(200, 10);
  const live = await many(sessions, async () => {
    const viewer = await stet.join(await stet.create(history(messages)));
    const reply = script({ tokens: tokens + 1, pauses: [tokens] });
    const turn = viewer.turn(reply);
    await viewer.until(() => viewer.tokens === tokens);
    return { reply, turn };
  });
  const bytes = await inspector.liveBytes();
  await Promise.all(live.flatMap(({ reply, turn }) => [bench.model.release(reply), turn]));
  return { bytes, each: (bytes - idle) / sessions };
}

export const liveSessions: Workload = async (bench) => {
  const sessions = bench.size(200, 5);
  const short = await heapOfLive(bench, sessions, 20);
  const long = await heapOfLive(bench, bench.size(20, 1), 900);
  return [
    heapFigure(`${sessions} sessions of 20 messages, all in mid-reply`, short.bytes),
    {
      table: "capacity",
      label: "Heap for each session of 900 messages in mid-reply",
      unit: "MB",
      samples: [long.each / MB],
    },
  ];
};

/** The reader stalls after every 10 MB while the heap is measured, so a lack of back-pressure shows. */
async function exportPeak(stet: Stet, inspector: Inspector, session: string, bytes: number) {
  const { body } = await stet.fetch(`/sessions/${session}/export`);
  let [read, measuredAt, peak] = [0, -Infinity, 0];
  for await (const chunk of body ?? []) {
    read += chunk.length;
    if (read - measuredAt < 10 * MB) continue;
    measuredAt = read;
    peak = Math.max(peak, await inspector.liveBytes());
  }
  if (read < bytes) throw new Error(`The export has ${read} bytes, of ${bytes} stored.`);
  return peak;
}

export const largeSession: Workload = async (bench) => {
  const megabytes = bench.size(200, 12);
  const stet = await bench.stet();
  const session = await stet.create();
  const text = textOf(Math.ceil(MB / TOKEN_CHARS));
  for (let sent = 0; sent < megabytes; sent++)
    await stet.post(`/sessions/${session}/messages`, { text, reply: false });

  await stet.start({ inspect: true });
  const inspector = await stet.runtime.inspector();
  const viewer = await stet.open(session);
  const opened = await inspector.usedBytes();
  const [part] = viewer.view?.messages.at(-1)?.parts ?? [];
  if (part?.type !== "text" || part.text !== text) throw new Error("The view has the wrong text.");
  const exported = await exportPeak(stet, inspector, session, megabytes * MB);
  return [
    heapFigure(`just after opening a ${megabytes} MB session, garbage included`, opened),
    heapFigure("at its highest while exporting that session", exported),
  ];
};

export const crowd: Workload = async (bench) => {
  const size = bench.size(1_000, 20);
  const stet = await bench.stet();
  const socketsMs = await broadcastMs(stet, 2_000, size);

  // Every reply waits at its first token until all have begun, so they really run at once.
  const viewers = await many(size, () => stet.fresh());
  const runs = viewers.map((viewer) => ({ viewer, reply: script({ tokens: 20, pauses: [1] }) }));
  const [, sessionsMs] = await timed(async () => {
    const turns = Promise.all(runs.map(({ viewer, reply }) => viewer.turn(reply)));
    await Promise.all(viewers.map((viewer) => viewer.until(() => viewer.tokens > 0)));
    for (const { reply } of runs) await bench.model.release(reply);
    await turns;
  });
  const row = { table: "capacity", unit: "s" } as const;
  return [
    {
      ...row,
      label: `${count(size)} sockets on one session each get the right 2,000 tokens`,
      samples: [socketsMs / 1000],
    },
    {
      ...row,
      label: `${count(size)} sessions at once each get the right 20 tokens`,
      samples: [sessionsMs / 1000],
    },
  ];
};
