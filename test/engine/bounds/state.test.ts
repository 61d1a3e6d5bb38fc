import { expect, test } from "vitest";
import { KB, MB, openSession } from "./session.ts";

const big = "x".repeat(MB);
const COPIES = "SELECT count(*) AS n FROM state_steps WHERE step = copy";

/** Each turn adds one to the counter, as many times as it is asked. */
const counting = (more = {}) =>
  openSession({
    initialState: { count: 0, big },
    async *reply(turn) {
      for (let n = turn.metadata?.times ?? 1; n > 0; n--) {
        const { letter, set } = turn.metadata ?? {};
        const changes = letter ? { big: letter.repeat(MB) } : set;
        turn.update((state) => ({ ...state, count: state.count + 1, ...changes }));
        await new Promise((resolve) => setTimeout(resolve, 1));
      }
      yield "Counted.";
    },
    ...more,
  });

test.each([
  ["in 60 turns", 60, 1],
  ["in one turn", 1, 60],
])(
  "F5: a counter beside 1 MB of state, changed 60 times %s, costs its own size",
  async (_, turns, times) => {
    const session = await counting();
    const reader = await session.watch();
    reader.bytes = 0;
    for (let n = 0; n < turns; n++) await session.say("Count", { times });
    expect(reader.view.state).toEqual({ count: 60, big });
    expect(reader.bytes).toBeLessThan(200 * KB);
    expect(await session.storedBytes()).toBeLessThan(2 * MB);
  },
);

test("F5: a revert sends edits, a retry of it stores nothing, and a fork shares one copy", async () => {
  const session = await counting();
  for (let n = 0; n < 8; n++) await session.say("Count");
  const reader = await session.watch();
  reader.bytes = 0;
  const { snapshots } = reader.view;
  for (const count of [3, 8, 0, 5]) {
    const revert = { type: "revert", id: `to-${count}`, snapshotId: snapshots[count].id };
    const answer = await session.command(revert);
    expect([answer.state, reader.view.state]).toEqual(Array(2).fill({ count, big }));
    expect(await session.command(revert)).toEqual(answer);
  }
  expect(reader.bytes).toBeLessThan(50 * KB);
  expect(await session.storedBytes()).toBeLessThan(2 * MB);

  await session.command({ type: "fork", snapshotId: snapshots[8].id, sessionId: "fork" });
  const fork = session.other("fork");
  const { messages, state } = await fork.view();
  expect(state).toEqual({ count: 8, big });
  await fork.command({ type: "edit", messageId: messages[4].id, text: "Again" });
  await (await fork.watch()).until((view) => view.state.count === 3);
  expect(await fork.storedBytes()).toBeLessThan(2 * MB);
});

test("F5, S1: a copy lasts as long as a version needs it, and no longer", async () => {
  const session = await counting({ limits: { snapshotBytes: 4 * MB } });
  await session.say("Count");
  const named = await session.command({ type: "snapshot", name: "Kept" });
  for (const letter of "abcdefgh") await session.say("Count", { letter });
  expect(await session.sql(COPIES)).toEqual([{ n: 3 }]);
  const { state } = await session.command({ type: "revert", snapshotId: named.id });
  expect(state).toEqual({ count: 1, big });
});

test.each([
  ["many", 40 * KB, 201, 1, 3],
  ["heavy", 10 * KB, 9, 4_000, 3],
])(
  "F5: edits that are %s get a new copy, so that a revert stays quick",
  async (_, size, turns, chars, copies) => {
    const session = await counting({ initialState: { count: 0, big: "x".repeat(size) } });
    for (let n = 0; n <= turns; n++)
      await session.say("Count", { set: { note: `${n % 2}`.repeat(chars) } });
    expect(await session.sql(COPIES)).toEqual([{ n: copies }]);
    expect((await session.view()).state.count).toBe(turns + 1);
  },
);

test.each([
  [[], null],
  [["state"], { count: 1, big }],
])("O1, F5: with expose %j, a share gets edits only of what it may see", async (expose, state) => {
  const session = await counting({ expose });
  const { token } = await session.command({ type: "share" });
  const reader = await session.watch({ as: { shareToken: token } });
  await session.say("Count");
  expect(reader.view.state).toEqual(state);
  expect(JSON.stringify(reader.frames).includes("state-edited")).toBe(state !== null);
});
