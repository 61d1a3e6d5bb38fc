import { isStepCount, streamText, tool } from "ai";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { StetError } from "../../../src/testing/index.ts";
import { never, openAgent, resultsIn, scriptedModel } from "../../support/agent.ts";

const any = z.looseObject({});
const MARK = /did not run.*out of date.*second time/;
const TEST = [["test"]];
const CHARGE = [["charge", { cents: 5 }]];

/** An agent whose tools edit a project, run its tests and charge a card. */
async function openCoder(options = {}) {
  const world = { code: "bug", tests: 0, charges: [], bank: () => "paid" };
  const tools = (turn) => ({
    write: tool({
      inputSchema: any,
      execute: ({ code }) => Object.assign(world, { code }) && "ok",
    }),
    test: tool({ inputSchema: any, execute: () => `${world.code} in run ${++world.tests}.` }),
    mood: tool({
      inputSchema: any,
      execute: (_, call) => turn.call(call).update((state) => ({ ...state, mood: "good" })),
    }),
    charge: tool({
      inputSchema: any,
      execute({ cents }, options) {
        const call = turn.call(options);
        world.charges.push(call.idempotencyKey);
        call.update((state) => ({ ...state, paid: state.paid + cents }));
        return world.bank();
      },
    }),
  });
  const kinds = { mood: "pure", ...options.kinds };
  const agent = await openAgent({ initialState: { paid: 0 }, ...options, tools, kinds });
  const regenerate = async (...steps) => {
    agent.steps.push(...steps);
    const { id } = (await agent.view()).messages.findLast(({ role }) => role === "user");
    await agent.give({ type: "regenerate", messageId: id });
  };
  const goOn = (...steps) => agent.steps.push(...steps) && agent.give({ type: "continue" });
  const decide = async (approved) => {
    const { id } = (await agent.view()).approvals.at(-1);
    await agent.give({ type: "approve", approvalId: id, approved });
  };
  return { ...agent, world, regenerate, goOn, decide };
}

