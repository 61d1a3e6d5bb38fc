import { describe, expect, test } from "vitest";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";
import { held, refusal, sharedStage } from "./stage.ts";

describe("manual recovery", () => {
  const stage = sharedStage({ watchIntervalMs: 400 });

  async function crashed() {
    const chat = await stage.chat();
    stage.model.on("Doomed", held("Partial"), "The rest.");
    await chat.say("Kept");
    const sent = await chat.send("Doomed");
    await chat.shows("Partial");
    await chat.send("Queued");
    await chat.crash();
    return { chat, ...sent };
  }

  test("C1, C2, S3: after SIGKILL the alarm alone notices, and a revert forgets the lost inputs", async () => {
    const [chat, silent, finished, stopped] = await Promise.all(
      [1, 2, 3, 4].map(() => stage.chat()),
    );
    await chat.say("Kept");
    await finished.say("Over");
    stage.model.on("Doomed", held("Partial"));
    stage.model.on("Silent", { blocks: [{ text: "None" }], holdAfter: 0 });
    stage.model.on("Stopped", held("Half"));
    await Promise.all([chat.send("Doomed"), silent.send("Silent"), stopped.send("Stopped")]);
    await chat.send("Queued");
    await Promise.all([
      chat.shows("Partial"),
      stopped.shows("Half"),
      stage.model.request("Silent"),
    ]);
    await stopped.do("/stop");
    const calls = stage.model.requests.length;

    await stage.server.kill();
    const noticed = ({ id }) =>
      stage.server.records.some(({ event, sessionId }) => event === "crash" && sessionId === id);
    await eventually(() => noticed(chat) && noticed(silent));
    for (const each of [chat, silent, finished, stopped]) await each.reconnect();
    expect([chat, silent, finished, stopped].map(({ view }) => view.status)).toEqual([
      "crashed",
      "crashed",
      "idle",
      "idle",
    ]);
    expect(silent.texts).toEqual(["Silent"]);
    expect(chat.texts).toEqual(["Kept", "Done.", "Doomed", "Partial"]);
    expect(chat.watcher.events.map(({ type }) => type)).toEqual([
      "output",
      "turn-ended",
      "recovery-needed",
      "status",
    ]);
    expect(stage.model.requests).toHaveLength(calls);

    const receipt = await chat.do("/revert");
    expect(receipt.discardedInputs.map(textOf)).toEqual(["Doomed", "Queued"]);
    expect(chat.view.messages.map(({ remembered }) => remembered)).toEqual([
      true,
      true,
      false,
      false,
    ]);
    await chat.say("Afresh");
    expect((await stage.model.request("Afresh")).text).toBe("Kept\nDone.\nAfresh");
    await chat.agrees();
  });

  test("C3: until recovery a send is refused, a notice is not, and the queue is held", async () => {
    const { chat, turnId } = await crashed();
    expect(chat.view.recovery).toMatchObject({
      needed: true,
      turnId,
      snapshotId: chat.view.baseSnapshotId,
    });
    expect(refusal(await chat.post("/messages", { text: "More" }))).toBe("409 recovery_needed");
    expect(refusal(await chat.post("/snapshots"))).toBe("409 recovery_needed");
    await chat.send("We are on it", { reply: false });
    expect(chat.view.queue.map(textOf)).toEqual(["Queued"]);
    await chat.agrees();
  });

  test("C3: keep lets memory stand and runs the queue", async () => {
    const { chat } = await crashed();
    await chat.do("/keep");
    expect((await stage.model.request("Queued")).text).toMatch(
      /Doomed\nPartial\n.*crashed.*\nQueued$/,
    );
    await chat.is("idle");
    expect(refusal(await chat.post("/keep"))).toBe("409 failed_precondition");
    await chat.agrees();
  });

  test("C4: continuing is a new attempt and a new message in the same turn", async () => {
    const { chat, turnId } = await crashed();
    expect(await chat.do("/continue")).toEqual({ turnId });
    await chat.is("idle");
    expect(chat.texts.slice(2)).toEqual(["Doomed", "Partial", "The rest.", "Queued", "Done."]);
    expect(chat.view.turns[1]).toMatchObject({ id: turnId, outcome: "completed", attempts: 2 });
    await chat.agrees();
  });

  test("S2: two tabs that revert together get one revert, and a retry gets the same receipt", async () => {
    const { chat } = await crashed();
    const press = (key) => chat.post("/revert", {}, { "Idempotency-Key": key });
    const answers = await Promise.all([press("a"), press("b")]);
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
    const won = answers.findIndex(({ status }) => status === 200);
    expect((await press("ab"[won])).body).toEqual(answers[won].body);
  });

  test("C1: the alarm is set while a turn runs, and gone when it is over", async () => {
    const chat = await stage.chat();
    await chat.watcher.close();
    const owner = stage.server.as("ann");
    stage.model.on("Go", held("Busy"));
    await owner.post(`${chat.path}/messages`, { text: "Go" });
    const request = await stage.model.request("Go");
    const first = await eventually(() => chat.object("alarmAt"));
    await eventually(async () => (await chat.object("alarmAt")) > first);
    expect((await chat.get()).status).toBe("running");
    request.release();
    await eventually(async () => (await chat.object("alarmAt")) === null);
    expect((await chat.get()).turns[0].outcome).toBe("completed");
  });

  test("C2: while storage throws, the alarm keeps trying, and the turn still ends", async () => {
    const chat = await stage.chat();
    stage.model.on("Go", held("Partial"));
    await chat.send("Go");
    await chat.shows("Partial");
    await chat.object(
      "sql",
      "CREATE TRIGGER broken BEFORE INSERT ON log BEGIN SELECT RAISE(ABORT, 'disk is gone'); END",
    );
    const { seq } = chat.view;
    (await stage.model.request("Go")).release();
    const faults = () =>
      stage.server.records.filter(
        ({ event, sessionId }) => event === "fault" && sessionId === chat.id,
      );
    await eventually(() => faults().length >= 2);
    expect(chat.view.seq).toBe(seq);
    await chat.object("sql", "DROP TRIGGER broken");
    await chat.is("crashed");
    expect(chat.texts).toEqual(["Go", "Partial"]);
    await chat.agrees();
  });
});

