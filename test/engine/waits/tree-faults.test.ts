import { expect, test } from "vitest";
import { FlakyTree } from "./flaky-tree.ts";

const SEEDS = Array.from(
  { length: Number(process.env.STET_TEST_SEEDS ?? 12) },
  (_, seed) => seed + 1,
);
const DAY_MS = 86_400_000;

const effectsOf = async (tree) => (await tree.query("root", { type: "effects" })).effects;
const childrenOf = (tree) => [...tree.objects.keys()].filter((id) => id !== "root");

/** Starts the tree, and lets it work for a while, with a kill of some object now and then. */
async function working(seed, { hasBackground }) {
  const tree = Object.assign(new FlakyTree(seed), { hasBackground });
  const { baseSnapshotId } = await tree.command({ type: "create" });
  await tree.command({ type: "send", text: "t" });
  for (let left = tree.random.between(0, 25); left > 0; left--) await disturb(tree);
  return { tree, baseSnapshotId };
}

async function disturb(tree) {
  await tree.run(tree.random.between(0, 600));
  if (tree.random.chance(0.1)) tree.random.pick([...tree.objects.values()]).crash();
}

async function heal(tree) {
  for (let left = 10; left > 0; left--) await disturb(tree);
  tree.isHealed = true;
  await tree.run(DAY_MS);
  expect(tree.clock.nextInMs, "Every object sleeps, with no alarm.").toBe(Infinity);
  expect(tree.faults).toEqual([]);
  expect(tree.started, "No effect runs twice.").toEqual([...new Set(tree.started)]);
}

async function expectRest(tree) {
  for (const id of ["root", ...childrenOf(tree)]) {
    const view = await tree.query(id, { type: "view" }).catch(({ code }) => code);
    if (view !== "not_found") expect(view, id).toMatchObject({ status: "idle", waits: [] });
  }
  const statuses = new Map((await effectsOf(tree)).map(({ id, status }) => [id, status]));
  expect([...statuses.values()]).not.toContain("running");
  for (const key of tree.started) expect(statuses.get(key), key).toMatch(/done|unknown/);
}

test.for(["stop", "revert", "delete"])(
  "G3, G7: once a %s is answered, no effect starts, and no child is left at work",
  async (type) => {
    let interrupted = 0;
    for (const seed of SEEDS) {
      const { tree, baseSnapshotId } = await working(seed, { hasBackground: type !== "stop" });
      const { waits } = await tree.query("root", { type: "view" });
      if (waits.length > 0) interrupted++;
      const snapshot = type === "revert" ? { snapshotId: baseSnapshotId } : {};
      const answer = await tree.command({ type, ...snapshot });
      const startedBefore = tree.started.length;
      await heal(tree);

      expect(tree.started.slice(startedBefore), `seed ${seed}`).toEqual([]);
      if (type === "revert") {
        const listed = answer.effects.map(({ id }) => id);
        expect(listed, `seed ${seed}`).toEqual(expect.arrayContaining(tree.started));
      }
      if (type !== "delete") await expectRest(tree);
      for (const id of type === "delete" ? childrenOf(tree) : []) {
        const tables = tree
          .objectOf(id)
          .sql.all("SELECT name FROM sqlite_master WHERE name = 'entries'");
        expect(tables, `seed ${seed}`).toEqual([]);
      }
    }
    expect(interrupted).toBeGreaterThan(SEEDS.length / 2);
  },
);

test("G1, G2: left alone, the tree finishes through the same faults, and each child has one turn", async () => {
  for (const seed of SEEDS) {
    const { tree } = await working(seed, { hasBackground: false });
    await heal(tree);
    await expectRest(tree);
    for (const id of ["root", ...childrenOf(tree)]) {
      const { turns } = await tree.query(id, { type: "view" });
      expect(turns, `seed ${seed}`).toMatchObject([{ outcome: "completed" }]);
    }
    expect(tree.started.length).toBeGreaterThan(0);
  }
});

/** A tree with no faults, in which the root has just cleared effects. Each clearance takes `ms` to reach its child. */
async function withClearancesOnTheirWay(ms, isDelayed = (_to) => true) {
  const tree = Object.assign(new FlakyTree(1), { isHealed: true });
  let delayed = 0;
  tree.travelMs = (to, answer) => (answer?.clearance && isDelayed(to) && ++delayed ? ms : 2);
  await tree.command({ type: "create" });
  await tree.command({ type: "send", text: "t" });
  while (delayed === 0) await tree.run(10);
  return tree;
}

test.for(["child", "grandchild"])(
  "G3: a stop is answered as soon as a %s with a clearance on its way has stopped",
  async (holder) => {
    const tree = await withClearancesOnTheirWay(1_000, (to) => holder === "child" || to !== "root");
    const { waits } = await tree.query("root", { type: "view" });
    const isQuick = (to) => holder === "grandchild" && waits.some((wait) => wait.sessionId === to);
    // The order reaches the holder after its clearance does, and nothing else tells it to stop.
    tree.travelMs = (to, answer) => (isQuick(to) && !answer?.order ? 2 : 2_000);
    const before = tree.clock.elapsed;
    await tree.command({ type: "stop" });
    const [startedBefore, tookMs] = [tree.started.length, tree.clock.elapsed - before];
    await tree.run(DAY_MS);
    expect(tree.started.slice(startedBefore)).toEqual([]);
    expect(tookMs).toBeLessThan(9_000);
  },
);

test("G3: a stop is answered though a child cannot be reached, and that child's late clearance starts nothing", async () => {
  const tree = await withClearancesOnTheirWay(15_000);
  tree.travelMs = () => 50_000;
  const before = tree.clock.elapsed;
  const stop = { type: "stop", id: "stop-1" };
  const first = tree
    .objectOf("root")
    .enter((engine) => engine.command("root", { user: { id: "ann" } }, stop));
  await tree.run(100);
  expect((await tree.query("root", { type: "view" })).status).toBe("idle");
  tree.objectOf("root").crash();
  await expect(first).rejects.toMatchObject({ code: "unavailable" });
  await tree.command(stop);
  expect((tree.clock.elapsed - before) / 1_000).toBeCloseTo(10, 0);
  tree.travelMs = () => 2;
  await tree.run(DAY_MS);
  expect(tree.started).toEqual([]);
  await expectRest(tree);
});

test("G3: a child whose clearance came too late asks again, and runs the effect once", async () => {
  const tree = await withClearancesOnTheirWay(15_000);
  tree.travelMs = () => 2;
  await heal(tree);
  await expectRest(tree);
  expect(tree.started).toHaveLength(15);
});
