import { unzipSync } from "fflate";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../support/server.ts";

// For the published figures: FILES=10000 TURNS=1000 npm test -- test/engine/workspace/rows.test.ts
const FILES = Number(process.env.FILES ?? 2_000);
const TURNS = Number(process.env.TURNS ?? 10);

test("V3: a write, a snapshot and a switch cost as few rows with many files as with 100", {
  timeout: 600_000,
}, async () => {
  const server = await startServer({
    entry: "test/engine/workspace/metered.ts",
    objects: { SESSIONS: "Session" },
  });
  onTestFinished(() => server.stop());
  const ann = server.as("ann");

  async function measure(files: number) {
    const path = `/sessions/${files}`;
    const post = async (route: string, body?: object) => {
      const answer = await ann.post(path + route, body);
      expect(answer.body.error).toBeUndefined();
      return answer.body;
    };
    const run = async (route: string, metadata: object) => {
      const { turnId, messageId } = await post(route, { text: "go", metadata });
      expect((await ann.get(`${path}/turns/${turnId}?waitMs=60000`)).body.turn.outcome).toBe(
        "completed",
      );
      return messageId;
    };
    const rowsOf = async (work: () => Promise<unknown>) => {
      const reading = async () => (await fetch(`${server.url}/meter/${files}`)).json();
      await reading();
      await work();
      const { rowsWritten, rowsRead } = await reading();
      return { rowsWritten, rowsRead };
    };
    const edit = (n: number) => ({ edit: `src/${n % files}.txt` });

    await ann.put(path);
    for (let n = 0; n < files; n += 2_000)
      await run("/messages", { make: [n, Math.min(files, n + 2_000)] });
    const first = await run("/messages", edit(0));
    const other = await run(`/messages/${first}/edit`, edit(1));
    let last = other;
    for (let n = 2; n <= TURNS; n++) last = await run("/messages", edit(n));
    await run(`/messages/${last}/edit`, edit(0));
    const rows = {
      "switch across one turn": await rowsOf(() => post("/switch", { messageId: last })),
      "turn with one edit": await rowsOf(() => run("/messages", edit(2))),
      "person's write": await rowsOf(() => ann.put(`${path}/workspace/files/src/3.txt`, "Mine.")),
      snapshot: await rowsOf(() => post("/snapshots")),
      "switch across all turns": await rowsOf(() => post("/switch", { messageId: first })),
    };

    for (let page = { hasMore: true, snapshots: [] }; page.hasMore; ) {
      page = (await ann.get(`${path}/snapshots?before=${page.snapshots[0]?.id ?? ""}`)).body;
      expect(new Set(page.snapshots.map(({ status }) => status))).toEqual(new Set(["ready"]));
    }
    const zip = await (await ann.fetch(`${path}/workspace/zip`)).bytes();
    expect(Object.keys(unzipSync(zip))).toHaveLength(files);
    const { baseSnapshotId: snapshotId } = (await ann.get(path)).body;
    expect((await post("/fork", { snapshotId })).workspace.files).toBe(files);
    return rows;
  }

  const [few, many] = [await measure(100), await measure(FILES)];
  if (process.env.FILES) console.log({ 100: few, [FILES]: many });
  for (const [what, { rowsWritten, rowsRead }] of Object.entries(many)) {
    expect(rowsWritten, what).toBeGreaterThan(0);
    expect(rowsWritten, what).toBeLessThanOrEqual(2 * few[what].rowsWritten);
    expect(rowsRead, what).toBeLessThanOrEqual(2 * few[what].rowsRead);
  }
});
