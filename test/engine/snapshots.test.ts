import { describe, expect, test } from "vitest";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import { textOf } from "../support/watcher.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const remembered = (chat) => chat.view.messages.filter((message) => message.remembered).map(textOf);
const setNotes = (chat, text, ...notes) =>
  chat.say(text, { metadata: { script: [{ state: { notes } }, "Set."] } });

describe("a snapshot after each turn", () => {
  const stage = sharedStage({ limits: { snapshotBytes: 3_500 } });

  test("S3, S5: a revert restores memory and state, and a later snapshot undoes it", async () => {
    const chat = await stage.chat();
    await setNotes(chat, "One", "a");
    await setNotes(chat, "Two", "a", "b");
    const [, early, late] = chat.view.snapshots;
    expect(early.afterMessageId).toBe(chat.view.messages[1].id);

    const receipt = await chat.do("/revert", { snapshotId: early.id });
    expect(receipt).toMatchObject({
      snapshotId: early.id,
      state: { notes: ["a"] },
      hasMore: false,
    });
    expect(receipt).toMatchObject(chat.view.recovery.lastRevert);
    expect(chat.view.messages[2]).toMatchObject({ remembered: false, forgottenBy: "revert" });
    await chat.say("Three");
    await chat.agrees();

    expect((await chat.do("/revert", { snapshotId: late.id })).discardedInputs.map(textOf)).toEqual(
      ["Three"],
    );
    expect(remembered(chat)).toEqual(["One", "Set.", "Two", "Set."]);
    expect(chat.view).toMatchObject({ state: { notes: ["a", "b"] }, messages: { length: 6 } });
    await chat.agrees();
  });

  test("S2: a healthy session needs a named snapshot, and that stops the running turn", async () => {
    const chat = await stage.chat();
    expect(refusal(await chat.post("/revert"))).toBe("409 failed_precondition");
    expect(refusal(await chat.post("/revert", { snapshotId: "nope" }))).toBe("404 not_found");
    stage.model.on("Go", held("Half"));
    await chat.send("Go");
    await chat.shows("Half");
    expect(refusal(await chat.post("/snapshots"))).toBe("409 busy");
    await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
    expect(chat.view).toMatchObject({ status: "idle", turns: [{ outcome: "stopped" }] });
    expect(chat.view.messages[1]).toMatchObject({ status: "interrupted", remembered: false });
    await chat.agrees();
  });

  test("S4: a dry run gives the same receipt and changes nothing, and ifSeq guards the real one", async () => {
    const chat = await stage.chat();
    const snapshotId = chat.first.baseSnapshotId;
    await chat.say("One");
    const before = await chat.get();
    await chat.do("/revert", { snapshotId, dryRun: true }, { "Idempotency-Key": "same" });
    expect(await chat.get()).toEqual(before);
    await chat.send("Sneaked in", { reply: false });
    expect(refusal(await chat.post("/revert", { snapshotId, ifSeq: before.seq }))).toBe(
      "409 failed_precondition",
    );

    const ifSeq = chat.view.seq;
    const dry = await chat.do("/revert", { snapshotId, dryRun: true });
    await chat.owner.patch(chat.path, { title: "No input" });
    expect(await chat.do("/revert", { snapshotId, ifSeq }, { "Idempotency-Key": "same" })).toEqual(
      dry,
    );
  });

  test("S4: a long receipt is paged, whole and in order", async () => {
    const chat = await stage.chat();
    const texts = Array.from({ length: FIXED_LIMITS.pageItems + 5 }, (_, n) => `${n}`);
    await Promise.all(
      texts.map((text) => chat.watcher.command({ type: "send", text, reply: false })),
    );
    const first = await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
    const rest = await chat.get(`/receipts/${first.id}?after=${first.discardedInputs.at(-1).id}`);
    expect([first.hasMore, rest.hasMore]).toEqual([true, false]);
    expect([...first.discardedInputs, ...rest.discardedInputs].map(textOf)).toEqual(texts);
  });

  test("S6, L3: a fork that is refused does not use up its id", async () => {
    const [chat, taken] = [await stage.chat(), await stage.chat()];
    const fork = (sessionId) =>
      chat.post("/fork", { id: "f", snapshotId: chat.view.baseSnapshotId, sessionId });
    expect(refusal(await fork(taken.id))).toBe("409 conflict");
    expect((await fork("free")).body.id).toBe("free");
  });

  test("S1: unchanged state is stored once", async () => {
    const chat = await stage.chat();
    for (let n = 0; n < 5; n++) await setNotes(chat, "Same", "x".repeat(1_000));
    expect(chat.view.snapshots.map(({ status }) => status)).toEqual(Array(6).fill("ready"));
    expect(await chat.object("sql", "SELECT count(*) AS n FROM states")).toEqual([{ n: 2 }]);
  });

  test("S1, S5: old automatic snapshots are pruned, named ones stay, and a pruned one is refused", async () => {
    const chat = await stage.chat();
    await setNotes(chat, "A", "a".repeat(1_000));
    const named = await chat.do("/snapshots", { name: "Keep me" });
    for (const letter of "bcde") await setNotes(chat, letter, letter.repeat(1_000));
    const statuses = chat.view.snapshots.map(({ status }) => status);
    expect(statuses).toEqual(["pruned", "ready", "ready", "pruned", "pruned", "ready", "ready"]);
    expect((await chat.get("/snapshots")).snapshots).toEqual(chat.view.snapshots);
    const snapshotId = chat.view.snapshots[3].id;
    expect(refusal(await chat.post("/revert", { snapshotId }))).toBe("409 failed_precondition");
    expect(refusal(await chat.post("/fork", { snapshotId }))).toBe("409 failed_precondition");
    expect(refusal(await chat.post(`/messages/${chat.view.messages[4].id}/regenerate`))).toBe(
      "409 failed_precondition",
    );
    expect((await chat.do("/revert", { snapshotId: named.id })).state.notes[0]).toMatch(/^a+$/);
    await chat.agrees();
  });
});

