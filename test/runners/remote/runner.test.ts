import { once } from "node:events";
import { isStepCount, streamText, tool } from "ai";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import * as z from "zod";
import { createRunner } from "../../../src/runners/remote/index.ts";
import { startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";
import { RUNNER_SECRET as secret } from "./process.ts";
import { codeOf, startWorld } from "./world.ts";

let world: Awaited<ReturnType<typeof startWorld>>;
let provider: Awaited<ReturnType<typeof startProvider>>;
beforeAll(async () => {
  [world, provider] = await Promise.all([startWorld({ LEASE_MS: "20000" }), startProvider()]);
});
afterEach(() => vi.restoreAllMocks());
afterAll(() => Promise.all([world.stop(), provider.stop()]));

/** An agent whose tool pays, and counts its payments in the state. */
function payer(payments: string[], toolApproval = {}) {
  const reply = (turn) => {
    const pay = tool({
      inputSchema: z.object({ amount: z.number() }),
      execute: ({ amount }, options) => {
        const call = turn.call(options);
        payments.push(call.idempotencyKey);
        call.update(({ paid = 0 }) => ({ paid: paid + amount }));
        return "paid";
      },
    });
    return streamText({
      model: turn.model(modelOf("anthropic", provider.url)),
      messages: turn.prompt,
      tools: turn.tools({ pay }),
      toolApproval,
      stopWhen: isStepCount(3),
      abortSignal: turn.signal,
    });
  };
  return createRunner({ secret, reply });
}

async function expectOnePayment(session, payments: string[]) {
  const view = await session.settled(({ turns }) => turns[0]?.outcome);
  expect(view).toMatchObject({
    state: { paid: 5 },
    turns: [{ outcome: "completed", usage: { inputTokens: 20, outputTokens: 10 } }],
  });
  expect(view.messages.slice(1).map(textOf)).toEqual(["Paying. Paid."]);
  expect(payments).toHaveLength(1);
  const { effects } = (await world.ann.get(`${session.path}/effects`)).body;
  expect(effects).toMatchObject([{ id: payments[0], status: "done", output: "paid" }]);
  expect(provider.problems).toEqual([]);
}

const PAYING = [{ text: "Paying. " }, { call: "pay", input: { amount: 5 } }];

test("E1, E4: streamText runs under Node with a tool, an approval, state and usage", async () => {
  const payments = [];
  const session = await world.open(payer(payments, { pay: "user-approval" }));
  provider.on("Pay", PAYING, "Paid.");
  await session.send("Pay");
  const { approvals } = await session.watcher.until(({ status }) => status === "waiting");
  expect(payments).toEqual([]);
  await world.ann.post(`${session.path}/approvals/${approvals[0].id}`, { approved: true });
  await expectOnePayment(session, payments);
});

test("every report is harmless when its first answer is lost", async () => {
  const realFetch = fetch;
  const lost = new Map();
  vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    const response = await realFetch(url, init);
    const [, route] = /\/runner\/(\w+)$/.exec(`${url}`) ?? [];
    if (!route || lost.has(route + init.body)) return response;
    lost.set(route + init.body, route);
    throw new TypeError("fetch failed");
  });
  const payments = [];
  const runner = payer(payments);
  const session = await world.open(runner);
  provider.on("Pay again", PAYING, "Paid.");
  await session.send("Pay again");
  await expectOnePayment(session, payments);
  await runner.close();
  expect([...lost.values()]).toEqual(
    expect.arrayContaining(["claim", "append", "call", "result", "finish"]),
  );
});

test("a dispatch that comes many times, to two runners, runs one reply", async () => {
  const reply = vi.fn(async function* () {
    yield "Once";
  });
  const runners = [createRunner({ secret, reply }), createRunner({ secret, reply })];
  const session = await world.open();
  const turnId = await session.send("Hello");
  const { body, headers } = await eventually(() => session.dispatches()[0]);
  const deliver = (runner) =>
    runner.fetch(new Request("http://127.0.0.1/", { method: "POST", body, headers }));
  await Promise.all([...runners, ...runners].map(deliver));
  await session.watcher.turnEnded(turnId);
  await Promise.all(runners.map(deliver));
  await Promise.all(runners.map((runner) => runner.close()));
  expect(reply).toHaveBeenCalledTimes(1);
  expect((await deliver(runners[0])).status).toBe(503);
});

test("T4: a stop aborts a reply that is silent", async () => {
  const aborted = Promise.withResolvers();
  async function* reply({ signal }) {
    yield "Thinking";
    aborted.resolve(await once(signal, "abort"));
    yield "Too late";
  }
  const session = await world.open(createRunner({ secret, reply }));
  await session.send("Hello");
  await session.watcher.until(({ messages }) => textOf(messages[1]));
  await world.ann.post(`${session.path}/stop`);
  await aborted.promise;
  expect((await session.view()).messages.map(textOf)).toEqual(["Hello", "Thinking"]);
});

