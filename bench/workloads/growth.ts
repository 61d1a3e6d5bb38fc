import type { Receipt } from "../../src/core/protocol/types.ts";
import { HISTORY_REPLY_TOKENS, history, timed, type Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";
import { compare, count, type Figure } from "../report/figure.ts";
import type { Stet } from "../stet/side.ts";

const STEPS = ["Wake", "Open", "Send to first token", "Revert one turn"] as const;

type Costs = Record<(typeof STEPS)[number], { ms: number; rowsRead: number }>;

/** Wakes an evicted session, opens it again, runs a turn and takes it back. */
async function visit(stet: Stet, session: string): Promise<Costs> {
  const { runtime } = stet;
  const costOf = async (ms: number) => ({ ms, ...(await runtime.reading(session)) });
  await runtime.evict(session);
  await runtime.reading(session);

  const [waker, wakeMs] = await timed(() => stet.open(session));
  const wake = await costOf(wakeMs);
  const [viewer, openMs] = await timed(() => stet.open(session));
  const open = await costOf(openMs);
  viewer.expect(HISTORY_REPLY_TOKENS);

  const snapshotId = viewer.view?.baseSnapshotId;
  const { firstTokenMs } = await viewer.turn(script({ tokens: 3, perSecond: 50 }));
  const send = await costOf(firstTokenMs);
  const [receipt, revertMs] = await timed(() =>
    stet.post<Receipt>(`/sessions/${session}/revert`, { snapshotId }),
  );
  const revert = await costOf(revertMs);
  if (receipt.discardedInputs.length !== 1) throw new Error("The revert did not take one turn.");

  await viewer.turn(script({ tokens: HISTORY_REPLY_TOKENS }));
  for (const socket of [waker, viewer]) socket.close();
  return { Wake: wake, Open: open, "Send to first token": send, "Revert one turn": revert };
}

export const sessionLength: Workload = async (bench) => {
  const [large, small] = [bench.size(20_000, 200), bench.size(2_000, 100)];
  const stet = await bench.stet({ worker: "metered" });
  const sessions = [await stet.create(history(large)), await stet.create(history(small))] as const;
  const samples = await bench.interleave(sessions, 25, (session) => visit(stet, session));
  const row = { table: "growth" } as const;
  return STEPS.flatMap((step): Figure[] => {
    const label = `${step}, ${count(large)} and ${count(small)} messages`;
    const read = compare(samples, (costs) => costs[step].rowsRead);
    return [
      { ...row, label, unit: "ms", ...compare(samples, (costs) => costs[step].ms) },
      { ...row, label: `${step}: rows read`, unit: "", ...read },
    ];
  });
};

/** What one reply costs. It is paced, so that ten times the tokens also take ten times the commits. */
async function replyCost(stet: Stet, tokens: number, toolInput: boolean) {
  const session = await stet.create();
  const viewer = await stet.join(session);
  await stet.runtime.reading(session);
  const before = stet.runtime.cpuMs();
  await viewer.turn(script({ tokens, toolInput, perSecond: 5_000 }));
  const cpuMs = stet.runtime.cpuMs() - before;
  viewer.close();
  return { cpuMs, ...(await stet.runtime.reading(session)) };
}

export const replyLength: Workload = async (bench) => {
  const [large, small] = [bench.size(10_000, 40), bench.size(1_000, 20)];
  const stet = await bench.stet({ worker: "metered" });
  const row = { table: "growth" } as const;
  const figures: Figure[] = [];
  for (const toolInput of [false, true]) {
    // A sample is the mean over as many tokens at either size. The median of single short replies
    // would be one that no full garbage collection fell on.
    const samples = await bench.interleave([large, small], 3, async (tokens) => {
      const mean = { cpuMs: 0, rowsWritten: 0 };
      const replies = large / tokens;
      for (let reply = 0; reply < replies; reply++) {
        const { cpuMs, rowsWritten } = await replyCost(stet, tokens, toolInput);
        mean.cpuMs += cpuMs / replies;
        mean.rowsWritten += rowsWritten / replies;
      }
      return mean;
    });
    const what = toolInput ? "Tool input" : "Text";
    const label = `${what} of ${count(large)} and ${count(small)} tokens: CPU`;
    const written = compare(samples, ({ rowsWritten }) => rowsWritten);
    figures.push(
      { ...row, label, unit: "ms", ...compare(samples, ({ cpuMs }) => cpuMs) },
      { ...row, label: `${what}: rows written`, unit: "", ...written },
    );
  }
  return figures;
};