describe("automatic continuing", () => {
  const stage = sharedStage({ recovery: "continue", limits: { attempts: 12 } });

  test("C4: a crash loop ends after a bounded number of model calls", async () => {
    const chat = await stage.chat();
    stage.model.script = () => held("Again");
    await chat.send("Loop");
    while (chat.view.status === "running") {
      await chat.shows("Again");
      await chat.crash();
    }
    expect(chat.view).toMatchObject({
      status: "crashed",
      turns: [{ attempts: 4, outcome: "crashed" }],
    });
    expect(stage.model.requests).toHaveLength(4);
    await chat.agrees();
  });

  /** Each request is one step. The object dies in the request after each finished one. */
  async function crashAfterEachStep(chat, crashes) {
    stage.model.script = ({ items }) => {
      const done = items.filter(({ kind }) => kind === "result").length;
      const resumed = items.at(-1).kind !== "result";
      if (done === 20) return "All done.";
      return done <= crashes && !resumed
        ? held("Thinking")
        : [{ call: "charge", input: { step: done } }];
    };
    await chat.send("Work");
    for (let crash = 0; crash < crashes && chat.view.status === "running"; crash++) {
      await chat.shows("Thinking");
      await chat.crash();
    }
  }

  test("C4: a turn that finishes a step between crashes completes", async () => {
    const chat = await stage.chat();
    await crashAfterEachStep(chat, 10);
    await chat.is("idle");
    expect(chat.view.turns).toMatchObject([{ attempts: 11, outcome: "completed" }]);
    expect(stage.world.at("charge").map(({ body }) => body.input.step)).toEqual([
      ...Array(20).keys(),
    ]);
    await chat.agrees();
  });

  test("C4: the lifetime cap holds whatever the progress", async () => {
    const chat = await stage.chat();
    await crashAfterEachStep(chat, 19);
    expect(chat.view).toMatchObject({ status: "crashed", turns: [{ attempts: 12 }] });
  });

  test("E1: a turn that called a tool unannounced is not continued", async () => {
    const chat = await stage.chat();
    stage.world.hold("end");
    await chat.script([
      { type: "tool-input-available", toolCallId: "c", toolName: "wire", input: {} },
      { wait: "end" },
    ]);
    await chat.until(() => chat.calls.length > 0);
    await chat.crash();
    expect(chat.view.status).toBe("crashed");
    expect((await chat.get("/effects")).effects).toMatchObject([
      { tool: "wire", status: "unknown" },
    ]);
  });
});
