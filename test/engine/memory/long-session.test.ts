import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";

const history = (length: number) =>
  Array.from({ length }, (_, n) => ({
    id: `m${n}`,
    role: n % 2 ? "assistant" : "user",
    parts: [{ type: "text", text: "the ferry left at dawn ".repeat(6) }],
  }));

test("L6, M3: summarising, waking and sending read no more at 20,000 messages than at 2,000", async () => {
  const server = await startServer({
    entry: "test/engine/bounds/metered.ts",
    objects: { SESSIONS: "Session", DIRECTORY: "Directory" },
    vars: { SUMMARIZED: "1" },
  });
  onTestFinished(() => server.stop());
  const ann = server.as("ann");
  const rowsRead = async (id) => (await (await fetch(`${server.url}/meter/${id}`)).json()).rowsRead;
  async function costOfTurn(id: string) {
    const { turnId } = (await ann.post(`/sessions/${id}/messages`, { text: "Hi" })).body;
    const { turn } = (await ann.get(`/sessions/${id}/turns/${turnId}?waitMs=20000`)).body;
    expect(turn.outcome).toBe("completed");
    await eventually(async () => (await ann.get(`/alarm/${id}`)).body === null);
    return rowsRead(id);
  }
  const first = {};
  for (const [id, length] of Object.entries({ short: 2_000, long: 20_000 })) {
    await ann.post(`/sessions/${id}/import`, history(length));
    await rowsRead(id);
    first[id] = await costOfTurn(id);
    expect((await ann.get(`/sessions/${id}`)).body.context.summary).toBe("Hello.");
  }
  await server.kill();
  const woken = { short: await costOfTurn("short"), long: await costOfTurn("long") };
  for (const { short, long } of [first, woken]) expect(long).toBeLessThan(short * 1.2);
}, 120_000);
