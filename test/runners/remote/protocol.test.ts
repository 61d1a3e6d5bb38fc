import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Caller } from "../../support/caller.ts";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";
import { RUNNER_SECRET } from "./process.ts";
import { codeOf, delta, startWorld } from "./world.ts";

let world: Awaited<ReturnType<typeof startWorld>>;
beforeAll(async () => {
  world = await startWorld({ LEASE_MS: "120000" });
});
afterAll(() => world.stop());

async function claimed(claim = {}) {
  const session = await world.open();
  const turnId = await session.send("Hello");
  const runner = await session.runner();
  const { body: work } = await runner.post("/claim", { runnerId: "one", ...claim });
  return { session, turnId, runner, work, epoch: work.epoch };
}

test("A6: a dispatch is signed, and is repeated under one id until the turn is claimed", async () => {
  const session = await world.open();
  const turnId = await session.send("Hello");
  const [first, second] = await eventually(() => session.dispatches()[1] && session.dispatches());
  expect(new Webhook(RUNNER_SECRET).verify(first.body, first.headers)).toEqual({
    sessionId: session.id,
    turnId,
    url: `${world.server.url}/api${session.path}/runner`,
    token: second.token,
  });
  expect(second.headers["webhook-id"]).toBe(first.headers["webhook-id"]);
  expect(JSON.stringify(session.watcher.frames)).not.toContain(first.token);
});

test("a claim gives the work, and appends and a finish make the reply and the state", async () => {
  const { session, turnId, runner, work, epoch } = await claimed();
  expect(work).toMatchObject({
    turnId,
    leaseMs: 120_000,
    state: {},
    messages: [{ role: "user", parts: [{ text: "Hello" }] }],
    prompt: [{ role: "user", content: [{ text: "Hello" }] }],
  });
  await runner.post("/append", { epoch, batch: 1, chunks: [delta("Hi")], state: { n: 1 } });
  expect((await runner.post("/heartbeat", { epoch })).status).toBe(200);
  expect((await runner.post("/finish", { epoch })).status).toBe(200);
  const view = await session.settled(({ status }) => status === "idle");
  expect(view.messages[1]).toMatchObject({ status: "complete", parts: [{ text: "Hi" }] });
  expect(view.state).toEqual({ n: 1 });
});

test("a repeated batch is acknowledged once, and a gap names the batch that is expected", async () => {
  const { session, runner, epoch } = await claimed();
  const append = (batch, text) => runner.post("/append", { epoch, batch, chunks: [delta(text)] });
  expect((await append(1, "a")).status).toBe(200);
  expect((await append(1, "a")).status).toBe(200);
  const gap = await append(3, "c");
  expect(codeOf(gap)).toBe("409 conflict");
  expect(gap.body.error.message).toContain("batch 2");
  await append(2, "a");
  expect(textOf((await session.view()).messages[1])).toBe("aa");
});

test("A6: a live lease cannot be claimed, but its holder may repeat a claim until it has written", async () => {
  const { runner, work, epoch } = await claimed();
  expect(codeOf(await runner.post("/claim", { runnerId: "two" }))).toBe("409 conflict");
  expect((await runner.post("/claim", { runnerId: "one" })).body).toEqual(work);
  await runner.post("/append", { epoch, batch: 1, chunks: [delta("a")] });
  expect(codeOf(await runner.post("/claim", { runnerId: "one" }))).toBe("409 conflict");
});

test("E1: a repeated call or result is one effect and one output", async () => {
  const { session, runner, epoch } = await claimed();
  const ids = { epoch, toolCallId: "c1" };
  const call = { ...ids, toolName: "pay", input: {}, kind: "effect", fingerprint: "a".repeat(32) };
  const { body: clearance } = await runner.post("/call", call);
  expect((await runner.post("/call", call)).body).toEqual(clearance);
  const result = { ...ids, key: clearance.key, status: "done", output: "paid" };
  await runner.post("/result", result);
  const { seq } = await session.view();
  expect((await runner.post("/result", result)).body).toEqual({});
  expect((await session.view()).seq).toBe(seq);
  await runner.post("/finish", { epoch });
  const { effects } = (await world.ann.get(`${session.path}/effects`)).body;
  expect(effects).toMatchObject([{ id: clearance.key, status: "done", output: "paid" }]);
});

