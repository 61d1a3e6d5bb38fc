import { isStepCount, streamText, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent, resultsIn, scriptedModel } from "../../support/agent.ts";
import type { Json } from "../../support/caller.ts";

/**
 * A lead and its workers. A worker's task is the names of the tools that it calls, one in each step. `carry`
 * stands between each message of the tree and its receiver.
 */
async function team(options: Json = {}) {
  const hooks = {
    carry: (_message: Json, deliver: () => Promise<unknown>) => deliver(),
    bought: 0,
    beforeDelegating: (_sessionId: string, _text: string): unknown => undefined,
    whileBuying: (): unknown => undefined,
  };
  const plain = (execute) => tool({ inputSchema: z.object({}), execute });
  const tools = (turn) => ({
    ask: tool({
      inputSchema: z.object({ text: z.string(), background: z.boolean().optional() }),
      async execute(task, call) {
        await hooks.beforeDelegating(turn.sessionId, task.text);
        return turn.call(call).delegate("worker", task);
      },
    }),
    buy: plain(async () => {
      hooks.bought++;
      await hooks.whileBuying();
      return "Bought.";
    }),
    approve: plain(() => "Approved."),
    job: plain((_, call) => turn.call(call).defer({ timeoutMs: 600_000, start() {} })),
  });
  const worker = scriptedModel(async (prompt) => {
    const results = resultsIn(prompt);
    const name = prompt[0].content[0].text.split(" ")[results.length];
    if (name === "hang") await never();
    if (name === "ask") return [["ask", { text: "hang" }]];
    return name ? [[name]] : `Answer: ${results.map(({ text }) => text).join(" ")}`;
  });
  const toolApproval = { approve: "user-approval" } as const;
  const reply = (turn) =>
    streamText({
      model: turn.model(worker.model),
      messages: turn.prompt,
      tools: turn.tools(tools(turn), options.kinds),
      toolApproval,
      stopWhen: isStepCount(20),
      onError() {},
    });
  const agents = { worker: { reply } };
  const agent = await openAgent({ tools, agents, call: { toolApproval }, ...options });
  const root = agent.world.objectOf("test");
  const enter = root.enter.bind(root);
  root.enter = (task: Json): Json =>
    enter((engine) => {
      const hear = (message: Json) => hooks.carry(message, () => engine.hear(message));
      const own = (target: Json, key: string) =>
        key === "hear" ? hear : (target[key].bind?.(target) ?? target[key]);
      return task(new Proxy(engine, { get: own }));
    });
  const start = (...calls) => {
    agent.steps.push(calls);
    return agent.session.command({ type: "send", text: "Go" });
  };
  const idle = () => agent.session.until(({ status }) => status === "idle");
  return Object.assign(hooks, { agent, start, idle, worker });
}

/** Delivers the first `times` messages that match, and loses their answers. */
function losingAnswers(matches: (message: Json) => unknown, times = 1) {
  return async (message: Json, deliver: () => Promise<unknown>) => {
    const answer = await deliver();
    if (matches(message) && times-- > 0) throw new Error("The answer was lost.");
    return answer;
  };
}

test("G3: a child does not run a call that the root is running", async () => {
  const tree = await team();
  tree.whileBuying = never;
  await tree.start(["buy"], ["ask", { text: "buy" }]);
  await tree.agent.session.until(() => tree.worker.prompts.length === 2 || tree.bought === 2);
  expect(tree.bought).toBe(1);
  expect(resultsIn(tree.worker.prompts[1])[0].text).toContain("already under way");
});

test("G3: a child that asks twice about a call which is done gets the stored result both times", async () => {
  const tree = await team();
  tree.carry = losingAnswers(({ question }) => question?.about === "call");
  tree.agent.steps.push([["buy"]]);
  await tree.start(["ask", { text: "buy" }]);
  await tree.idle();
  expect(tree.bought).toBe(1);
  expect(tree.agent.given()).toContain("This call did not run");
});

test("G3: a question that arrives again after its call has ended records no second effect", async () => {
  const tree = await team();
  let again = (): unknown => undefined;
  tree.carry = (message, deliver) => {
    if (message.question?.about === "call") again = deliver;
    return deliver();
  };
  await tree.start(["ask", { text: "buy hang" }]);
  await tree.agent.session.until(() => tree.worker.prompts.length === 2);
  await again();
  const purchases = (await tree.agent.effects()).filter(({ tool }) => tool === "buy");
  expect(purchases).toMatchObject([{ status: "done" }]);
});

