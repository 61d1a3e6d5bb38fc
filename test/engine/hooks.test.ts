import { expect, test, vi } from "vitest";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import { never, openAgent } from "../support/agent.ts";
import { USAGE } from "../support/provider-events.ts";
import { eventually } from "../support/wait.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const stage = sharedStage({}, { HOOKS: "on", BILLING_KEY: "a-billing-credential" });
const listed = async (caller, id) =>
  (await caller.get("/sessions")).body.sessions.find((session) => session.id === id);
const listedAs = (caller, id, matches) =>
  eventually(async () => {
    const session = await listed(caller, id);
    return session && matches(session) && session;
  });

test("A4: admit is asked on both transports, and not for a repeat, a stop or a stranger", async () => {
  const chat = await stage.chat();
  await chat.say("Hi", { id: "m1" });
  await chat.send("Hi", { id: "m1" });
  await chat.send("Notice", { reply: false });
  await chat.do("/stop");
  await chat.owner.put(chat.path);
  await stage.server.as("eve").post(`${chat.path}/messages`, { text: "Hi" });
  expect(stage.world.at("admit").map(({ body }) => body.type)).toEqual(["create", "send", "store"]);

  stage.world.on("admit", (call) => call.answer({ refuse: true }));
  const answer = await chat.post("/messages", { text: "More" });
  expect([refusal(answer), answer.headers.get("Retry-After")]).toEqual(["429 rate_limited", "7"]);
  expect((await chat.watcher.command({ type: "send", text: "More" })).error.code).toBe(
    "rate_limited",
  );
  expect(refusal(await chat.owner.put("/sessions/refused"))).toBe("429 rate_limited");
  expect(stage.server.storage("refused").tables()).toEqual([]);
  expect(chat.texts).toEqual(["Hi", "Done.", "Notice"]);
});

test("A4: commands keep their order while admit is slow", async () => {
  const chat = await stage.chat();
  stage.world.hold("admit");
  stage.model.on("Slow", held("Busy"));
  const answers = Promise.all(
    [{ type: "send", text: "Slow" }, { type: "stop" }].map((each) => chat.watcher.command(each)),
  );
  (await stage.world.call("admit", 1)).answer();
  expect((await answers)[1].result).toEqual({ stopped: true });
});

test("onTurnEnd gets the usage, is retried after a failure and a kill, and never touches the turn", async () => {
  const chat = await stage.chat();
  const mine = () => stage.world.at("ended").filter(({ body }) => body.sessionId === chat.id);
  stage.world.on("ended", (call) =>
    call.fail("a-billing-credential at postgres://app:hunter2@db/x"),
  );
  const { turnId } = await chat.say("Hi", { metadata: { plan: "pro" } });
  await eventually(() =>
    stage.server.records.some(
      ({ event, sessionId }) => event === "delivery-failed" && sessionId === chat.id,
    ),
  );
  expect(stage.server.logs.join()).not.toContain("postgres");
  await chat.watcher.close();
  await stage.server.kill();
  const failed = mine().length;
  stage.world.handlers.clear();
  const { body } = await eventually(() => mine()[failed]);
  expect(body).toMatchObject({
    turn: { id: turnId, outcome: "completed" },
    usage: USAGE,
    user: { id: "ann" },
    metadata: { plan: "pro" },
  });
});

test("the directory catches up after failing, with the times of the commits", async () => {
  stage.world.on("directory", (call) => call.fail());
  const chat = await stage.chat();
  await chat.say("Plan the trip");
  expect(await listed(chat.owner, chat.id)).toBeUndefined();
  const failedAt = Date.now();
  stage.world.handlers.clear();
  const session = await listedAs(chat.owner, chat.id, ({ lastAssistantAt }) => lastAssistantAt);
  expect(session).toMatchObject({ title: "Plan the trip", status: "idle", unread: true });
  expect(session.updatedAt).toBeLessThanOrEqual(failedAt);
  await chat.watcher.close();
  await eventually(async () => (await chat.object("alarmAt")) === null);
});

