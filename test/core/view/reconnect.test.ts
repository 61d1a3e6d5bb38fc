import * as fc from "fast-check";
import { expect, test } from "vitest";
import { reduce } from "../../../src/core/fold/reduce.ts";
import { StetError } from "../../../src/core/protocol/errors.ts";
import type { View } from "../../../src/core/protocol/types.ts";
import type { Json } from "../../support/caller.ts";
import { bareSession, caller } from "../bare-session.ts";
import { anyChunks } from "../chunks.ts";

const RUNS = { seed: 1, numRuns: 60 };

/** Each makes a command or a report from the view. `n` chooses among whatever it could name. */
const MOVES: Record<string, (view: View, n: number) => Json> = {
  send: (_, n) => ({ text: "Hello", whenBusy: nth(["queue", "interrupt"], n), reply: n > 2 }),
  stop: ({ queue }, n) => ({ turnId: nth([undefined, ...queue], n)?.turnId }),
  approve: ({ approvals }, n) => ({
    approvalId: approvals.at(-1)?.id ?? "",
    approved: n % 2 === 0,
  }),
  revert: ({ snapshots }, n) => ({ snapshotId: nth(snapshots, n).id }),
  edit: ({ messages }, n) => ({ messageId: nth(messages, n)?.id ?? "", text: "No, this" }),
  regenerate: ({ messages }, n) => ({ messageId: nth(messages, n)?.id ?? "" }),
  snapshot: () => ({}),
  continue: () => ({}),
  keep: () => ({}),
};

const n = fc.nat(20);
const moves = fc.array(
  fc.oneof(
    { weight: 3, arbitrary: fc.record({ type: fc.constant("send"), n }) },
    { weight: 4, arbitrary: fc.record({ type: fc.constantFrom(...Object.keys(MOVES)), n }) },
    { weight: 6, arbitrary: fc.record({ type: fc.constant("append"), chunks: anyChunks, n }) },
    { weight: 2, arbitrary: fc.record({ type: fc.constantFrom("finish", "crash") }) },
  ),
  { minLength: 5, maxLength: 22 },
);

function nth<T>(items: T[], index: number): T {
  return items[index % items.length];
}

/** Plays moves through the real commit path, and reloads the view from storage after each commit. */
function play(list: Json[], { fromEveryCursor = false } = {}) {
  const { path, give, report, crash, reload, release } = bareSession({
    limits: { snapshotBytes: 2 },
  });
  const views = [reload()];
  for (const { type, n, chunks } of list) {
    try {
      if (type === "crash") crash();
      else if (type in MOVES) give({ type, ...MOVES[type](views.at(-1) as View, n) });
      else report({ type, chunks, state: n % 3 === 0 ? n : undefined });
    } catch (error) {
      if (!(error instanceof StetError)) throw error;
    }
    if (path.session.seq > views.length) views.push(reload());
  }
  const missedBy = ({ log, seq }: View) =>
    path.readers
      .catchUp(path.session, caller, `${log}:${seq}`)
      .map((frame) => JSON.parse(frame))
      .filter(({ type }) => type === "commit");
  const missed = (fromEveryCursor ? views : views.slice(0, 1)).map(missedBy);
  release();
  return { views, missed, commits: missed[0], last: views.at(-1) as View };
}

function replay(view: View, commits: Json[]): View {
  return commits.reduce(reduce, view);
}

test("L2: each commit turns one reloaded view into the next", async () => {
  const seen = new Set<string>();
  await fc.assert(
    fc.property(moves, (list) => {
      const { views, commits } = play(list);
      for (const [index, commit] of commits.entries()) {
        expect(reduce(views[index], commit)).toEqual(views[index + 1]);
        for (const { type } of commit.events) seen.add(type);
      }
    }),
    { ...RUNS, numRuns: 250 },
  );
  const rare = ["approval-requested", "effect", "pruned", "recovered", "reverted", "dequeued"];
  expect([...seen]).toEqual(expect.arrayContaining(rare));
});

test("L2: reconnecting at any cursor gives the same view as never leaving", async () => {
  await fc.assert(
    fc.property(moves, (list) => {
      const { views, missed, last } = play(list, { fromEveryCursor: true });
      for (const [index, view] of views.entries())
        expect(replay(view, missed[index])).toEqual(last);
    }),
    RUNS,
  );
});

test("L2: a catch-up that overlaps, or comes twice, changes nothing", async () => {
  await fc.assert(
    fc.property(moves, n, (list, cut) => {
      const { views, commits, last } = play(list);
      const caughtUp = replay(views[0], [...commits.slice(0, cut), ...commits]);
      expect(caughtUp).toEqual(last);
      expect(replay(caughtUp, commits)).toBe(caughtUp);
    }),
    RUNS,
  );
});

test("L2, L7: a gap or an unknown event asks for a view, and leaves the old one as it was", async () => {
  await fc.assert(
    fc.property(moves, n, (list, index) => {
      const { views, commits } = play(list);
      fc.pre(commits.length > 0);
      const commit = nth(commits, index);
      const view = views[commit.seq - 2];
      const copy = structuredClone(view);
      expect(reduce(view, { ...commit, seq: commit.seq + 1 })).toBeNull();
      expect(reduce(view, { ...commit, events: [...commit.events, { type: "new" }] })).toBeNull();
      expect(view).toEqual(copy);
    }),
    RUNS,
  );
});

test("output that closes an approval closes its card", () => {
  const call = { toolCallId: "c", toolName: "pay", input: {} };
  const asked = [
    { type: "tool-input-available", ...call },
    { type: "tool-approval-request", toolCallId: "c", approvalId: "a" },
  ];
  const { views, commits } = play([
    { type: "send", n: 4 },
    { type: "append", n: 1, chunks: asked },
    { type: "append", n: 1, chunks: [{ type: "tool-output-denied", toolCallId: "c" }] },
  ]);
  expect(replay(views[0], commits.slice(0, 2)).approvals).toMatchObject([{ canDecide: true }]);
  expect(replay(views[0], commits).approvals).toMatchObject([{ canDecide: false }]);
});
