import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent } from "../../support/agent.ts";

const count = (text, word) => text.split(word).length - 1;
const outline = ({ messages }) =>
  messages
    .filter(({ remembered }) => remembered)
    .map(({ role, parts }) => (role === "user" ? parts[0].text : "reply"));

/** An agent whose tool `work` runs until the test lets it end. */
async function working(options = {}) {
  const calls = [];
  const execute = (_, { abortSignal }) => new Promise((end) => calls.push({ end, abortSignal }));
  const tools = () => ({ work: tool({ inputSchema: z.object({}), execute }) });
  const agent = await openAgent({ tools, ...options });
  agent.steps.push([["work"]]);
  const first = await agent.session.command({ type: "send", text: "Go" });
  await agent.session.until(() => calls.length === 1);
  const steer = (text, as = agent.session) => as.command({ type: "send", text, whenBusy: "steer" });
  const finish = () => {
    calls.at(-1).end("Worked.");
    return agent.atRest();
  };
  return { ...agent, calls, first, steer, finish };
}

test("R8: the open turn takes a steer before its next step, and no tool is cut", async () => {
  const agent = await working();
  let runs = 0;
  agent.hooks.beforeReply = () => runs++;
  const sent = await agent.steer("Use metres");
  expect(await agent.view()).toMatchObject({
    activity: { kind: "tool" },
    queue: [{ id: sent.messageId, steer: true }],
  });
  expect(agent.calls[0].abortSignal.aborted).toBe(false);
  const view = await agent.finish();
  expect(outline(view)).toEqual(["Go", "reply", "Use metres", "reply"]);
  expect(view.turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
  expect(view.messages.map(({ status }) => status)).toEqual(Array(4).fill("complete"));
  expect(agent.prompts.at(-1).at(-1)).toMatchObject({
    role: "user",
    content: [{ text: "Use metres" }],
  });
  expect(count(agent.given(), "Worked.")).toBe(1);
  expect(runs).toBe(0);
  const answer = await agent.session.query({ type: "turn", turnId: sent.turnId });
  expect([answer.turn.id, answer.message.id]).toEqual([agent.first.turnId, view.messages[3].id]);
});

test("R8, P2: later prompts extend the one that took a steer, and the same call after it is a second effect", async () => {
  const agent = await working();
  await agent.steer("Again");
  agent.steps.push([["work"]]);
  agent.calls[0].end("One.");
  await agent.session.until(() => agent.calls.length === 2);
  await agent.finish();
  const [, second, third] = agent.prompts;
  expect(third.slice(0, second.length)).toEqual(second);
  expect(await agent.effects()).toHaveLength(2);
});

test("R8: a steer that comes during the last step starts the next turn", async () => {
  const agent = await openAgent();
  let sent = null;
  await agent.say("Go", async () => {
    sent = await agent.session.command({ type: "send", text: "Late", whenBusy: "steer" });
    return "Done.";
  });
  const { turns, messages } = await agent.view();
  expect(turns.map(({ id }) => id)).toEqual([turns[0].id, sent.turnId]);
  expect(messages[2].steer).toBeUndefined();
});

test("R8: another user's steer is queued, and only its author can turn an input into one", async () => {
  const agent = await working();
  await agent.session.command({ type: "set-member", userId: "bo", role: "writer" });
  const bo = agent.session.as({ id: "bo" });
  await agent.steer("From Bo", bo);
  const { messageId: inputId } = await agent.session.command({ type: "send", text: "From Ann" });
  await expect(bo.command({ type: "steer", inputId })).rejects.toMatchObject({ code: "forbidden" });
  await agent.session.command({ type: "steer", inputId });
  expect(outline(await agent.finish())).toEqual([
    "Go",
    "reply",
    "From Ann",
    "reply",
    "From Bo",
    "reply",
  ]);
});

test.for(["before", "after"])(
  "R8: a steer is taken once if the object dies %s taking it",
  async (when) => {
    const agent = await working({ recovery: "continue" });
    await agent.steer("Use metres");
    if (when === "after") {
      agent.steps.push(never);
      agent.calls[0].end("Worked.");
      await agent.session.until(() => agent.steps.length === 0);
    }
    await agent.session.crash();
    const view = await agent.atRest();
    expect(view.turns).toMatchObject([{ outcome: "completed", attempts: 2 }]);
    expect(count(agent.given(), "Use metres")).toBe(1);
    expect(outline(view)).toEqual(["Go", "reply", "Use metres", "reply"]);
  },
);

test("R8: a regeneration keeps a steer, an edit goes back to just before it, and a receipt lists it", async () => {
  const agent = await working();
  const { messageId } = await agent.steer("Use metres");
  const { messages, snapshots } = await agent.finish();

  const again = await agent.give({ type: "regenerate", messageId: messages[3].id });
  expect(again.receipt).toMatchObject({ discardedInputs: [], effects: [] });
  expect(count(agent.given(), "Use metres")).toBe(1);

  await agent.give({ type: "regenerate", messageId: messages[0].id });
  expect(outline(await agent.view())).toEqual(["Go", "Use metres", "reply"]);

  const edited = await agent.give({ type: "edit", messageId, text: "Use feet" });
  expect(outline(await agent.view())).toEqual(["Go", "reply", "Use feet", "reply"]);
  expect(edited.receipt.effects).toEqual([]);

  await agent.give({ type: "switch", messageId });
  const receipt = await agent.give({ type: "revert", snapshotId: snapshots[0].id });
  expect(receipt.discardedInputs.map(({ parts }) => parts[0].text)).toEqual(["Go", "Use metres"]);
});

test("R8: a fork has a turn's steers, and can edit one", async () => {
  const agent = await working();
  const { messageId } = await agent.steer("Use metres");
  const { baseSnapshotId: snapshotId } = await agent.finish();
  await agent.session.command({ type: "fork", snapshotId, sessionId: "copy" });
  const fork = agent.session.other("copy");
  await agent.give({ type: "edit", messageId, text: "Use feet" }, fork);
  expect(outline(await agent.view(fork))).toEqual(["Go", "reply", "Use feet", "reply"]);
});