test.each([
  ["its finish", ({ runner, epoch }) => runner.post("/finish", { epoch })],
  ["a stop", ({ session }) => world.ann.post(`${session.path}/stop`)],
  ["a delete", ({ session }) => world.ann.delete(session.path)],
  [
    "a revert",
    ({ session }) =>
      world.ann.post(`${session.path}/revert`, { snapshotId: session.watcher.view.baseSnapshotId }),
  ],
])("A6, T5: after %s, a token gets only fenced", async (_, end) => {
  const run = await claimed();
  const { runner, epoch, session } = run;
  expect((await end(run)).status).toBe(200);
  const before = await session.view();
  for (const [route, body] of Object.entries({
    claim: { runnerId: "one" },
    append: { epoch, batch: 1, chunks: [delta("late")] },
    heartbeat: { epoch },
    finish: { epoch },
  })) {
    expect(codeOf(await runner.post(`/${route}`, body)), route).toBe("409 fenced");
  }
  expect(await session.view()).toEqual(before);
});

test("A6: a token is good for one session's runner routes, and no other token is", async () => {
  const { session, runner, epoch } = await claimed();
  const other = await claimed();
  const beat = (url, token) => new Caller(url, token).post("/heartbeat", { epoch });
  const absent = `${world.server.url}/api/sessions/absent/runner`;
  for (const answer of [
    await beat(other.runner.apiUrl, runner.token),
    await beat(absent, runner.token),
    await beat(runner.apiUrl, world.ann.token),
    await beat(runner.apiUrl, null),
    await world.server.as({ token: runner.token }).get(session.path),
  ]) {
    expect(codeOf(answer)).toBe("401 unauthenticated");
  }
  expect(world.server.storage("absent").tables()).toEqual([]);
});

test("a malformed or oversized report is refused, and the run goes on", async () => {
  const { session, runner, epoch } = await claimed();
  const append = (chunks) => runner.post("/append", { epoch, batch: 1, chunks });
  const deep = JSON.parse("[".repeat(100) + "]".repeat(100));
  expect(codeOf(await runner.post("/append", "{"))).toBe("400 invalid");
  expect(codeOf(await runner.post("/claim", { runnerId: "one", waitMs: -1 }))).toBe("400 invalid");
  expect(codeOf(await append([{ type: "text-delta" }]))).toBe("400 invalid");
  expect(codeOf(await append([{ type: "data-x", data: deep }]))).toBe("413 too_large");
  expect(codeOf(await append([delta("x".repeat(17 * 2 ** 20))]))).toBe("413 too_large");
  expect((await append([delta("fine")])).status).toBe(200);
  expect(textOf((await session.view()).messages[1])).toBe("fine");
});

test("T6: a finish with an error fails the turn, keeps the partial and starts the queue", async () => {
  const { session, runner, epoch, turnId } = await claimed();
  const queued = await session.send("Next");
  await runner.post("/append", { epoch, batch: 1, chunks: [delta("Half")] });
  await runner.post("/finish", { epoch, error: "Out of disk" });
  const view = await session.watcher.turnEnded(turnId);
  expect(view.turns[0].error).toEqual({ code: "runner_error", message: "Out of disk" });
  expect(view.messages[1]).toMatchObject({ status: "interrupted", parts: [{ text: "Half" }] });
  const next = await session.runner(runner);
  expect((await next.post("/claim", { runnerId: "two" })).body.turnId).toBe(queued);
});

test("a resident runner's waiting claim gets the next turn, and 204 while there is none", async () => {
  const { session, runner, epoch } = await claimed({ resident: true });
  const claim = (more) => runner.post("/claim", { runnerId: "one", resident: true, ...more });
  await runner.post("/finish", { epoch });
  expect((await runner.post("/finish", { epoch })).status).toBe(200);
  expect((await runner.post("/heartbeat", { epoch })).status).toBe(200);
  expect((await claim({ waitMs: 50 })).status).toBe(204);
  const waiting = claim({ waitMs: 60_000 });
  const turnId = await session.send("Again");
  const { body: work } = await waiting;
  expect(work.turnId).toBe(turnId);
  expect(codeOf(await runner.post("/append", { epoch, batch: 1 }))).toBe("409 fenced");

  await runner.post("/finish", { epoch: work.epoch });
  expect((await claim({ resident: false })).status).toBe(204);
  expect(codeOf(await claim())).toBe("409 fenced");
});
