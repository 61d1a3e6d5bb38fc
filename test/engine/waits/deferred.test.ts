import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { never, openAgent } from "../../support/agent.ts";
import { build, builder, DONE, HOUR } from "./builder.ts";

test("W1, W2: a deferred call waits with no run, through a kill, and its result resumes the turn", async () => {
  const agent = await builder();
  await agent.say("Build it", [build()]);
  const deadline = agent.session.now() + HOUR;
  const { status, waits, activity } = await agent.view();
  expect([status, activity.kind, await agent.statuses()]).toEqual(["waiting", "wait", ["running"]]);
  expect(waits).toMatchObject([{ id: agent.jobs[0].id, kind: "deferred", background: false }]);
  expect(JSON.stringify(await agent.view())).not.toContain(agent.jobs[0].token);
  expect(waits[0].deadline).toBeGreaterThan(deadline - 1_000);
  await agent.session.advance(60_000);
  expect(agent.world.clock.now() + agent.world.clock.nextInMs).toBe(waits[0].deadline);

  await agent.session.crash();
  expect(await agent.report({ progress: 0.5 })).toBe("accepted");
  expect((await agent.view()).waits[0].progress).toBe(0.5);
  expect([await agent.report(DONE), await agent.report(DONE)]).toEqual(["accepted", "duplicate"]);
  expect(agent.results()).toMatchObject([{ text: '{"url":"https://app.test"}' }]);
  expect(await agent.view()).toMatchObject({
    waits: [],
    turns: [{ outcome: "completed", attempts: 1 }],
  });
  expect([await agent.statuses(), agent.jobs.length, agent.cancelled()]).toEqual([["done"], 1, []]);
});

test("W2: a bad report gets a code and leaves the wait open, and the token can do nothing else", async () => {
  const agent = await builder({ limits: { replyBytes: 50_000 } });
  await agent.say("Build it", [build(), build("docs")]);
  const [first, second] = agent.jobs;
  const codeOf = (answer) => answer.catch(({ code }) => code);
  const bad = [
    {},
    { output: { url: 1 } },
    { ...DONE, errorText: "Both" },
    { output: { url: "x".repeat(60_000) } },
    { progress: "x".repeat(9_000) },
  ];
  const codes = [];
  for (const body of bad) codes.push(await codeOf(agent.report(body)));
  expect(codes).toEqual(["invalid", "invalid", "invalid", "too_large", "too_large"]);
  expect(await codeOf(agent.report(DONE, { ...first, token: second.token }))).toBe(
    "unauthenticated",
  );
  expect(await codeOf(agent.withToken(first.token, { type: "stop" }))).toBe("unauthenticated");
  expect((await agent.view()).waits).toHaveLength(2);
});

test("W2: a result that comes before start has returned is kept", async () => {
  const agent = await builder({
    onStart: ({ id, token }) =>
      agent.withToken(token, { type: "report-wait", waitId: id, ...DONE }),
  });
  await agent.say("Build it", [build()]);
  expect([agent.results()[0].text, agent.prompts.length]).toEqual([
    '{"url":"https://app.test"}',
    2,
  ]);
});

test.for(["errorText", "throw", "deadline"])(
  "W1, W2: after an %s the effect is unknown, and the model is told",
  async (how) => {
    const agent = await builder({
      onStart: () => how === "throw" && Promise.reject(new Error("No.")),
    });
    await agent.say("Build it", [build()]);
    if (how === "errorText") await agent.report({ errorText: "No." });
    if (how === "deadline") await agent.session.advance(HOUR);
    expect(agent.results()[0].text).toContain("outcome is unknown");
    expect([await agent.statuses(), (await agent.view()).status]).toEqual([["unknown"], "idle"]);
    expect(await agent.report(DONE)).toBe(how === "errorText" ? "duplicate" : "late");
  },
);

test("W2, A7: a token that an error repeats reaches neither the model nor a reader", async () => {
  const agent = await builder({
    onStart: ({ token }) => Promise.reject(new Error(`Refused: ${token}`)),
  });
  await agent.say("Build it", [build()]);
  expect(agent.given()).toContain("Refused");
  expect(agent.given() + JSON.stringify(await agent.view())).not.toContain(agent.jobs[0].token);
});