test("a write to the directory that was overtaken changes nothing", async () => {
  const chat = await stage.chat();
  await listedAs(chat.owner, chat.id, Boolean);
  const late = [];
  stage.world.on("directory", (call) =>
    call.body.sessionId === chat.id && late.length === 0 ? late.push(call) : call.answer(),
  );
  await chat.owner.patch(chat.path, { title: "Old" });
  await eventually(() => late[0]);
  await chat.owner.patch(chat.path, { title: "New" });
  await listedAs(chat.owner, chat.id, ({ title }) => title === "New");
  const socket = await chat.owner.socket("/directory/ws");
  late[0].answer();
  await chat.owner.delete(chat.path);
  await socket.frame(({ type, id }) => type === "removed" && id === chat.id);
  expect(JSON.stringify(socket.frames)).not.toContain('"Old"');
});

test("a member's list shows a shared session, unread until it is read, and live", async () => {
  const chat = await stage.chat();
  const bob = await chat.member("bob", "writer");
  const socket = await bob.socket("/directory/ws");
  await chat.send("From Ann", { reply: false });
  await socket.frame(({ session }) => session?.id === chat.id && session.unread);
  expect(await listedAs(chat.owner, chat.id, ({ title }) => title)).toMatchObject({
    unread: false,
  });

  await bob.post(`${chat.path}/read`, { seq: chat.view.seq - 1 });
  await chat.owner.patch(chat.path, { title: "Renamed" });
  expect(await listedAs(bob, chat.id, ({ title }) => title === "Renamed")).toMatchObject({
    unread: true,
    role: "writer",
  });
  await bob.post(`${chat.path}/read`, { seq: chat.view.seq });
  await listedAs(bob, chat.id, ({ unread }) => !unread);
  await chat.owner.delete(`${chat.path}/members/bob`);
  await socket.frame(({ type }) => type === "removed");
  expect((await bob.get("/sessions")).body.sessions).toEqual([]);
});

test("what was said before someone joined is unread for them", async () => {
  const chat = await stage.chat();
  await chat.say("Earlier");
  expect(await listedAs(await chat.member("cat", "viewer"), chat.id, Boolean)).toMatchObject({
    unread: true,
  });
});

test("the list is paged, newest first", async () => {
  const pam = stage.server.as("pam");
  for (const id of ["p1", "p2", "p3"]) {
    await pam.put(`/sessions/${id}`);
    await listedAs(pam, id, Boolean);
  }
  const first = (await pam.get("/sessions?limit=2")).body;
  const second = (await pam.get(`/sessions?limit=2&after=${first.next}`)).body;
  expect([...first.sessions, ...second.sessions].map(({ id }) => id)).toEqual(["p3", "p2", "p1"]);
  expect([first.hasMore, second.hasMore]).toEqual([true, false]);
});

test("T4, A4: a stop that names the open turn does not wait for admit, which is given up on", async () => {
  const admit = (_user, { text }) => (text === "Next" ? never() : undefined);
  const { session, steps } = await openAgent({ admit });
  steps.push(never);
  const { turnId } = await session.command({ type: "send", text: "Go" });
  const answered = vi.fn();
  const hung = session.command({ type: "send", text: "Next" }).then(answered, answered);
  expect(await session.command({ type: "stop", turnId })).toEqual({ stopped: true });
  expect(answered).not.toHaveBeenCalled();
  await session.advance(FIXED_LIMITS.admitMs);
  await hung;
  expect(answered.mock.calls).toMatchObject([[{ code: "unavailable" }]]);
});

test("C1: while jobs cannot be written, the alarm rests between tries", async () => {
  stage.world.on("directory", (call) => call.fail());
  const chat = await stage.chat();
  await eventually(() =>
    stage.world.at("directory").some(({ body }) => body.sessionId === chat.id),
  );
  await chat.object(
    "sql",
    "CREATE TRIGGER broken BEFORE INSERT ON jobs BEGIN SELECT RAISE(ABORT, 'disk is gone'); END",
  );
  await eventually(() =>
    stage.server.records.some(({ event, sessionId }) => event === "fault" && sessionId === chat.id),
  );
  const [{ due_at: dueAt }] = await chat.object("sql", "SELECT due_at FROM jobs");
  expect(await eventually(() => chat.object("alarmAt"))).toBeGreaterThanOrEqual(dueAt + 2_000);
  await chat.object("sql", "DROP TRIGGER broken");
});
