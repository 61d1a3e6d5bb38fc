import { expect, test } from "vitest";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const stage = sharedStage({ commitIntervalMs: 60_000, unwatchedCommitIntervalMs: 60_000 });

test("T3, P2: a stop keeps the reply under its id, and the next prompt says it was cut off", async () => {
  const chat = await stage.chat();
  const blocks = [{ text: ["a", "b", "c", "d", "e", "never"] }];
  stage.model.on("Count", { blocks, holdAfter: '"e"' });
  const { turnId } = await chat.send("Count", { metadata: { tellAt: "e" } });
  await stage.world.call("heard");
  const { id } = (await chat.shows("a")).messages.at(-1);

  expect((await chat.post("/stop", { turnId })).body).toEqual({ stopped: true });
  const stored = (await chat.get()).messages.at(-1);
  expect(stored).toMatchObject({ id, status: "interrupted" });
  expect(textOf(stored)).toBe("abcde");

  expect(await (await stage.model.request("Count")).aborted).toBe(true);

  await chat.say("continue");
  expect((await stage.model.request("continue")).text).toMatch(
    /abcde[\s\S]*interrupted[\s\S]*continue/,
  );
  await chat.agrees();
});

test("T3: a stop before any output leaves no message, and the model is told", async () => {
  const chat = await stage.chat();
  stage.model.on("Wait", { blocks: [{ text: "Late" }], holdAfter: 1 });
  await chat.send("Wait");
  await stage.model.request("Wait");
  await chat.do("/stop");
  expect(chat.texts).toEqual(["Wait"]);
  expect(chat.view.turns[0].outcome).toBe("stopped");
  await chat.say("Again");
  expect((await stage.model.request("Again")).text).toContain("interrupted");
  await chat.agrees();
});

test("L5: the first output commits at once, and a reply within one interval arrives whole", async () => {
  const chat = await stage.chat();
  stage.model.on("Hi", { blocks: [{ text: ["ha", "ha", "ha", "!"] }], holdAfter: '"ha"' });
  const { turnId } = await chat.send("Hi");
  await chat.shows("ha");
  (await stage.model.request("Hi")).release();
  await chat.watcher.turnEnded(turnId);
  expect(chat.texts).toEqual(["Hi", "hahaha!"]);
  const deltas = chat.watcher.events.flatMap(({ chunks = [] }) =>
    chunks.flatMap(({ delta }) => delta ?? []),
  );
  expect(deltas).toEqual(["ha", "haha!"]);
});

test("T2, T4: with every client gone, the reply is stored once, from one model call", async () => {
  const chat = await stage.chat();
  stage.model.on("Go", held("Start"));
  await chat.send("Go");
  const { id } = (await chat.shows("Start")).messages.at(-1);
  await chat.watcher.close();
  (await stage.model.request("Go")).release();
  await eventually(() => stage.server.records.some(({ messageId }) => messageId === id));
  await chat.reconnect();
  expect(chat.view.messages.slice(1)).toMatchObject([{ id, status: "complete" }]);
  expect(chat.texts[1]).toBe("Start and the rest.");
  expect(stage.model.requests).toHaveLength(1);
  await chat.agrees();
});

test("T4, T5: a stop is immediate when the reply ignores its signal, and later output is refused", async () => {
  const chat = await stage.chat();
  stage.world.hold("deaf");
  await chat.script(["Seen", { wait: "deaf" }, " late", { state: { notes: ["late"] } }]);
  const gate = await stage.world.call("deaf");
  await chat.do("/stop");
  gate.answer();
  await chat.say("Next");
  expect(chat.texts).toEqual(["Go", "Seen", "Next", "Done."]);
  expect(chat.view.state).toEqual({ notes: [] });
  await chat.agrees();
});

test("T4: a late stop does not touch a later turn", async () => {
  const chat = await stage.chat();
  const first = await chat.say("One");
  stage.model.on("Two", held("Busy"));
  await chat.send("Two");
  expect(await chat.do("/stop", { turnId: first.turnId })).toEqual({ stopped: false });
  expect(chat.view.status).toBe("running");
});

test("T1: a send during a turn is queued, withdrawn, refused or put first", async () => {
  const chat = await stage.chat();
  stage.model.on("First", held("Busy"));
  await chat.send("First");
  await chat.shows("Busy");
  const queued = await chat.send("Queued");
  const withdrawn = await chat.send("Withdrawn");
  expect(chat.view.queue.map(textOf)).toEqual(["Queued", "Withdrawn"]);
  expect(chat.texts).toEqual(["First", "Busy"]);
  expect(refusal(await chat.post("/messages", { text: "No", whenBusy: "reject" }))).toBe(
    "409 busy",
  );
  expect(await chat.do("/stop", { turnId: withdrawn.turnId })).toEqual({ stopped: true });
  await chat.agrees();

  await chat.send("Urgent", { whenBusy: "interrupt" });
  await chat.watcher.turnEnded(queued.turnId);
  expect(chat.texts).toEqual(["First", "Busy", "Urgent", "Done.", "Queued", "Done."]);
  await chat.agrees();
});