test("W1: a kill before start returns is a crash, and the token stays valid", async () => {
  const agent = await builder({ onStart: never });
  agent.steps.push([build()]);
  await agent.session.command({ type: "send", text: "Build it" });
  await agent.session.until(() => agent.jobs.length === 1);
  await agent.session.crash();
  expect([(await agent.view()).status, await agent.statuses()]).toEqual(["crashed", ["unknown"]]);
  expect(await agent.report(DONE)).toBe("accepted");
  expect(await agent.statuses()).toEqual(["done"]);
});

test.for(["queue", "interrupt", "steer"])(
  "W3: a send with %s moves a wait to the background, and the result starts a turn",
  async (whenBusy) => {
    const admitted = [];
    const agent = await builder({
      admit: (user, { waitId }) => void (waitId && admitted.push(user.id)),
    });
    await agent.say("Build it", [build(), build("docs")]);
    agent.steps.push([build()]);
    await agent.give({ type: "send", text: "Is it done?", whenBusy });
    expect(agent.results().map(({ text }) => /still running|under way/.exec(text)[0])).toEqual([
      "still running",
      "still running",
      "under way",
    ]);
    const { status, waits, turns } = await agent.view();
    expect([status, waits.map(({ background }) => background), agent.jobs.length]).toEqual([
      "idle",
      [true, true],
      2,
    ]);

    await agent.report(DONE, agent.jobs[1]);
    expect((await agent.view()).turns).toHaveLength(turns.length);
    await agent.report({ output: { url: "first" } }, agent.jobs[0]);
    expect((await agent.view()).turns).toHaveLength(turns.length + 1);
    expect(
      agent
        .results()
        .slice(-2)
        .map(({ text }) => JSON.parse(text).url),
    ).toEqual(["first", "https://app.test"]);
    expect([admitted, await agent.statuses()]).toEqual([["ann"], ["done", "done"]]);

    await agent.give({ type: "regenerate", messageId: (await agent.view()).messages.at(-1).id });
    expect([agent.results().length, agent.jobs.length]).toEqual([5, 2]);
  },
);

test.for([
  [{ limits: { unattendedFirings: 0 } }],
  [
    {
      admit: (_, { waitId }) =>
        waitId ? Promise.reject(new StetError("forbidden", "No.")) : undefined,
    },
  ],
])(
  "W3: a result that may start no turn reaches the model in the next one (%#)",
  async ([options]) => {
    const agent = await builder({ background: true, ...options });
    await agent.say("Build it", [build()]);
    expect((await agent.view()).status).toBe("idle");
    await agent.report(DONE);
    expect((await agent.view()).turns).toHaveLength(1);
    await agent.say("Well?");
    expect(agent.given()).toContain("https://app.test");
  },
);

test("W3: a job's error that may start no turn reaches the model in the next one", async () => {
  const agent = await builder({ background: true, limits: { unattendedFirings: 0 } });
  await agent.say("Build it", [build()]);
  await agent.report({ errorText: "The disk is full." });
  await agent.say("Well?");
  expect(agent.given()).toContain("The disk is full.");
});

test("W4: a stop cancels a wait, a late result settles it and starts no turn, and a repeat needs approval", async () => {
  const agent = await builder();
  const { messageId } = await agent.say("Build it", [build()]);
  await agent.give({ type: "stop" });
  await agent.session.advance(0);
  expect([await agent.statuses(), agent.cancelled(), (await agent.view()).waits]).toEqual([
    ["unknown"],
    [agent.jobs[0].id],
    [],
  ]);

  agent.steps.push([build()]);
  const { receipt } = await agent.give({ type: "regenerate", messageId });
  expect(receipt.effects).toMatchObject([{ status: "unknown" }]);
  await agent.give({
    type: "approve",
    approvalId: (await agent.view()).approvals[0].id,
    approved: true,
  });
  const [first, second] = agent.jobs;
  expect([second.key, second.token === first.token]).toEqual([first.key, false]);

  await agent.give({ type: "cancel-wait", waitId: second.id });
  const { turns } = await agent.view();
  expect(await agent.report(DONE, first)).toBe("late");
  expect([await agent.statuses(), (await agent.view()).turns]).toEqual([["done"], turns]);
});

