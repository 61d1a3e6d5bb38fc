import { afterAll, beforeAll, expect, test } from "vitest";
import { type Server, startServer } from "../support/server.ts";

let server: Server;

beforeAll(async () => {
  server = await startServer({
    entry: "test/app/shifted-clock-worker.ts",
    vars: { TURNS_PER_MINUTE: "2" },
  });
});
afterAll(() => server.stop());

async function send(user: string, sessionId: string, body: object = {}) {
  await server.as(user).put(`/sessions/${sessionId}`);
  return server.as(user).post(`/sessions/${sessionId}/messages`, { text: "hi", ...body });
}

async function statuses(user: string, sessionIds: string[]) {
  const answers = await Promise.all(sessionIds.map((id) => send(user, id)));
  return answers.map(({ status }) => status).sort();
}

test("A4: one quota covers a user's sessions and both transports", async () => {
  expect((await send("ann", "a1")).status).toBe(200);
  const watcher = await server.as("ann").watch("a1");
  expect((await watcher.command({ type: "send", text: "hi" })).type).toBe("ack");

  const overHttp = await send("ann", "a2");
  expect(overHttp).toMatchObject({ status: 429, body: { error: { code: "rate_limited" } } });
  expect(Number(overHttp.headers.get("retry-after"))).toSatisfy((s: number) => s >= 1 && s <= 60);
  expect((await server.as("ann").get("/sessions/a2")).body.messages).toEqual([]);
  expect((await watcher.command({ type: "send", text: "hi" })).error.code).toBe("rate_limited");

  expect((await watcher.command({ type: "stop" })).type).toBe("ack");
  expect((await send("bob", "b1")).status).toBe(200);
});

test("A4: a repeat, and a send that starts no turn, cost no turn", async () => {
  for (const body of [{ id: "same" }, { id: "same" }, { reply: false }, {}, { id: "same" }]) {
    expect((await send("cy", "c1", body)).status).toBe(200);
  }
  expect((await send("cy", "c1")).status).toBe(429);
});

test.each([
  ["plain", "dee"],
  ["unicode", "Zoë 😀"],
  ["hex", "ab".repeat(32)],
])("sends at the same moment are counted exactly, for a %s user id", async (kind, user) => {
  const sessionIds = [1, 2, 3, 4].map((n) => `${kind}${n}`);
  expect(await statuses(user, sessionIds)).toEqual([200, 200, 429, 429]);
});

test("A4: large sends that start no turn, imports and forks are limited too", async () => {
  const loop = async (times, act) => {
    const answers = [];
    for (let n = 0; n < times; n++) answers.push((await act(n)).status);
    return answers;
  };
  const large = { reply: false, text: "x".repeat(8_000_000) };
  expect(await loop(6, () => send("hal", "h1", large))).toEqual([...Array(5).fill(200), 429]);

  const ida = server.as("ida");
  const { baseSnapshotId: snapshotId } = (await ida.put("/sessions/i")).body;
  const fork = () => ida.post("/sessions/i/fork", { snapshotId });
  const bring = (n) => ida.post(`/sessions/i${n}/import`, [{ role: "user", content: "Hi" }]);
  expect(await loop(4, fork)).toEqual(Array(4).fill(200));
  expect(await loop(9, bring)).toEqual([...Array(8).fill(200), 429]);
  expect((await fork()).status).toBe(429);
});

test("the count survives a kill", async () => {
  expect(await statuses("eve", ["e1", "e2"])).toEqual([200, 200]);
  await server.kill();
  expect((await send("eve", "e3")).status).toBe(429);
});

test("the quota is whole again a minute later, and after the clock goes back", async () => {
  for (const [round, shift] of ["0", "60000", "0"].entries()) {
    await server.restart({ vars: { CLOCK_SHIFT_MS: shift } });
    const sessionIds = [1, 2, 3].map((n) => `g${round}-${n}`);
    expect(await statuses("gus", sessionIds)).toEqual([200, 200, 429]);
  }
});

test("TURNS_PER_MINUTE=0 is no limit", async () => {
  await server.restart({ vars: { TURNS_PER_MINUTE: "0" } });
  expect(await statuses("fay", ["f1", "f2", "f3"])).toEqual([200, 200, 200]);
});
