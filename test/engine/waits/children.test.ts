import { expect, test } from "vitest";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { never } from "../../support/agent.ts";
import { ask, team } from "./team.ts";

test("G1, G3, G5: children answer in one turn, and the root has their effects, usage and hooks", async () => {
  const [endings, admitted] = [[], []];
  const agent = await team({
    onTurnEnd: (ending) => void endings.push(ending),
    admitStep: (_, { sessionId }) => void admitted.push(sessionId),
  });
  agent.steps.push([ask("a buy:ink"), ask("b ask:c+buy:pen")]);
  const { turn } = await agent.session.ask("Go");
  expect(agent.answers()[0]).toBe("Answer to a: Order 1");
  expect(agent.answers()[1]).toContain("Answer to c: Order 2");
  const calls = agent.prompts.length + agent.worker.prompts.length;
  expect([turn.outcome, turn.usage.inputTokens, admitted]).toEqual([
    "completed",
    calls,
    Array(calls).fill("test"),
  ]);
  const effects = await agent.effects();
  expect(effects.map(({ status }) => status)).toEqual(Array(5).fill("done"));
  expect(
    effects.filter(({ tool }) => tool === "buy").map(({ sessionId }) => sessionId.slice(0, 6)),
  ).toEqual(["child-", "child-"]);
  await agent.session.advance(0);
  expect(endings).toMatchObject([{ sessionId: "test", usage: { inputTokens: calls } }]);
});

test("G3: a new child with a reworded task does not buy again, and a receipt lists the purchase", async () => {
  const agent = await team();
  const { messageId } = await agent.start(ask("first buy:ink"));
  await agent.idle();
  agent.steps.push([ask("second buy:ink")]);
  const { receipt } = await agent.session.command({ type: "regenerate", messageId });
  await agent.idle();
  expect(receipt.effects.map(({ tool }) => tool)).toEqual(["ask", "buy"]);
  expect(agent.bought).toEqual(["ink"]);
  expect(agent.answers()[0]).toMatch(/second: Order 1.*did not run/s);
});

