import { streamText, tool } from "ai";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import * as z from "zod";
import { createRunner } from "../../../src/runners/remote/index.ts";
import { type Provider, startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";
import { type Server, startServer } from "../../support/server.ts";
import { listen } from "./world.ts";

const secret = "a-secret-for-this-runner";
const factsIn = (text) => [...new Set(text.match(/FACT-\d+/g))];
const isSummary = ({ body }) => body.model === "summariser";
const reading = (page) => [{ call: "read", input: { page } }];
const FILLER = "Nothing of note is said here. ".repeat(60);

let provider: Provider;
let server: Server;
let dispatches: Awaited<ReturnType<typeof listen>>;
let onRead: (page: number) => unknown;
let runs: number;

const read = tool({
  inputSchema: z.object({ page: z.number() }),
  async execute({ page }) {
    await onRead(page);
    return `${FILLER}FACT-${page} ${FILLER}`;
  },
});

function reply(turn) {
  runs++;
  return streamText({
    model: turn.model(modelOf("anthropic", provider.url)),
    messages: turn.prompt,
    tools: turn.tools({ read }, "pure"),
    stopWhen: () => false,
    onError() {},
  });
}

beforeAll(async () => {
  provider = await startProvider();
  dispatches = await listen(createRunner({ secret, reply, commitIntervalMs: 0 }).fetch);
  server = await startServer({
    originVar: "PUBLIC_URL",
    vars: {
      ...provider.vars("chat"),
      SUMMARY_MODEL: "openai-compatible/summariser",
      CONTEXT_TOKENS: "4000",
      RUNNER_DISPATCH_URL: dispatches.url,
      RUNNER_SECRET: secret,
      MAX_STEPS: "12",
      // Each call of the loopback model uses 15 tokens, and so does each summary.
      TOKENS_PER_DAY: "400",
    },
  });
});
afterAll(() => Promise.all([server.stop(), provider.stop(), dispatches.stop()]));
beforeEach(() => {
  [provider.requests.length, runs, onRead] = [0, 0, () => {}];
});

const modelCalls = () => provider.requests.filter((request) => !isSummary(request));

/** Each test has a user, and so a budget, of its own. */
async function open(id, stepAt) {
  provider.script = (request) =>
    isSummary(request) ? `Found ${factsIn(request.text).join(" ")}` : stepAt(modelCalls().length);
  const user = server.as(id);
  await user.put(`/sessions/${id}`);
  const watcher = await user.watch(id);
  const send = (text, more) => user.post(`/sessions/${id}/messages`, { text, ...more });
  async function say(text) {
    await watcher.turnEnded((await send(text)).body.turnId);
    return watcher.view.turns.at(-1);
  }
  return { watcher, send, say };
}

test("R2, R8: a Node runner gets steers and summaries between its steps, in one run", async () => {
  const chat = await open("reader", (call) => (call <= 10 ? reading(call) : "Done."));
  onRead = (page) => page % 4 === 0 && chat.send(`Steer ${page}.`, { whenBusy: "steer" });
  expect(await chat.say("Read it all.")).toMatchObject({ outcome: "completed", number: 1 });
  const { text } = modelCalls().at(-1);
  expect(factsIn(text)).toHaveLength(10);
  expect(text).toContain("<summary>");
  expect(text.match(/Steer \d/g)).toEqual(["Steer 4", "Steer 8"]);
  expect(modelCalls()[4].input).toBe("Steer 4.");
  expect([runs, provider.problems]).toEqual([1, []]);
});

test("R4: its step is made again after an overload, and after a connection that breaks inside a call", async () => {
  const steps = [
    { status: 529, message: "Overloaded" },
    reading(1),
    { blocks: reading(2), holdAfter: 3, andThen: "cut" },
    reading(2),
    "Done.",
  ];
  const pages = [];
  onRead = (page) => pages.push(page);
  const chat = await open("retried", () => steps.shift());
  expect(await chat.say("Read it.")).toMatchObject({ outcome: "completed", attempts: 1 });
  expect([pages, provider.problems]).toEqual([[1, 2], []]);
  expect(chat.watcher.events.filter(({ activity }) => activity?.kind === "retry")).toHaveLength(2);
});

test("R6, R7: the limit on steps and the budget both stop it before a model call", async () => {
  const chat = await open("capped", reading);
  expect((await chat.say("Read for ever.")).error.code).toBe("step_limit");
  expect(modelCalls()).toHaveLength(12);
  let { error } = await chat.say("Go on.");
  if (error.code === "step_limit") ({ error } = await chat.say("Go on."));
  expect(error.code).toBe("over_budget");
  const made = modelCalls().length;
  expect(made * 15).toBeLessThan(400 + 15);
  expect((await chat.say("Please?")).error.code).toBe("over_budget");
  expect(modelCalls()).toHaveLength(made);
});