describe("no automatic snapshots", () => {
  const stage = sharedStage({ snapshotEvery: 0 });

  test("S2: the dry run names an old base and all that would go", async () => {
    const chat = await stage.chat();
    await chat.say("One");
    stage.model.on("Two", held("Half"));
    await chat.send("Two");
    await chat.shows("Half");
    await chat.crash();
    const dry = await chat.do("/revert", { dryRun: true });
    expect(dry.snapshotId).toBe(chat.first.baseSnapshotId);
    expect(dry.discardedInputs.map(textOf)).toEqual(["One", "Two"]);
    expect(chat.view.status).toBe("crashed");
  });

  test("S5, L4: an edit goes back to the memory its turn began with, and deletes nothing", async () => {
    const chat = await stage.chat();
    await setNotes(chat, "One", "a");
    const two = await setNotes(chat, "Two", "b");
    await chat.say("Three");
    const edited = await chat.do(`/messages/${two.messageId}/edit`, {
      text: "Better",
      metadata: {},
    });
    await chat.watcher.turnEnded(edited.turnId);
    expect(edited.receipt.discardedInputs.map(textOf)).toEqual(["Two", "Three"]);
    expect((await stage.model.request("Better")).text).toBe("One\nSet.\nBetter");
    expect(chat.view).toMatchObject({ state: { notes: ["a"] }, messages: { length: 8 } });
    expect(chat.view.messages[2]).toMatchObject({ remembered: false, forgottenBy: "edit" });
    await chat.agrees();
  });

  test("S5: regenerating keeps the input, forgets the reply, and is refused during a turn", async () => {
    const chat = await stage.chat();
    stage.model.on("Ask", "First try.", held("Second"));
    const asked = await chat.say("Ask");
    const again = await chat.do(`/messages/${chat.view.messages[1].id}/regenerate`);
    expect(again).toMatchObject({ messageId: asked.messageId, receipt: { discardedInputs: [] } });
    const request = await stage.model.request("Ask", 1);
    expect(request.text).toBe("Ask");
    expect(refusal(await chat.post(`/messages/${asked.messageId}/regenerate`))).toBe("409 busy");
    request.release();
    await chat.is("idle");
    expect(remembered(chat)).toEqual(["Ask", "Second and the rest."]);
    await chat.agrees();
  });
});
