import { HttpAgent } from "@ag-ui/client";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { fetchAs, openTab } from "../adapters/stage.ts";
import { type Provider, startProvider } from "../support/provider.ts";
import { type Server, startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";

let first: Provider;
let fallback: Provider;
let server: Server;

const DOWN = { status: 503, message: "Overloaded" };
const isSummary = ({ body }) => body.model === "summariser";
const remember = (note) => [{ call: "remember", input: { note } }];

beforeAll(async () => {
  [first, fallback] = await Promise.all([startProvider(), startProvider()]);
  server = await startServer({
    vars: {
      ...first.vars("chat"),
      SUMMARY_MODEL: "openai-compatible/summariser",
      CONTEXT_TOKENS: "4000",
      FALLBACK_MODEL: "anthropic/claude-sonnet-4-5",
      FALLBACK_BASE_URL: fallback.url,
      FALLBACK_API_KEY: "second-key",
      RETRY_SECONDS: "3.5",
      MAX_STEPS: "8",
      // Each call of the loopback model uses 15 tokens.
      TOKENS_PER_DAY: "200",
    },
  });
});
afterAll(() => Promise.all([server.stop(), first.stop(), fallback.stop()]));
beforeEach(() => {
  first.requests.length = fallback.requests.length = 0;
  first.script = () => "Done.";
  fallback.script = () => DOWN;
});

/** A session whose id is also its user's, unless another is named. Each user has a budget of their own. */
async function open(id, userId = id) {
  const user = server.as(userId);
  await user.put(`/sessions/${id}`);
  const watcher = await user.watch(id);
  const send = async (text, more) =>
    (await user.post(`/sessions/${id}/messages`, { text, ...more })).body;
  const ended = async (turnId) => {
    await watcher.turnEnded(turnId);
    return watcher.view.turns.find((turn) => turn.id === turnId);
  };
  return { user, watcher, send, ended, say: async (text) => ended((await send(text)).turnId) };
}

test("FALLBACK_MODEL: it answers, at its own address, when the first model is down", async () => {
  first.script = () => DOWN;
  fallback.script = () => "From the second.";
  const chat = await open("fallback");
  expect(await chat.say("Hi")).toMatchObject({ outcome: "completed", model: "claude-sonnet-4-5" });
  expect(textOf(chat.watcher.view.messages.at(-1))).toBe("From the second.");
  expect([first.requests.length, fallback.requests.length]).toEqual([1, 1]);
});

test("RETRY_SECONDS: with both models down, the step is made again until that time would be passed", async () => {
  first.script = () => DOWN;
  const chat = await open("outage");
  const { error, startedAt, endedAt } = await chat.say("Hi");
  expect(error.code).toBe("provider_error");
  expect(first.requests.length).toBeGreaterThan(1);
  expect(first.requests.length).toBeLessThanOrEqual(4);
  expect(endedAt - startedAt).toBeGreaterThanOrEqual(1_000);
});

test("MAX_STEPS and TOKENS_PER_DAY: a turn ends at its last step, and a user's turns end at their budget", async () => {
  first.script = () => remember(`Note ${first.requests.length}`);
  const chat = await open("capped");
  expect((await chat.say("Go on for ever.")).error.code).toBe("step_limit");
  expect(first.requests).toHaveLength(8);

  // The 14th call takes the user from 195 tokens to 210.
  const other = await open("capped-too", "capped");
  await eventually(() => server.storage("capped").query("SELECT 1 FROM jobs").length === 0);
  expect((await other.say("And again.")).error).toMatchObject({
    code: "over_budget",
    message: expect.stringContaining("200 tokens a day"),
  });
  expect(first.requests).toHaveLength(14);
  expect((await other.say("Please?")).error.code).toBe("over_budget");
  expect(first.requests).toHaveLength(14);

  first.script = () => "Done.";
  expect((await (await open("uncapped")).say("Hi")).outcome).toBe("completed");
});

/** A turn with a step that breaks inside a call, a summary of its steps, and a steer. */
function scriptEventfulTurn(chat) {
  const long = (step) => [
    { text: `Step ${step}. ${"Nothing of note. ".repeat(700)}` },
    ...remember(`${step}`),
  ];
  const steps = [
    { blocks: remember("cut off"), holdAfter: 3, andThen: "cut" },
    long(1),
    DOWN,
    long(2),
    long(3),
    { blocks: long(4), holdAfter: 1 },
    "The end.",
  ];
  first.script = (request) => {
    if (isSummary(request)) return "Some notes were taken.";
    if (steps.length === 2)
      void chat.send("Be brief.", { whenBusy: "steer" }).then(() => request.release());
    return steps.shift();
  };
}

function expectEventfulTurn(streamed) {
  expect(streamed.match(/Step \d|The end/g)).toEqual([
    "Step 1",
    "Step 2",
    "Step 3",
    "Step 4",
    "The end",
  ]);
  expect(first.requests.some(isSummary)).toBe(true);
  expect(first.requests.at(-1).text).toContain("Be brief.");
  expect(first.problems).toEqual([]);
}

test("a stock useChat stays open and valid through a retry, a summary and a steer", async () => {
  const chat = await open("use-chat");
  scriptEventfulTurn(chat);
  const tab = await openTab(chat.user, "use-chat");
  await tab.now.sendMessage({ text: "Take notes." });
  await eventually(() => /ready|error/.test(tab.now.status));
  expect([tab.now.status, tab.now.error]).toEqual(["ready", undefined]);
  expectEventfulTurn(tab.texts().join(" "));
  const calls = tab.now.messages.flatMap(({ parts }) =>
    parts.filter(({ toolCallId }) => toolCallId),
  );
  expect(calls.map(({ state }) => state)).toEqual(Array(4).fill("output-available"));

  first.script = (request) => (isSummary(request) ? "Notes." : "Still here.");
  await tab.now.sendMessage({ text: "And now?" });
  await tab.until("ready", "Still here.");
  tab.close();
});

test("so does AG-UI's own client, which checks the order of events", async () => {
  const chat = await open("agui");
  scriptEventfulTurn(chat);
  const url = `${chat.user.apiUrl}/agui`;
  const agent = new HttpAgent({ url, threadId: "agui", fetch: fetchAs(chat.user) });
  const types = [];
  agent.addMessage({ id: "first", role: "user", content: "Take notes." });
  await agent.runAgent({}, { onEvent: ({ event }) => void types.push(event.type) });
  expect(types.filter((type) => type.startsWith("RUN_"))).toEqual(["RUN_STARTED", "RUN_FINISHED"]);
  expectEventfulTurn(agent.messages.map(({ content }) => content).join(" "));

  first.script = (request) => (isSummary(request) ? "Notes." : "Still here.");
  agent.addMessage({ id: "second", role: "user", content: "And now?" });
  await agent.runAgent();
  expect(agent.messages.at(-1).content).toBe("Still here.");
});
