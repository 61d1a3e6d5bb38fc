import { streamText } from "ai";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createRunner } from "../../../src/runners/remote/index.ts";
import { startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";
import { RUNNER_SECRET as secret } from "./process.ts";
import { startWorld } from "./world.ts";

let world: Awaited<ReturnType<typeof startWorld>>;
let provider: Awaited<ReturnType<typeof startProvider>>;
beforeAll(async () => {
  provider = await startProvider();
  world = await startWorld({ LEASE_MS: "20000", SUMMARY_URL: provider.url });
});
afterAll(() => Promise.all([world.stop(), provider.stop()]));

function nodeRunner(replies = []) {
  const reply = (turn) => {
    replies.push(turn.id);
    return streamText({
      model: turn.model(modelOf("anthropic", provider.url)),
      instructions: "Be brief.",
      messages: turn.prompt,
      onError() {},
    });
  };
  return createRunner({ secret, reply });
}

test("M2, M8: under Node a refused call is made again with less, and the reply is not", async () => {
  const replies = [];
  const session = await world.open(nodeRunner(replies));
  const ask = async (text) => {
    const turnId = await session.send(text, { id: text });
    await session.watcher.turnEnded(turnId);
    return turnId;
  };
  provider.script = ({ text }) => (text.includes("Rude") ? { status: 400 } : "Done.");
  const turnIds = [await ask("Zelda"), await ask("Rude"), await ask("Sorry")];
  const { turns, context } = await session.settled(({ status }) => status === "idle");
  expect(turns.map(({ outcome }) => outcome)).toEqual(["completed", "failed", "completed"]);
  expect(context.leftOut).toEqual([{ messageId: "Rude", reason: "refused" }]);
  expect(provider.requests.at(-1).text).toMatch(/^Zelda.*left out.*Sorry$/s);
  expect(replies).toEqual(turnIds);
  const given = (await world.ann.get(`${session.path}/turns/${turnIds[2]}/context`)).body;
  expect(given).toMatchObject({ ...context, instructions: "Be brief.", model: turns[2].model });
});

test("M3: a runner's claim waits for the summary of a backlog", async () => {
  const session = await world.open(nodeRunner());
  provider.script = ({ format, text }) =>
    format === "chat" ? `Known: ${[...new Set(text.match(/FACT-\d+/g))].join(" ")}` : "Done.";
  const facts = Array.from({ length: 14 }, (_, n) => `FACT-${n}`);
  for (const fact of facts) await session.send(`${fact} ${"tea ".repeat(300)}`, { reply: false });
  await session.watcher.turnEnded(await session.send("Go"));
  const { text } = provider.requests.findLast(({ format }) => format === "anthropic");
  expect(text).toContain("<summary>\nKnown: FACT-0");
  expect(text.match(/FACT-\d+/g)).toEqual(facts);
});

test("M2: a runner that only ends its run on a refusal is given less, in the same attempt", async () => {
  const session = await world.open();
  await session.send("Rude", { id: "rude", reply: false });
  const turnId = await session.send("Sorry");
  const [runners, prompts] = [[], []];
  for (let isRefused = true; isRefused; ) {
    const runner = await session.runner(...runners);
    runners.push(runner);
    const { epoch, prompt } = (await runner.post("/claim", { runnerId: "by-hand" })).body;
    prompts.push(JSON.stringify(prompt));
    isRefused = prompts.at(-1).includes("Rude");
    const chunks = [
      { type: "text-start", id: "t" },
      { type: "text-delta", id: "t", delta: "Done." },
    ];
    const ending = isRefused ? { error: { message: "No.", promptRefused: true } } : { chunks };
    await runner.post("/finish", { epoch, ...ending });
  }
  await session.watcher.turnEnded(turnId);
  expect(prompts).toHaveLength(3);
  expect(await session.view()).toMatchObject({
    turns: [{ outcome: "completed", attempts: 1 }],
    context: { leftOut: [{ messageId: "rude", reason: "refused" }] },
  });
});
