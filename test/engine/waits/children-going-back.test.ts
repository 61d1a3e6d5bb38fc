import { expect, test } from "vitest";
import { ask, team } from "./team.ts";

const PURE = { kinds: { ask: "pure" } };

/** Waits until the next child is at its gate, and gives its session's id. */
async function atGate(agent, count) {
  await agent.until(() => agent.gates.length === count);
  return (await agent.view()).waits[0].sessionId;
}

test("G2, E12: a regeneration that delegates again gets a new child, which an erasure of the old reply leaves alone", async () => {
  const agent = await team(PURE);
  await agent.start(ask("a buy:ink gate"));
  const first = await atGate(agent, 1);
  agent.gates[0]();
  const messageId = (await agent.idle()).messages[1].id;
  agent.steps.push([ask("a buy:ink gate")]);
  await agent.session.command({ type: "regenerate", messageId });
  expect(await atGate(agent, 2)).not.toBe(first);
  expect(JSON.stringify(agent.worker.prompts.at(-1))).not.toContain("Answer to");
  await agent.session.command({ type: "erase", messageId });
  agent.gates[1]();
  await agent.idle();
  expect([agent.answers(), agent.bought]).toEqual([
    [expect.stringMatching(/^Answer to a/)],
    ["ink"],
  ]);
});

test("G2, E12: a continued turn is told that it may ask again, and the same child goes on", async () => {
  const agent = await team(PURE);
  await agent.start(ask("a gate"));
  const first = await atGate(agent, 1);
  await agent.session.command({ type: "stop" });
  agent.steps.push([ask("a gate")]);
  await agent.session.command({ type: "continue" });
  expect(await atGate(agent, 2)).toBe(first);
  expect(agent.answers()).toEqual([expect.stringContaining("It is safe to repeat.")]);
});

test("G7: erasing a reply cancels a later wait for the same child, and asking again starts a new one", async () => {
  const agent = await team(PURE);
  await agent.start(ask("a gate"));
  const first = await atGate(agent, 1);
  await agent.session.command({ type: "stop" });
  const messageId = (await agent.view()).messages[1].id;
  agent.steps.push([ask("a gate")], [ask("a gate")]);
  await agent.session.command({ type: "continue" });
  await atGate(agent, 2);
  await agent.session.command({ type: "erase", messageId });
  expect(await atGate(agent, 3)).not.toBe(first);
  agent.gates[2]();
  await agent.idle();
  expect(agent.answers().at(-1)).toMatch(/^Answer to a/);
});

test.for(["fails", "is stopped", "is cancelled in the background"])(
  "G2: the parent's model is told what a child that %s had done",
  async (ending) => {
    const agent = await team(PURE);
    await agent.start(ask(ending === "fails" ? "a buy:ink pick:one" : "a buy:ink gate"));
    if (ending !== "fails") await atGate(agent, 1);
    if (ending === "is stopped") await agent.session.command({ type: "stop" });
    if (ending.includes("background")) {
      await agent.session.command({ type: "send", text: "Meanwhile", whenBusy: "steer" });
      const { waits } = await agent.idle();
      await agent.session.command({ type: "cancel-wait", waitId: waits[0].id });
    }
    await agent.idle();
    await agent.say("Try again");
    expect(agent.given()).toMatch(/buy.{1,50}ink.{1,50}done.{1,50}Order 1/);
  },
);

test("D1, G7: in a fork, erasing the reply that delegated erases its children's effects", async () => {
  const agent = await team();
  await agent.start(ask("a ask:b+buy:secret"));
  const { baseSnapshotId: snapshotId } = await agent.idle();
  await agent.session.command({ type: "fork", snapshotId, sessionId: "copy" });
  const copy = agent.session.other("copy");
  const ledger = async () => JSON.stringify(await copy.query({ type: "effects" }));
  expect(await ledger()).toContain('{"item":"secret"}');
  await copy.command({ type: "erase", messageId: (await agent.view(copy)).messages[1].id });
  expect(await ledger()).not.toContain("secret");
});

test.for(["delete", "erase"])(
  "W4, G7: after a %s, onEvent hears that a grandchild's job is cancelled",
  async (type) => {
    const events = [];
    const agent = await team({ onEvent: (event) => void events.push(event) });
    await agent.start(ask("a ask:b+job:export"));
    await agent.until(() => agent.jobs.length === 1);
    await agent.session.command({ type: "send", text: "Meanwhile", whenBusy: "steer" });
    const messageId = (await agent.idle()).messages[1].id;
    await agent.session.command(type === "erase" ? { type, messageId } : { type });
    await agent.session.advance(1_000);
    expect(events.filter(({ data }) => data.waitId === agent.jobs[0])).toMatchObject([
      { type: "wait.cancelled", sessionId: "test" },
    ]);
  },
);

test("G5: a child's late usage goes to onTurnEnd with its own user's next turn, or when the session is deleted", async () => {
  const endings = [];
  const agent = await team({ ...PURE, onTurnEnd: (ending) => void endings.push(ending) });
  await agent.session.command({ type: "set-member", userId: "bob", role: "writer" });
  const stopAtGate = async (count) => {
    await agent.start(ask("a gate"));
    await atGate(agent, count);
    await agent.session.command({ type: "stop" });
    await agent.session.advance(1_000);
  };
  await stopAtGate(1);
  await agent.give({ type: "send", text: "Hello" }, agent.session.as({ id: "bob" }));
  await stopAtGate(2);
  const [first, , last] = (await agent.view()).turns.map(({ usage }) => usage.inputTokens);
  await agent.session.command({ type: "delete" });
  await agent.session.advance(1_000);
  expect(endings.map(({ user, usage, late }) => [user.id, usage.inputTokens, late])).toEqual([
    ["ann", 1, undefined],
    ["bob", 1, undefined],
    ["ann", first, undefined],
    ["ann", last - 1, true],
  ]);
});

test("G2: a stop leaves nothing to settle of a child's own pure delegation", async () => {
  const agent = await team(PURE);
  await agent.start(ask("a ask:b+gate"));
  await atGate(agent, 1);
  await agent.session.advance(1_000);
  await agent.session.command({ type: "stop" });
  await agent.session.advance(1_000);
  expect((await agent.effects()).map(({ status }) => status)).toEqual(["failed", "failed"]);
});

test("G6: an order that changes nobody's access leaves the child's readers alone", async () => {
  const agent = await team();
  await agent.start(ask("a approve:ink gate"));
  const { approvals } = await agent.until((view) => view.approvals.length > 0);
  const childId = (await agent.view()).waits[0].sessionId;
  await agent.session.command({ type: "approve", approvalId: approvals[0].id, approved: true });
  await atGate(agent, 1);
  const log = JSON.stringify(agent.world.objectOf(childId).sql.all("SELECT * FROM log"));
  expect(log.match(/access-changed/g).length).toBe(1);
  await agent.session.command({ type: "set-member", userId: "bob", role: "viewer" });
  await agent.session.advance(0);
  expect((await agent.view(agent.session.other(childId).as({ id: "bob" }))).role).toBe("viewer");
});