test("T1: a notice is shown before the draft, and reaches the model after it", async () => {
  const chat = await stage.chat();
  stage.model.on("Ask", held("Busy"));
  const { turnId } = await chat.send("Ask");
  await chat.shows("Busy");
  expect(await chat.send("Notice", { reply: false })).toMatchObject({ turnId: null });
  expect(chat.texts).toEqual(["Ask", "Notice", "Busy"]);
  (await stage.model.request("Ask")).release();
  await chat.watcher.turnEnded(turnId);
  await chat.say("Then");
  expect((await stage.model.request("Then")).text).toBe("Ask\nBusy and the rest.\nNotice\nThen");
  await chat.agrees();
});

test("T6: a reply that throws fails its turn, tells only the log where, and the queue goes on", async () => {
  const chat = await stage.chat();
  stage.world.hold("gate");
  const failed = await chat.script([
    "Part",
    { wait: "gate" },
    { throws: "db is down, password=hunter2hunter2" },
  ]);
  const next = await chat.send("Next");
  (await stage.world.call("gate")).answer();
  await chat.watcher.turnEnded(next.turnId);
  expect(chat.view.turns[0]).toMatchObject({ outcome: "failed", error: { code: "runner_error" } });
  expect(chat.texts).toEqual(["Go", "Part", "Next", "Done."]);
  expect(JSON.stringify(chat.watcher.frames)).not.toContain("db is down");
  const line = await eventually(() =>
    stage.server.records.find(({ turnId }) => turnId === failed.turnId),
  );
  expect(line).toMatchObject({
    event: "turn-ended",
    sessionId: chat.id,
    durationMs: expect.any(Number),
  });
  expect(line.cause).toMatch(/^Error at perform \(/);
  expect(line.cause).not.toContain("db is down");
  expect(JSON.stringify(line)).not.toContain("Part");
});

test.each([
  ["stream_incomplete", [{ type: "start" }, "Half"]],
  ["stream_incomplete", ["Half", { type: "abort" }]],
  ["provider_error", ["Half", { type: "error", errorText: "Overloaded" }, { type: "finish" }]],
  ["runner_error", ["Ha", "lf", { type: "no-such-chunk" }]],
  ["runner_error", ["Half", { mutates: true }]],
])("T6: chunks that end badly fail the turn with %s", async (code, script) => {
  const chat = await stage.chat();
  await chat.watcher.turnEnded((await chat.script(script)).turnId);
  expect(chat.view.turns[0]).toMatchObject({ outcome: "failed", error: { code } });
  expect(chat.texts).toEqual(["Go", "Half"]);
  await chat.agrees();
});

test("L3: a repeat gives the first answer, another body conflicts, and text is not identity", async () => {
  const chat = await stage.chat();
  const bob = await chat.member("bob", "writer");
  const first = await chat.say("yes", { id: "m1" });
  expect((await chat.post("/messages", { text: "yes" }, { "Idempotency-Key": "m1" })).body).toEqual(
    first,
  );
  expect((await chat.watcher.command({ type: "send", id: "m1", text: "yes" })).result).toEqual(
    first,
  );
  expect(refusal(await chat.post("/messages", { id: "m1", text: "no" }))).toBe("409 conflict");
  expect(refusal(await bob.post(`${chat.path}/messages`, { id: "m1", text: "yes" }))).toBe(
    "409 conflict",
  );
  expect(refusal(await chat.post("/messages", { id: "m2", text: " " }))).toBe("400 invalid");
  await chat.say("yes", { id: "m2" });
  expect(chat.texts).toEqual(["yes", "Done.", "yes", "Done."]);
  expect(stage.model.requests).toHaveLength(2);
});

test("L4: a send cannot take the id of a stored message", async () => {
  const chat = await stage.chat();
  await chat.say("Hi");
  const { id } = chat.view.messages[1];
  expect(refusal(await chat.post("/messages", { id, text: "Forged" }))).toBe("409 conflict");
  expect((await chat.get()).messages.map(textOf)).toEqual(["Hi", "Done."]);
});

test("server code gives the same commands through a handle", async () => {
  const { body } = await stage.server.as(null).post("/handle/nightly", { text: "Report" });
  expect(body.view.messages).toMatchObject([
    { id: body.sent.messageId, author: "cron" },
    { status: "complete" },
  ]);
  expect(body.refusal).toBe("failed_precondition");
});

test("T4: a stop ends the model call even if the reply did not pass the signal on", async () => {
  const chat = await stage.chat();
  stage.model.on("Go", held("Half"));
  await chat.send("Go", { metadata: { deaf: true } });
  await chat.shows("Half");
  await chat.do("/stop");
  expect(await (await stage.model.request("Go")).aborted).toBe(true);
});