test("G2: a child recovers by itself, and a kill of the sleeping parent costs nothing", async () => {
  const agent = await team();
  await agent.start(ask("a buy:ink gate"));
  await agent.until(() => agent.gates.length === 1);
  await (await agent.childOf()).crash();
  await agent.session.crash();
  await agent.until(() => agent.gates.length === 2);
  agent.gates[1]();
  expect((await agent.idle()).turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
  expect([agent.bought, agent.prompts.length]).toEqual([["ink"], 2]);
});

test("G2: a parent that is killed in the step that delegated finds its child again with no model call", async () => {
  const agent = await team({ recovery: "continue" });
  await agent.start(ask("a gate"), ["hang", {}]);
  await agent.until(() => agent.gates.length === 1);
  await agent.session.crash();
  await agent.until(({ status }) => status === "waiting");
  expect(agent.prompts).toHaveLength(1);
  agent.gates[0]();
  expect((await agent.idle()).turns).toMatchObject([{ outcome: "completed", attempts: 2 }]);
  expect([agent.given().split("Answer to a").length - 1, agent.worker.prompts.length]).toEqual([
    1, 1,
  ]);
});

test("G2, G5: a child that calls a client's tool, goes too deep or is stopped answers with an error", async () => {
  const agent = await team({ limits: { depth: 1 } });
  await agent.start(ask("a pick:one"), ask("b ask:c"), ask("d gate"));
  await agent.until(({ waits }) => agent.gates.length === 1 && waits.length === 1);
  await (await agent.childOf()).command({ type: "stop" });
  await agent.idle();
  expect(agent.answers()).toEqual([
    expect.stringContaining("only a client"),
    expect.stringContaining("1 levels deep"),
    expect.stringContaining("was stopped"),
  ]);
});

test("G5: children past the limit wait their turn, and the root's caps bind them", async () => {
  let isCapped = false;
  const admitStep = () =>
    isCapped ? Promise.reject(new StetError("rate_limited", "Spent.")) : undefined;
  const agent = await team({ limits: { children: 2 }, admitStep });
  await agent.start(ask("a gate"), ask("b gate"), ask("c gate"), ask("d gate"));
  await agent.session.advance(5_000);
  expect(agent.gates).toHaveLength(2);
  agent.gates[0]();
  await agent.until(() => agent.gates.length === 3);
  isCapped = true;
  for (const open of agent.gates) open();
  expect((await agent.idle()).turns[0].error.code).toBe("over_budget");
  expect(agent.worker.prompts).toHaveLength(3);
});

test("G4: a grandchild's approval is decided in the root, under the root's rules", async () => {
  const events = [];
  const agent = await team({
    canApprove: ({ id }) => id === "ann",
    onEvent: ({ type, sessionId }) => void events.push(`${type} ${sessionId}`),
  });
  await agent.give({ type: "set-member", userId: "bo", role: "writer" });
  agent.steps.push([ask("a ask:b+approve:car")]);
  expect((await agent.session.ask("Go")).status).toBe("waiting");
  const [approval] = (await agent.view()).approvals;
  expect(approval).toMatchObject({
    canDecide: true,
    parked: { call: { toolName: "approve", input: { item: "car" } } },
  });
  const approve = { type: "approve", approvalId: approval.id, approved: true };
  await expect(agent.session.as({ id: "bo" }).command(approve)).rejects.toMatchObject({
    code: "forbidden",
  });
  await agent.session.command(approve);
  expect((await agent.idle()).approvals).toEqual([]);
  expect([agent.bought, events.filter((event) => event.startsWith("approval"))]).toEqual([
    ["car"],
    ["approval.requested test", "approval.decided test"],
  ]);
});

test("G3, G5: a stop ends the whole tree, and what it had used stays counted", async () => {
  const agent = await team();
  await agent.start(ask("a ask:b+buy:ink+gate"));
  await agent.until(() => agent.gates.length === 1);
  const child = await agent.childOf();
  const grandchild = child.other((await agent.view(child)).waits[0].sessionId);
  await agent.session.command({ type: "stop" });
  await grandchild.until(({ status }) => status === "idle");
  await agent.session.advance(1_000);
  expect((await agent.view(grandchild)).turns[0].outcome).toBe("stopped");
  const { waits, turns } = await agent.view();
  // Three calls had finished, and the grandchild's second was cut off.
  expect([waits, turns[0].usage]).toMatchObject([[], { outputTokens: 3, estimated: true }]);
  expect(turns[0].usage.inputTokens).toBeGreaterThan(3);
  expect((await agent.effects()).map(({ status }) => status)).toEqual([
    "unknown",
    "unknown",
    "done",
  ]);
});

test("G2, D2: a stopped delegation by a pure tool leaves nothing for a person to settle", async () => {
  const agent = await team({ kinds: { ask: "pure" } });
  await agent.start(ask("a gate"));
  await agent.until(() => agent.gates.length === 1);
  await agent.session.command({ type: "stop" });
  expect((await agent.effects()).map(({ status }) => status)).toEqual(["failed"]);
});

test("G6: a child takes only reads, steers and stops, from those who have the root's full view", async () => {
  const agent = await team();
  await agent.give({ type: "set-member", userId: "bo", role: "viewer" });
  await agent.start(ask("a gate"));
  await agent.until(() => agent.gates.length === 1);
  const child = await agent.childOf();
  const codeOf = (answer) =>
    answer.then(
      () => "ok",
      ({ code }) => code,
    );
  const reads = (id) => codeOf(child.as({ id }).query({ type: "view" }));
  expect([await reads("bo"), await reads("cy")]).toEqual(["ok", "not_found"]);
  const codes = [];
  for (const command of [
    { type: "delete" },
    { type: "send", text: "Hi" },
    { type: "share" },
    { type: "send", text: "Hi", whenBusy: "steer" },
  ])
    codes.push(await codeOf(child.command(command)));
  expect(codes).toEqual(["forbidden", "forbidden", "forbidden", "ok"]);
  await agent.session.command({ type: "remove-member", userId: "bo" });
  await agent.session.advance(0);
  expect(await reads("bo")).toBe("not_found");
});

test("G6: a send waits for children, and a steer moves them to the background", async () => {
  const agent = await team();
  await agent.start(ask("a gate"));
  await agent.until(() => agent.gates.length === 1);
  const { messageId: inputId } = await agent.session.command({ type: "send", text: "Also this" });
  expect(await agent.view()).toMatchObject({ status: "waiting", queue: [{ id: inputId }] });
  await agent.session.command({ type: "steer", inputId });
  expect(await agent.idle()).toMatchObject({
    waits: [{ background: true }],
    turns: [{ outcome: "completed" }],
  });
  agent.gates[0]();
  const { turns } = await agent.until(({ turns }) => turns[1]?.outcome);
  expect(agent.answers().at(-1)).toBe("Answer to a: ");
  expect(turns[0].usage.inputTokens).toBe(3);
});

test.for(["delete", "erase"])(
  "G7: %s removes the children through a kill, and a fork's delete does not",
  async (type) => {
    const agent = await team();
    await agent.start(ask("a ask:b+buy:secret"));
    const { messages, baseSnapshotId: snapshotId } = await agent.idle();
    const ids = (await agent.effects()).flatMap(({ sessionId }) => sessionId ?? []);
    const stored = () =>
      ids.filter(
        (id) =>
          agent.world.objectOf(id).sql.all("SELECT 1 FROM sqlite_master WHERE name = 'entries'")
            .length > 0,
      );
    await agent.session.command({ type: "fork", snapshotId, sessionId: "copy" });
    await agent.session.other("copy").command({ type: "delete" });
    await agent.session.advance(1_000);
    expect(stored()).toHaveLength(2);

    await agent.world
      .objectOf("test")
      .enter((engine) => Object.assign(engine.platform, { tell: never }) && null);
    const answer = agent.session.command(
      type === "erase" ? { type, messageId: messages[1].id } : { type },
    );
    await agent.session.advance(10_000);
    await answer;
    await agent.session.crash();
    await agent.session.advance(60_000);
    expect(stored()).toEqual([]);
    if (type === "erase") expect(JSON.stringify(await agent.effects())).not.toContain("secret");
  },
);

test("G6: the root shows what a child is doing within a second, however soon after its last report that began", async () => {
  const agent = await team();
  await agent.start(ask("a buy:ink hang:on"));
  await agent.session.advance(1_500);
  expect((await agent.view()).waits[0].progress).toEqual({
    steps: 1,
    activity: "tool",
    tool: "hang",
  });
});

test("G4, E11: a child's approval says so if approving would only replay what another child did", async () => {
  const agent = await team();
  const { messageId } = await agent.start(ask("first approve:car"));
  const asked = async () =>
    (await agent.until(({ approvals }) => approvals.length > 0)).approvals[0];
  const first = await asked();
  await agent.session.command({ type: "approve", approvalId: first.id, approved: true });
  await agent.idle();
  agent.steps.push([ask("second approve:car")]);
  await agent.session.command({ type: "regenerate", messageId });
  expect([first.parked.requestReason, (await asked()).parked.requestReason]).toEqual([
    undefined,
    expect.stringContaining("does not run it again"),
  ]);
});