test("G2: a result in a report that was overtaken does not stop the child", async () => {
  const tree = await team();
  let last: Json;
  tree.carry = (message, deliver) => {
    last = message;
    return deliver();
  };
  await tree.start(["ask", { text: "hang" }]);
  await tree.agent.session.until(() => tree.worker.prompts.length === 1);
  const result = { status: "failed", errorText: "An earlier turn failed." };
  const overtaken = { ...last, number: last.number - 1, question: undefined, result };
  const root = tree.agent.world.objectOf("test");
  expect(await root.enter((engine) => engine.hear(overtaken))).toEqual({});
});

test("J3: onEvent hears of a child's cancelled wait under one id, which no other event has", async () => {
  const events: Json[] = [];
  const tree = await team({ onEvent: (event) => void events.push(event) });
  const { session } = tree.agent;
  await tree.start(["ask", { text: "job" }]);
  const { waits } = await session.until((view) => view.waits.length > 0);
  const child = session.other(waits[0].sessionId);
  const [job] = (await child.until((view) => view.status === "waiting")).waits;
  tree.carry = losingAnswers(({ type }) => type === "cancelled");
  await session.command({ type: "stop" });
  await session.advance(60_000);
  await tree.agent.say("Next.");
  await session.advance(1_000);
  const [first, again] = events.filter(({ data }) => data.waitId === job.id);
  expect(again.id).toBe(first.id);
  expect(new Set(events.map(({ id }) => id)).size).toBe(events.length - 1);
});

test("G4: a reload lists parked approvals in the order in which they were parked", async () => {
  const tree = await team();
  const { session } = tree.agent;
  await tree.start(["approve"], ["ask", { text: "approve" }]);
  await session.until(({ approvals }) => approvals.length === 2);
  await session.command({ type: "takeover" });
  const parked = (await tree.agent.view()).approvals.filter(({ parked }) => parked);
  expect(parked.map(({ parked }) => parked.waitId !== undefined)).toEqual([true, false]);
});

test("E3: the model is told of a child's effect that reaches the root after a revert", async () => {
  const tree = await team();
  const { agent } = tree;
  let last: Json;
  tree.carry = (message, deliver) => {
    last = message;
    return deliver();
  };
  const { baseSnapshotId } = await agent.view();
  await tree.start(["ask", { text: "hang" }]);
  await agent.session.until(() => tree.worker.prompts.length === 1);
  await agent.give({ type: "revert", snapshotId: baseSnapshotId });
  await agent.say("Start again.");
  // A tool that skips `turn.tools` is recorded only when its child reports it.
  const effect = { id: "k", turnId: "t", tool: "unwrapped", input: {}, status: "done" };
  const report = { ...last, number: last.number + 100, question: undefined, effects: [{ effect }] };
  await agent.world.objectOf("test").enter((engine) => engine.hear(report));
  await agent.say("What has been done?");
  expect(agent.given()).toContain("unwrapped");
});

test("G2, W3: a child whose answer has yet to be reported is not asked again", async () => {
  const tree = await team({ kinds: { ask: "pure" } });
  const { agent } = tree;
  const { promise: mayFinish, resolve: finish } = Promise.withResolvers<void>();
  tree.whileBuying = () => mayFinish;
  const ask = ["ask", { text: "buy", background: true }];
  const askOnceAnswered = async () => {
    finish();
    await answered;
    return [ask];
  };
  const { promise: answered, resolve: noteAnswer } = Promise.withResolvers<void>();
  tree.carry = (message, deliver) => deliver().finally(() => message.result && noteAnswer());
  agent.steps.push([ask], askOnceAnswered);
  await agent.session.command({ type: "send", text: "Go" });
  await agent.session.until(({ turns }) => turns[1]?.outcome);
  expect(tree.worker.prompts).toHaveLength(2);
  expect(agent.given().match(/Answer: /g)).toHaveLength(1);
});

test("G1: a slow pure tool does not take over a delegation that a child has begun meanwhile", async () => {
  const tree = await team({ kinds: { ask: "pure" } });
  const { agent } = tree;
  const { promise: reported, resolve } = Promise.withResolvers<void>();
  tree.beforeDelegating = (sessionId, text) => sessionId === "test" && text === "hang" && reported;
  tree.carry = (message, deliver) => deliver().finally(() => message.effects?.length && resolve());
  await tree.start(["ask", { text: "ask" }], ["ask", { text: "hang" }]);
  const { waits } = await agent.session.until(({ status }) => status === "waiting");
  expect(waits).toHaveLength(1);
  expect((await agent.calls())[1].errorText).toContain("already under way");
});