describe("E11", () => {
  test("after a crash, the old result is marked, and asking again runs the call", async () => {
    const coder = await openCoder();
    await coder.crashAfter("Fix it", TEST, [["write", { code: "fixed" }]]);
    await coder.goOn(TEST, TEST);
    const [stored, fresh] = coder.results().slice(-2);
    expect(stored.text).toMatch(/^bug in run 1/);
    expect(stored.text).toMatch(MARK);
    expect(fresh.text).toBe("fixed in run 2.");
    const [first, second] = await coder.calls();
    expect([first.replayed, second.replayed]).toEqual([true, undefined]);
    expect(second.effectId).toBe(first.effectId);
    await coder.say("Later");
    expect(coder.results().at(-2).text).toBe(stored.text);
  });

  test("so does a regeneration that wrote other code", async () => {
    const coder = await openCoder();
    await coder.say("Fix it", [["write", { code: "wrong" }]], TEST);
    await coder.regenerate([["write", { code: "right" }]], TEST, TEST);
    expect(coder.results()[1].text).toMatch(MARK);
    expect(coder.results()[2].text).toBe("right in run 2.");
  });

  test("with nothing changed, asking again meets the next stored repeat, and then a person", async () => {
    const coder = await openCoder();
    await coder.say("Pay twice", CHARGE, CHARGE);
    await coder.regenerate(CHARGE, CHARGE, CHARGE);
    const calls = await coder.calls();
    expect(calls.map(({ replayed }) => replayed)).toEqual([true, true, undefined]);
    expect(calls[2].approval.requestReason).toMatch(/done before.*second time/);
    expect(coder.world.charges).toHaveLength(2);
    await coder.decide(true);
    expect(coder.world.charges.slice(1)).toEqual([calls[1].effectId, calls[1].effectId]);
  });

  test("asking twice in one step is not asking again, whatever has changed", async () => {
    const coder = await openCoder();
    await coder.crashAfter("Pay", CHARGE, [["write", { code: "new" }]]);
    await coder.goOn([...CHARGE, ...CHARGE]);
    expect([(await coder.view()).status, coder.world.charges.length]).toEqual(["waiting", 1]);
  });

  test("a state that differs is a change, and an equal output does not change the state twice", async () => {
    const coder = await openCoder();
    await coder.crashAfter("Pay", CHARGE);
    await coder.goOn(CHARGE, [["mood"]], CHARGE, [["mood"]]);
    expect(new Set(coder.world.charges).size).toBe(1);
    expect(coder.world.charges).toHaveLength(2);
    expect((await coder.view()).state).toEqual({ paid: 5, mood: "good" });
  });

  test("a second run that is declined leaves the first one standing", async () => {
    const coder = await openCoder();
    await coder.crashAfter("Pay", CHARGE, [["mood"]]);
    coder.world.bank = () => Promise.reject(new StetError("failed_precondition", "Declined."));
    await coder.goOn(CHARGE, CHARGE);
    expect(coder.results().at(-1).text).toContain("Declined.");
    expect(await coder.effects()).toMatchObject([{ status: "done", output: "paid" }]);
  });

  test.each([true, false])(
    "the approval of a regenerated call says that it was done (%s)",
    async (approved) => {
      const coder = await openCoder({ call: { toolApproval: { charge: "user-approval" } } });
      await coder.say("Pay", CHARGE);
      await coder.decide(true);
      await coder.regenerate(CHARGE);
      expect((await coder.calls())[0].approval.requestReason).toMatch(
        /done before.*not run it again/,
      );
      await coder.decide(approved);
      expect(coder.results()[0].text).toMatch(
        approved ? MARK : /made before, and that is not undone/,
      );
      expect(coder.world.charges).toHaveLength(1);
    },
  );

  test("whatever kills, continues and regenerations occur, no old result goes unmarked", async () => {
    const write = fc.constantFrom("a", "b", "c").map((code) => [["write", { code }]]);
    const steps = fc.array(fc.oneof(write, fc.constant(TEST), fc.constant(CHARGE)), {
      maxLength: 5,
    });
    const attempts = fc.array(fc.record({ steps, isKilled: fc.boolean() }), {
      minLength: 2,
      maxLength: 4,
    });
    const seen = { marked: 0, reruns: 0, asked: 0 };
    const property = fc.asyncProperty(attempts, async (planned) => {
      const coder = await openCoder();
      const { session, world } = coder;
      let command = { type: "send", id: "input", text: "Work" };
      for (const { steps, isKilled } of planned) {
        let hasReadCharge = false;
        // Each step is checked when the model is next asked, against what the world saw meanwhile.
        let check = () => {};
        const checked = (step) => (prompt) => {
          check(resultsIn(prompt).at(-1));
          const [tests, charges] = [world.tests, [...world.charges]];
          check = ({ tool, text }) => {
            const isMarked = MARK.test(text);
            seen.marked += Number(isMarked);
            if (tool === "test" && world.tests === tests) expect(text).toMatch(MARK);
            if (tool === "test" && world.tests > tests)
              expect(text).toBe(`${world.code} in run ${world.tests}.`);
            if (tool !== "charge") return;
            expect(isMarked).toBe(world.charges.length === charges.length);
            if (!isMarked && charges.length > 0) expect(hasReadCharge).toBe(true);
            seen.reruns += Number(!isMarked && charges.includes(world.charges.at(-1)));
            hasReadCharge = true;
          };
          return step ?? never();
        };
        const all = [...steps, isKilled ? undefined : "Done."].map(checked);
        coder.steps.splice(0, Infinity, ...all);
        await session.command(command);
        const { status } = await session.until(
          (view) => view.status !== "running" || (isKilled && coder.steps.length === 0),
        );
        seen.asked += Number(status === "waiting");
        if (status === "running") await session.crash();
        const regenerate = { type: "regenerate", messageId: "input", whenBusy: "interrupt" };
        command = status === "running" ? { type: "continue" } : regenerate;
        const { turns } = await coder.view();
        expect(turns.filter(({ outcome }) => outcome === "failed")).toEqual([]);
      }
      // A new key is only for a charge that one attempt asked for more often than any before it.
      const asks = planned.map(({ steps }) => steps.filter((step) => step === CHARGE).length);
      expect(new Set(world.charges).size).toBeLessThanOrEqual(Math.max(...asks));
    });
    await fc.assert(property, { seed: 11, numRuns: 40 });
    for (const count of Object.values(seen)) expect(count).toBeGreaterThan(0);
  });
});

describe("E12", () => {
  const kinds = { test: "repeatable", charge: "repeatable" };

  test("a repeatable call runs again at its first asking, under the same key", async () => {
    const coder = await openCoder({ kinds });
    await coder.crashAfter("Fix it", TEST, CHARGE, [["write", { code: "fixed" }]]);
    await coder.goOn(TEST, CHARGE);
    expect(coder.results().at(-2).text).toBe("fixed in run 2.");
    expect(coder.world.charges).toEqual([coder.world.charges[0], coder.world.charges[0]]);
    expect((await coder.view()).state).toEqual({ paid: 5 });
    await coder.regenerate(CHARGE);
    expect([coder.world.charges.length, (await coder.view()).state]).toEqual([3, { paid: 5 }]);
  });

  test("no note tells the model not to repeat it", async () => {
    const coder = await openCoder({ kinds });
    coder.world.bank = never;
    coder.steps.push(CHARGE);
    await coder.session.command({ type: "send", text: "Pay" });
    await coder.session.until(() => coder.world.charges.length > 0);
    await coder.session.crash();
    await coder.goOn("Done.");
    expect(coder.given()).toMatch(/interrupted while it ran.*safe to repeat/);
    await coder.regenerate();
    expect(coder.given()).toContain("went back");
    expect(JSON.stringify(coder.prompts)).not.toMatch(/not repeat/i);
  });
});

