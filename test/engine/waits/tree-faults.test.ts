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
  "G3, G7: after a %s at any moment, the root clears no effect, and no child is left at work",
  async (type) => {
    let interrupted = 0;
    for (const seed of SEEDS) {
      const { tree, baseSnapshotId } = await working(seed, { hasBackground: type !== "stop" });
      const { waits } = await tree.query("root", { type: "view" });
      if (waits.length > 0) interrupted++;
      const before = await effectsOf(tree);
      const snapshot = type === "revert" ? { snapshotId: baseSnapshotId } : {};
      const answer = await tree.command({ type, ...snapshot });
      const recorded = type === "delete" ? before : await effectsOf(tree);
      const startedBefore = tree.started.length;
      await heal(tree);

      // A clearance that was already on its way may still arrive. Its effect is then on record as unknown.
      const mayStart = recorded.filter(
        ({ status }) => status === (type === "delete" ? "running" : "unknown"),
      );
      const late = tree.started.slice(startedBefore);
      expect(
        mayStart.map(({ id }) => id),
        `seed ${seed}`,
      ).toEqual(expect.arrayContaining(late));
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
