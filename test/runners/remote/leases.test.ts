import { once } from "node:events";
import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";
import { codeOf, delta, startWorld } from "./world.ts";

const LEASE_MS = 4_000;

let world: Awaited<ReturnType<typeof startWorld>>;
beforeAll(async () => {
  world = await startWorld({ LEASE_MS: `${LEASE_MS}`, CLAIM_MS: "6000", SNAPSHOT_EVERY: "0" });
});
afterAll(() => world.stop());

async function claimed(resident = false) {
  const session = await world.open();
  const turnId = await session.send("Hello", { id: "hello" });
  const runner = await session.runner();
  const claim = (more = {}) => runner.post("/claim", { runnerId: "one", resident, ...more });
  const { epoch } = (await claim()).body;
  await runner.post("/append", { epoch, batch: 1, chunks: [delta("Half")] });
  return { session, turnId, runner, epoch, claim };
}

/** Heartbeats for longer than a lease, and returns each distinct status. */
async function outlast(runner, epoch: number) {
  const statuses = new Set();
  const until = Date.now() + LEASE_MS * 1.5;
  await eventually(async () => {
    statuses.add((await runner.post("/heartbeat", { epoch })).status);
    return Date.now() > until;
  });
  return [...statuses];
}

const crashed = ({ status }) => status === "crashed";

describe.concurrent("leases", () => {
  test("a turn that nobody claims fails, and the session stays usable", async () => {
    const session = await world.open();
    await session.send("Hello");
    const late = await session.runner();
    const view = await session.settled(({ turns }) => turns[0]?.outcome);
    expect(view).toMatchObject({
      status: "idle",
      turns: [{ outcome: "failed", error: { code: "runner_error" } }],
    });
    expect(codeOf(await late.post("/claim", { runnerId: "one" }))).toBe("409 fenced");
    await session.send("Again");
    const next = await session.runner(late);
    expect((await next.post("/claim", { runnerId: "one" })).status).toBe(200);
  });

  test("C2: the alarm finds a lapsed lease with nobody connected", async () => {
    const { session, turnId } = await claimed();
    await session.watcher.close();
    await eventually(() =>
      world.server.records.some((line) => line.event === "crash" && line.turnId === turnId),
    );
    expect(await session.view()).toMatchObject({
      recovery: { needed: true, turnId },
      messages: [{}, { status: "interrupted", parts: [{ text: "Half" }] }],
    });
  });

  test("T5: a new runner has its own deadline, and the old one is fenced", async () => {
    const { session, runner: old, epoch } = await claimed();
    await session.settled(crashed);
    await world.ann.post(`${session.path}/continue`);
    const next = await session.runner(old);
    const { body: work } = await next.post("/claim", { runnerId: "two" });
    for (const late of [epoch, work.epoch]) {
      const answer = await old.post("/append", { epoch: late, batch: 1, chunks: [delta("Old")] });
      expect(codeOf(answer)).toBe("409 fenced");
    }
    expect(await outlast(next, work.epoch)).toEqual([200]);
    await next.post("/finish", { epoch: work.epoch, chunks: [delta("New")] });
    const view = await session.settled(({ status }) => status === "idle");
    expect(view.messages.map(textOf)).toEqual(["Hello", "Half", "New"]);
  });

  test("C2: a resident runner dies idle after a turn that no snapshot holds", async () => {
    const { session, runner, epoch } = await claimed(true);
    await runner.post("/finish", { epoch });
    expect(await outlast(runner, epoch)).toEqual([200]);
    const view = await session.settled(crashed);
    expect(view.turns).toMatchObject([{ outcome: "completed" }]);
    const { body: receipt } = await world.ann.post(`${session.path}/revert`);
    expect(receipt.discardedInputs).toMatchObject([{ id: "hello" }]);
  });

  test("C2: a resident runner's death costs nothing if the base holds all of memory", async () => {
    const { session, runner, epoch } = await claimed(true);
    await runner.post("/finish", { epoch });
    await world.ann.post(`${session.path}/snapshots`);
    await session.send("Again");
    const next = await session.runner(runner);
    expect((await next.post("/claim", { runnerId: "two" })).body.attempt).toBe(1);
    expect(session.watcher.events.map(({ type }) => type)).not.toContain("recovery-needed");
  });

  test("a claim that waits longer than a lease keeps it", async () => {
    const { session, runner, epoch, claim } = await claimed(true);
    await runner.post("/finish", { epoch });
    expect((await claim({ waitMs: LEASE_MS * 2 })).status).toBe(204);
    expect((await session.view()).status).toBe("idle");
  });

  test("C2: a waiting claim stops renewing the lease when its connection is reset", async () => {
    const { session, runner, epoch } = await claimed(true);
    await runner.post("/finish", { epoch });
    const headers = { authorization: `Bearer ${runner.token}` };
    const waiting = request(`${runner.apiUrl}/claim`, { method: "POST", headers, agent: false });
    waiting.end(JSON.stringify({ runnerId: "one", resident: true, waitMs: 60_000 }));
    await once(waiting.setTimeout(LEASE_MS / 2), "timeout");
    waiting.on("error", () => {}).socket.resetAndDestroy();
    expect((await session.settled(crashed)).recovery.needed).toBe(true);
  });
});