test("W4: the stop of someone who could not approve the call moves it to the background, and a revert cancels it", async () => {
  const agent = await builder({ canApprove: ({ id }) => id === "ann" });
  const { baseSnapshotId: snapshotId } = await agent.view();
  await agent.give({ type: "set-member", userId: "bo", role: "writer" });
  await agent.say("Build it", [build()]);
  const bo = agent.session.as({ id: "bo" });
  await agent.give({ type: "stop" }, bo);
  await expect(bo.command({ type: "cancel-wait", waitId: agent.jobs[0].id })).rejects.toMatchObject(
    { code: "forbidden" },
  );
  expect((await agent.view()).waits).toMatchObject([{ background: true }]);

  await agent.give({
    type: "fork",
    snapshotId: (await agent.view()).baseSnapshotId,
    sessionId: "copy",
  });
  expect((await agent.session.other("copy").query({ type: "effects" })).effects).toMatchObject([
    { status: "unknown" },
  ]);

  expect((await agent.give({ type: "revert", snapshotId })).effects).toMatchObject([
    { status: "unknown" },
  ]);
  await agent.session.advance(0);
  expect([(await agent.view()).waits, agent.cancelled()]).toEqual([[], [agent.jobs[0].id]]);
});

test("W5: ask goes on through a wait for a job", async () => {
  const agent = await builder();
  agent.steps.push([build()]);
  const asked = agent.session.ask("Build it");
  await agent.session.until(({ status }) => status === "waiting");
  await agent.session.command({ type: "report-wait", waitId: agent.jobs[0].id, ...DONE });
  expect((await asked).turn.outcome).toBe("completed");
});

/** An agent whose tool `publish` writes a file, counts in the state, and then defers. */
async function publisher() {
  const ids = [];
  const execute = async (turn, options) => {
    const call = turn.call(options);
    await call.workspace.write("log.txt", "Published");
    call.update(({ count = 0 }) => ({ count: count + 1 }));
    return call.defer({ timeoutMs: HOUR, start: ({ id }) => ids.push(id) });
  };
  const tools = (turn) => ({
    publish: tool({ inputSchema: z.object({}), execute: (_, options) => execute(turn, options) }),
  });
  const agent = await openAgent({ tools });
  const finish = () => agent.give({ type: "report-wait", waitId: ids.at(-1), output: "Live" });
  const write = (path) => agent.session.command({ type: "write-file", path, text: "Mine" });
  const paths = async () =>
    (await agent.session.query({ type: "workspace" })).files.map(({ path }) => path);
  return { ...agent, finish, write, paths };
}

test("E7, E11: a stored deferred result brings its call's changes, and a rerun is counted and marked", async () => {
  const agent = await publisher();
  const { messageId } = await agent.say("Publish", [["publish"]]);
  await agent.finish();
  agent.steps.push([["publish"]], [["publish"]]);
  await agent.give({ type: "regenerate", messageId });
  expect([(await agent.view()).state, await agent.paths()]).toEqual([{ count: 1 }, ["log.txt"]]);

  await agent.give({
    type: "approve",
    approvalId: (await agent.view()).approvals[0].id,
    approved: true,
  });
  await agent.finish();
  expect(agent.results().at(-1).text).toMatch(/^Live.*may have recognised the key/s);
  expect(await agent.effects()).toMatchObject([{ status: "done", times: 2 }]);
});

test("V2, V4: after a deferred result, the model reads of its call's refused write and of what people changed", async () => {
  const agent = await publisher();
  await agent.say("Publish", async () => (await agent.write("log.txt")) && [["publish"]]);
  await agent.write("other.txt");
  await agent.finish();
  expect(agent.results()[0].text).toMatch(/^Live.*none of its changes.*other\.txt/s);
  expect(agent.prompts[1].slice(0, 1)).toEqual(agent.prompts[0]);
});
