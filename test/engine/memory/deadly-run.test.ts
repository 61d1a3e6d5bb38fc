import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";

test("C5: a run that takes its isolate down at once has spent an attempt", async () => {
  const entry = "test/engine/memory/deadly-worker.ts";
  const server = await startServer({ entry, objects: { SESSIONS: "Session" } });
  onTestFinished(() => server.stop());
  const ann = server.as("ann");
  await ann.put("/sessions/s");
  ann.post("/sessions/s/messages", { text: "Go" }).catch(() => {});
  for (const attempt of [1, 2]) {
    await eventually(() => server.logs.includes(`Attempt ${attempt} has begun.`));
    await server.kill();
  }
  const { body } = await ann.get("/sessions/s");
  expect(body).toMatchObject({ status: "crashed", turns: [{ attempts: 2 }] });
  expect((await ann.delete("/sessions/s")).status).toBe(200);
});