test("T6, A7: the log learns where a reply threw, and nobody gets its words", async () => {
  const env = { DATABASE_PASSWORD: "correct-horse" };
  const reply = (turn) => Promise.reject(new Error(`No login: ${turn.env.DATABASE_PASSWORD}`));
  const session = await world.open(createRunner({ secret, reply, env }));
  const turnId = await session.send("Hello");
  const view = await session.watcher.turnEnded(turnId);
  expect(view.turns[0]).toMatchObject({ outcome: "failed", error: { code: "runner_error" } });
  expect(JSON.stringify(view)).not.toContain("No login");
  const line = await eventually(() => world.server.records.find((each) => each.turnId === turnId));
  expect(line.cause).toMatch(/^Error at reply \(/);
  expect(line.cause).not.toMatch(/No login|correct-horse/);
});

test("a resident runner gets the next turns under one token, and gives it up on close", async () => {
  async function* reply({ messages }) {
    yield `${messages.length}`;
  }
  const runner = createRunner({ secret, reply, residentMs: Infinity });
  const session = await world.open(runner);
  await session.watcher.turnEnded(await session.send("One"));
  session.routeTo(undefined);
  await session.send("Two");
  const view = await session.watcher.turnEnded(await session.send("Three"));
  expect(view.messages.map(textOf)).toEqual(["One", "1", "Two", "3", "Three", "5"]);
  await runner.close();
  const spent = await session.runner();
  expect(codeOf(await spent.post("/claim", { runnerId: "other" }))).toBe("409 fenced");
  expect((await session.view()).status).toBe("idle");
});

test("a misspelt option is named", () => {
  expect(() => createRunner({ secret, reply: () => {}, resident: true })).toThrow(/"resident"/);
});

test("C2: a kill of workerd does not disturb a healthy remote run", async () => {
  const words = [];
  let done = false;
  async function* reply() {
    while (!done) {
      words.push(`${words.length} `);
      yield words.at(-1);
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
  const session = await world.open(createRunner({ secret, reply }));
  const turnId = await session.send("Count");
  await session.watcher.until(({ messages }) => textOf(messages[1]).includes("5"));
  await world.server.kill();
  await session.watcher.closed;
  const watcher = await world.ann.watch(session.id, { from: session.watcher.view });
  done = true;
  const view = await watcher.turnEnded(turnId);
  expect(view.turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
  expect(textOf(view.messages[1])).toBe(words.join(""));
});

test("E9, E6: a tool's result is taken after a stop, and an unknown one waits for a person", async () => {
  const [release, keys] = [[], []];
  const reply = (turn) => {
    const execute = (_input, options) => {
      keys.push(turn.call(options).idempotencyKey);
      return new Promise((resolve) => release.push(resolve));
    };
    return streamText({
      model: turn.model(modelOf("anthropic", provider.url)),
      messages: turn.prompt,
      tools: turn.tools({ pay: tool({ inputSchema: z.object({}), execute }) }),
      stopWhen: isStepCount(3),
    });
  };
  const session = await world.open(createRunner({ secret, reply }));
  for (const input of ["Slowly", "Once more"]) provider.on(input, [{ call: "pay", input: {} }]);
  await session.send("Slowly");
  await eventually(() => release[0]);
  await world.ann.post(`${session.path}/stop`);
  await session.send("Once more");
  const { approvals } = await session.settled(({ status }) => status === "waiting");

  release[0]("paid");
  await session.settled(({ effects }) => effects[0].status === "done");
  await world.ann.post(`${session.path}/approvals/${approvals[0].id}`, { approved: true });
  const view = await session.settled(({ status }) => status === "idle");
  expect(view.messages.at(-1).parts.find((part) => part.toolCallId).output).toBe("paid");
  expect(keys).toHaveLength(1);
});

test("E9, A6: a token that is over can report only the call that it was cleared to make", async () => {
  const session = await world.open();
  const call = { toolCallId: "c", toolName: "pay", kind: "effect" };
  const [runners, results] = [[], []];
  for (const input of [1, 2]) {
    await session.send("Pay");
    const runner = await session.runner(...runners);
    const { epoch } = (await runner.post("/claim", { runnerId: "r" })).body;
    const { key } = (await runner.post("/call", { epoch, ...call, input })).body;
    await world.ann.post(`${session.path}/stop`);
    runners.push(runner);
    results.push({ epoch, toolCallId: "c", key, status: "done" });
  }
  expect(codeOf(await runners[0].post("/result", results[1]))).toBe("409 fenced");
  expect((await runners[0].post("/result", results[0])).status).toBe(200);
  expect((await session.view()).effects.map(({ status }) => status)).toEqual(["done", "unknown"]);
});