describe("E13", () => {
  test("a generator that returns when it is stopped has given no result", async () => {
    async function* execute(_, { abortSignal }) {
      yield { percent: 60 };
      await new Promise((resolve) => abortSignal.addEventListener("abort", resolve));
    }
    const agent = await openAgent({
      tools: () => ({ build: tool({ inputSchema: any, execute }) }),
    });
    agent.steps.push([["build"]]);
    await agent.session.command({ type: "send", text: "Build" });
    await agent.session.until(({ messages }) => JSON.stringify(messages).includes("percent"));
    await agent.give({ type: "stop" });
    await agent.session.advance(1_000);
    expect(await agent.effects()).toEqual([
      expect.not.objectContaining({ output: expect.anything() }),
    ]);
    expect((await agent.effects())[0].status).toBe("unknown");
  });

  test.each([
    ["effect", ["unknown"]],
    ["pure", []],
  ])("an MCP result with isError counts as a throw (%s)", async (kinds, statuses) => {
    const execute = () => ({ isError: true, content: [{ type: "text", text: "Disk full" }] });
    const agent = await openAgent({
      kinds,
      tools: () => ({ save: tool({ inputSchema: any, execute }) }),
    });
    await agent.say("Save", [["save"]]);
    expect(agent.results()).toMatchObject([
      { type: "error-text", text: expect.stringContaining("Disk full") },
    ]);
    expect((await agent.effects()).map(({ status }) => status)).toEqual(statuses);
  });
});

test("E14: a tool's own model makes calls that are in the ledger and not in the prompt", async () => {
  const inner = scriptedModel((prompt) =>
    prompt.length === 1 ? [["buy", { item: "pen" }]] : "Bought.",
  );
  const keys = [];
  const tools = (turn) => {
    const buy = tool({
      inputSchema: any,
      execute: (_, options) => keys.push(turn.call(options).idempotencyKey) && "receipt",
      toModelOutput: () => ({ type: "text", value: "converted" }),
    });
    const execute = () =>
      streamText({
        model: inner.model,
        prompt: "Buy",
        tools: turn.tools({ buy }),
        stopWhen: isStepCount(3),
      }).text;
    return { shop: tool({ inputSchema: any, execute }) };
  };
  const agent = await openAgent({ tools });
  await agent.say("Shop", [["shop"]]);
  await agent.say("And?");
  expect(resultsIn(inner.prompts[1])).toMatchObject([{ tool: "buy", text: "converted" }]);
  expect(agent.results()).toMatchObject([{ tool: "shop", text: "Bought." }]);
  expect(agent.given()).not.toContain("pen");
  expect(await agent.effects()).toMatchObject([
    { tool: "shop", status: "done" },
    { tool: "buy", status: "done", id: keys[0] },
  ]);
});

test("E3: each forgotten effect is named once, however often the reply is regenerated", async () => {
  const coder = await openCoder();
  const { baseSnapshotId: snapshotId } = await coder.view();
  await coder.say(
    "Write",
    Array.from({ length: 60 }, (_, n) => ["write", { code: `v${n}` }]),
  );
  await coder.give({ type: "revert", snapshotId });
  await coder.say("Hello");
  for (let round = 0; round < 6; round++) await coder.regenerate();
  expect(coder.given().match(/went back/g)).toHaveLength(1);
  await coder.regenerate(CHARGE);
  await coder.regenerate();
  expect([/v59/g, /cents/g].map((name) => coder.given().match(name).length)).toEqual([1, 1]);
});

test("S5: an edit keeps the metadata of its input, unless it gives its own", async () => {
  const agent = await openAgent();
  const seen = [];
  agent.hooks.beforeReply = ({ metadata }) => seen.push(metadata);
  await agent.give({ type: "send", id: "a", text: "One", metadata: { model: "large" } });
  await agent.give({ type: "edit", id: "b", messageId: "a", text: "Two" });
  await agent.give({ type: "edit", messageId: "b", text: "Three", metadata: { model: "small" } });
  expect(seen.map(({ model }) => model)).toEqual(["large", "large", "small"]);
});

test("D1: a result that comes after its reply was erased is stored nowhere", async () => {
  const coder = await openCoder();
  const bank = Promise.withResolvers();
  coder.world.bank = () => bank.promise;
  coder.steps.push(CHARGE);
  await coder.session.command({ type: "send", text: "Pay" });
  await coder.session.until(() => coder.world.charges.length > 0);
  await coder.give({ type: "stop" });
  await coder.give({ type: "erase", messageId: (await coder.view()).messages[1].id });
  bank.resolve("4111-1111");
  await coder.session.advance(100);
  await coder.say("Well?");
  expect(await coder.effects()).toMatchObject([{ status: "done" }]);
  const tables = coder.sql.all("SELECT name FROM sqlite_master WHERE type = 'table'");
  const rows = tables.map(({ name }) => coder.sql.all(`SELECT * FROM ${name}`));
  expect(JSON.stringify([rows, coder.prompts])).not.toContain("4111-1111");
});
