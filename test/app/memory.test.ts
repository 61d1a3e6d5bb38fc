import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import type { Json } from "../support/caller.ts";
import { type ModelRequest, type Provider, startProvider } from "../support/provider.ts";
import { type Server, startServer } from "../support/server.ts";
import { tokenOf } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";

let provider: Provider;
let server: Server;

const factsIn = (text: string) => [...new Set(text.match(/FACT-\d+/g))];
const facts = (count: number) => Array.from({ length: count }, (_, n) => `FACT-${n}`);
const isSummary = ({ body }: ModelRequest) => body.model === "summariser";
const keepFacts = (request: ModelRequest) =>
  isSummary(request) ? `Known: ${factsIn(request.text).join(" ")}` : "Done.";

beforeAll(async () => {
  provider = await startProvider();
  const vars = { SUMMARY_MODEL: "openai-compatible/summariser", MAX_OUTPUT_TOKENS: "777" };
  server = await startServer({
    vars: { ...provider.vars("chat"), ...vars, CONTEXT_TOKENS: "9000", TURNS_PER_MINUTE: "0" },
  });
});
afterAll(() => Promise.all([server.stop(), provider.stop()]));
beforeEach(() => {
  provider.requests.length = 0;
  provider.script = keepFacts;
});

/** A session of the ready-made Worker, through the client that a page uses. */
function open(id: string) {
  const client = createClient({ url: `${server.url}/api`, token: tokenOf("ann") });
  const session = client.session(id, { create: true });
  onTestFinished(() => session.close());
  const until = (test: (view: Json) => unknown): Promise<Json> =>
    eventually(() => session.current.view && test(session.current.view) && session.current.view);
  const answered = async (command: Json) => {
    const { turnId }: Json = await session.command(command);
    await until(({ turns }) => turns.some((one) => one.id === turnId && one.outcome));
    return {
      turnId,
      request: provider.requests.findLast((one) => !isSummary(one)) as ModelRequest,
    };
  };
  const ready = () => until(() => true);
  return {
    session,
    until,
    ready,
    answered,
    async tell(told: string[]) {
      await ready();
      for (const fact of told) await answered({ type: "send", id: fact, text: fact });
    },
    async summarise() {
      const before = (await ready()).context.summary;
      await session.command({ type: "summarize" });
      return until(({ context }) => context.summary !== before);
    },
    /** The live view, a reloaded one and the next prompt all agree. */
    async expectNext(context: Json, known: string[]) {
      await until((view) => view.context.summary === context.summary);
      expect((await ready()).context).toEqual(context);
      expect(await session.query({ type: "context" })).toMatchObject(context);
      const { request } = await answered({ type: "send", text: "What do you know?" });
      expect(factsIn(request.text)).toEqual(known);
      expect(request.text).toContain(`<summary>\n${context.summary}\n`);
    },
  };
}

test("M3: reverts, their undoing, forks, imports and edits each get the summary that fits", async () => {
  const chat = open("moves");
  await chat.tell(facts(3));
  const early = await chat.summarise();
  await chat.tell(facts(6).slice(3));
  const late = await chat.summarise();
  expect(late.context).toEqual({
    firstMessageId: "FACT-5",
    summary: `Known: ${facts(5).join(" ")}`,
    leftOut: [],
  });

  await chat.session.command({ type: "revert", snapshotId: early.baseSnapshotId });
  await chat.expectNext(early.context, facts(3));
  await chat.session.command({ type: "revert", snapshotId: late.baseSnapshotId });
  await chat.expectNext(late.context, facts(6));

  await chat.session.command({ type: "fork", snapshotId: early.baseSnapshotId, sessionId: "fork" });
  await open("fork").expectNext(early.context, facts(3));

  const ann = server.as("ann");
  const file = (await ann.get("/sessions/moves/export")).body;
  expect((await ann.post("/sessions/copy/import", file)).body.imported.leftOut).toEqual([]);
  await open("copy").expectNext(late.context, facts(6));

  const { request } = await chat.answered({ type: "edit", messageId: "FACT-1", text: "FACT-9" });
  expect(factsIn(request.text)).toEqual(["FACT-0", "FACT-9"]);
  expect((await chat.ready()).context.summary).toBeNull();
  expect(provider.requests.filter(isSummary)).toHaveLength(2);
});

test("M3: a kill in mid-summary keeps no half of it, and the next prompt is whole", async () => {
  const chat = open("killed");
  await chat.tell(facts(4));
  provider.script = () => ({ blocks: [{ text: ["Half", " a summary"] }], holdAfter: "Half" });
  await chat.session.command({ type: "summarize" });
  await eventually(() => provider.requests.find(isSummary));
  provider.script = keepFacts;
  await server.kill();
  const { request } = await chat.answered({ type: "send", text: "Well?" });
  expect(factsIn(request.text)).toEqual(facts(4));
  expect(request.text).not.toContain("Half");
});

test("M2, M8: a client reads what a turn was given, and restores what was left out", async () => {
  const chat = open("refused");
  await chat.tell(facts(1));
  provider.script = ({ text }) => (text.includes("Rude") ? { status: 400 } : "Done.");
  await chat.answered({ type: "send", id: "rude", text: "Rude" });
  const { turnId, request } = await chat.answered({ type: "send", text: "Sorry" });
  const leftOut = [{ messageId: "rude", reason: "refused" }];
  expect((await chat.ready()).context.leftOut).toEqual(leftOut);
  expect(request.body.max_tokens).toBe(777);

  await chat.session.command({ type: "restore-context" });
  await chat.until(({ context }) => context.leftOut.length === 0);
  const given: Json = await chat.session.query({ type: "turn-context", turnId });
  expect(given).toMatchObject({ leftOut, model: "loopback", budgetTokens: 9_000 });
  expect(given.instructions).toBe(request.body.messages[0].content);
  const texts = given.prompt.flatMap(({ content }) => content.map(({ text }) => text));
  expect(texts.join("\n")).toBe(request.text);
});
