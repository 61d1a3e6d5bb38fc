import { expect, onTestFinished, test } from "vitest";
import { inline, MB, photo } from "../../support/files.ts";
import { startProvider } from "../../support/provider.ts";
import { startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";
import { held } from "../stage.ts";

test("F4, C5: a reply that 20 photos were posted into recovers from a kill, and can be deleted", {
  timeout: 300_000,
}, async () => {
  const model = await startProvider();
  const server = await startServer({
    vars: { ...model.vars("anthropic"), RECOVERY: "continue", TURNS_PER_MINUTE: "0" },
  });
  onTestFinished(async () => void (await Promise.all([server.stop(), model.stop()])));
  const ann = server.as("ann");
  const send = async (body) => {
    const answer = await ann.post("/sessions/s/messages", body);
    expect(answer.body.error).toBeUndefined();
    return answer.body;
  };
  const ended = async ({ turnId }) =>
    (await ann.get(`/sessions/s/turns/${turnId}?waitMs=100000`)).body.turn;

  await ann.put("/sessions/s");
  model.on("Go", held("Half"));
  const sent = await send({ text: "Go" });
  await eventually(async () =>
    JSON.stringify((await ann.get("/sessions/s")).body).includes("Half"),
  );
  for (let n = 0; n < 20; n++) await send({ parts: [inline(photo(5 * MB, `${n}`))], reply: false });
  await server.kill();
  const { pid } = server;

  expect(await ended(sent)).toMatchObject({ outcome: "completed", attempts: 2 });
  expect(await ended(await send({ text: "And these?" }))).toMatchObject({ outcome: "completed" });
  expect((await ann.delete("/sessions/s")).status).toBe(200);
  expect(server.pid).toBe(pid);
});
