import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, eventually, many, type Workload } from "../harness/bench.ts";
import { now, script } from "../harness/script.ts";
import type { Side } from "../harness/side.ts";
import { compare } from "../report/figure.ts";

/** Kills workerd under replies of different lengths, and makes no request until each is noticed. */
async function killOnce(bench: Bench, side: Side) {
  const sessions = await many(bench.size(10, 2), () => side.create());
  const watched = [];
  for (const session of sessions) {
    const viewer = await side.join(session);
    viewer.send(script({ tokens: 5_000, perSecond: 50 }));
    await viewer.until(() => viewer.tokens > 6);
    watched.push({ session, viewer });
  }
  await sleep(Math.random() * bench.size(2_000, 200));
  await side.runtime.kill();
  const restartedAt = now();

  const noticeOf = (session: string) =>
    side.runtime.logs.find(({ line }) => line.includes(session) && line.includes('"crashed"'));
  // The peer takes half a minute, which a smoke test cuts short by opening the session.
  if (bench.smoke && side.name === "peer") await Promise.all(sessions.map(side.open, side));
  await eventually(() => sessions.every(noticeOf));
  // The peer stores what it has recovered after it reports the crash.
  await sleep(1_000);

  const outcomes = watched.map(async ({ session, viewer }) => {
    const later = await side.open(session);
    later.close();
    viewer.expect(viewer.tokens);
    later.expect(later.tokens);
    const noticeMs = Math.max(0, (noticeOf(session)?.at ?? Number.NaN) - restartedAt);
    return { lost: Math.max(0, viewer.tokens - later.tokens), noticeMs };
  });
  return Promise.all(outcomes);
}

export const kill: Workload = async (bench) => {
  const rounds = await bench.interleave(await bench.both({ worker: "metered" }), 1, (side: Side) =>
    killOnce(bench, side),
  );
  return [
    {
      table: "peer",
      label: "Seen tokens lost to SIGKILL, per session",
      unit: "",
      ...compare(rounds, (round) => round.map(({ lost }) => lost)),
      atMost: 0,
    },
    {
      table: "peer",
      label: "Restart to noticing the crash, with no client",
      unit: "s",
      ...compare(rounds, (round) => round.map(({ noticeMs }) => noticeMs / 1000)),
    },
  ];
};
