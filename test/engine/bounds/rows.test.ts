import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";

// Rows are billed. The most is what the release of format 1 writes for the same turn.
test.each([
  { name: "alone", vars: {}, most: 20 },
  { name: "with a directory", vars: { LISTED: "1" }, most: 36 },
])(
  "F5, C1: a turn $name writes at most $most rows, and leaves no alarm",
  async ({ vars, most }) => {
    const objects = { SESSIONS: "Session", DIRECTORY: "Directory" };
    const server = await startServer({ entry: "test/engine/bounds/metered.ts", objects, vars });
    onTestFinished(() => server.stop());
    const ann = server.as("ann");
    const rowsOf = async (name) =>
      (await (await fetch(`${server.url}/meter/${name}`)).json()).rowsWritten;
    await ann.put("/sessions/s");

    const rows = [];
    for (let turn = 0; turn < 6; turn++) {
      await ann.post("/sessions/s/messages", { text: "Hi" });
      await eventually(
        async () => (await ann.get("/sessions/s")).body.turns[turn].outcome === "completed",
      );
      await eventually(async () => (await ann.get("/alarm/s")).body === null);
      rows.push((await rowsOf("s")) + (await rowsOf("ann")));
    }
    // The first also makes the tables.
    expect(Math.min(...rows)).toBeGreaterThan(0);
    expect(Math.max(...rows.slice(1))).toBeLessThanOrEqual(most);
  },
);
