import { createElement } from "react";
import { expect, test, vi } from "vitest";
import { SettleEffect, useStetSession } from "../../src/assistant-ui/index.ts";
import { setUpPages, soon } from "./page.ts";

const world = setUpPages();
const { open, crash } = world;

const branchOf = (message) =>
  `${message.getState().branchNumber}/${message.getState().branchCount}`;
const callOf = (page) => page.state().messages.at(-1)?.content[0];

async function chat(options) {
  const page = await open(options);
  page.send("one");
  await page.shows("idle", "one", "Re: one");
  return page;
}

test("a new thread has no session until its first message, and then joins the list", async () => {
  const onSessionChange = vi.fn();
  const page = await open({ onSessionChange });
  await soon(() => page.threads.getState().isLoading).toBe(false);
  const first = page.id();
  expect((await world.server.as(page.user).get(`/sessions/${first}`)).status).toBe(404);

  page.send("one");
  await page.shows("idle", "one", "Re: one");
  await page.threads.switchToNewThread();
  await page.shows(undefined);
  await soon(() => page.threads.getState().threadIds).toEqual([first]);
  await page.threads.getItemById(first).rename("Renamed");
  await soon(() => page.threads.getItemById(first).getState().title).toBe("Renamed");
  await page.threads.switchToThread(first);
  await page.shows("idle", "one", "Re: one");
  await page.threads.getItemById(first).delete();
  await page.shows(undefined);
  await soon(() => page.threads.getState().threadIds).toEqual([]);
  expect(onSessionChange.mock.calls.flat()).toEqual([first, null, first, null]);
});

test("a send during a reply is queued, can be withdrawn, and runs after a stop", async () => {
  const page = await chat();
  const [settled] = page.state().messages;
  page.send("hang");
  await page.shows("running", "one", "Re: one", "hang", "Re: hang");
  expect(page.state().messages[0]).toBe(settled);
  page.send("two");
  page.send("three");
  await soon(() => page.session().view.queue.length).toBe(2);
  const { queue } = page.thread.composer.getState();
  expect(queue.map(({ parts }) => parts[0].text)).toEqual(["two", "three"]);

  page.thread.composer.removeQueueItem(queue[0].id);
  await soon(() => page.session().view.queue.length).toBe(1);
  page.thread.cancelRun();
  await page.shows("idle", "one", "Re: one", "hang", "Re: hang", "three", "Re: three");
  expect(page.at(3).getState().status).toEqual({ type: "incomplete", reason: "cancelled" });
});

test("a message steers only when that is asked for, as it is sent or from the queue", async () => {
  const page = await open();
  const steers = () => page.session().view.queue.map(({ steer }) => steer === true);
  page.send("hang");
  await page.shows("running", "hang", "Re: hang");
  page.send("two", { steer: true });
  page.send("three");
  await soon(steers).toEqual([true, false]);
  const [, { id }] = page.thread.composer.getState().queue;
  page.thread.composer.moveQueueItem(id, { lane: "steer" });
  await soon(steers).toEqual([true, true]);
});

test("a stopped reply can be resumed, and a note that came during it follows it", async () => {
  const page = await open();
  page.send("hang");
  await page.shows("running", "hang", "Re: hang");
  page.thread.append({ content: [{ type: "text", text: "note" }], startRun: false });
  // assistant-ui adds an empty reply while a thread that ends in a person's message is running.
  await page.shows("running", "hang", "Re: hang", "note", "");
  page.thread.cancelRun();
  await page.shows("idle", "hang", "Re: hang", "note");
  expect(page.state().canResume).toBe(true);
  page.thread.resumeRun({ parentId: page.at(2).getState().id });
  await page.shows("idle", "hang", "Re: hang", "note", "Re: hang");
  expect(page.state().canResume).toBe(false);
});

test("edits and regenerations are branches, in order, and a switch reaches other pages", async () => {
  const page = await chat();
  const other = await page.reopen();
  page.at(1).reload();
  await soon(() => branchOf(page.at(1))).toBe("2/2");
  page.at(0).composer.beginEdit();
  page.at(0).composer.setText("two");
  page.at(0).composer.send();
  await page.shows("idle", "two", "Re: two");
  expect(branchOf(page.at(0))).toBe("2/2");

  page.at(0).switchToBranch({ position: "previous" });
  await other.shows("idle", "one", "Re: one");
  expect([branchOf(other.at(0)), branchOf(other.at(1))]).toEqual(["1/2", "2/2"]);
  await page.shows("idle", "one", "Re: one");
  expect([page.errors, page.element.textContent]).toEqual([[], ""]);
});

test("a switch that is refused is reported, and the thread stays on its branch", async () => {
  const page = await chat();
  page.at(1).reload();
  await soon(() => branchOf(page.at(1))).toBe("2/2");
  await page.session().command({ type: "takeover" });
  await soon(() => page.session().view.hold).toBeTruthy();
  page.at(1).switchToBranch({ position: "previous" });
  await soon(() => page.errors).toMatchObject([{ code: "busy" }]);
  await page.shows("idle", "one", "Re: one");
  expect(branchOf(page.at(1))).toBe("2/2");
});

test("a turn that fails with no reply shows its error, and keeps the earlier reply in reach", async () => {
  const page = await chat();
  page.at(1).reload({ runConfig: { custom: { fails: true } } });
  await page.shows("idle", "one", "");
  expect(page.at(1).getState().status).toMatchObject({ error: { message: "No reply today." } });
  page.at(1).switchToBranch({ position: "previous" });
  await page.shows("idle", "one", "Re: one");

  page.thread.append({
    content: [{ type: "text", text: "two" }],
    runConfig: { custom: { fails: true } },
  });
  await page.shows("idle", "one", "Re: one", "two", "");
  page.at(3).reload({ runConfig: { custom: {} } });
  await page.shows("idle", "one", "Re: one", "two", "Re: two");
});

test("a refused send stays in the thread with its error, and can be sent again", async () => {
  const page = await open({ whenBusy: "reject" });
  page.send("hang");
  await page.shows("running", "hang", "Re: hang");
  page.send("two");
  await page.shows("running", "hang", "Re: hang", "two", "");
  expect(page.at(3).getState().status).toMatchObject({ error: { code: "busy" } });
  page.thread.cancelRun();
  await page.shows("idle", "hang", "Re: hang", "two", "");
  page.at(3).reload();
  await page.shows("idle", "hang", "Re: hang", "two", "Re: two");
});

test.each([
  [true, { result: "paid" }],
  [false, { result: "Too dear", isError: true }],
])("an approval answered %s", async (approved, outcome) => {
  const page = await open();
  page.send("pay");
  await page.shows("waiting", "pay", "");
  const call = page.at(1).getMessagePartByIndex(0);
  expect(call.getState().status.type).toBe("requires-action");
  await call.respondToToolApproval({ approved, reason: "Too dear" });
  await page.shows("idle", "pay", "Done.");
  expect(callOf(page)).toMatchObject({ toolName: "pay", approval: { approved }, ...outcome });
});

test("a client tool runs in one of two tabs, and can ask its user", async () => {
  const execute = vi.fn(async (_, { human }) => `In ${await human("Which city?")}`);
  const tools = { locate: { execute } };
  const page = await chat({ tools });
  const pages = [page, await page.reopen({ tools })];
  await pages[1].shows("idle", "one", "Re: one");
  page.send("locate");
  const asking = () => pages.find((one) => callOf(one).interrupt?.payload === "Which city?");
  await soon(asking).toBeDefined();
  asking().at(3).getMessagePartByIndex(0).resumeToolCall("Lisbon");
  await page.shows("idle", "one", "Re: one", "locate", "Done.");
  expect(callOf(page).result).toBe("In Lisbon");
  expect(execute).toHaveBeenCalledOnce();
});

test("a client tool's open call runs on a page that is opened later, and its error is its result", async () => {
  const page = await open();
  page.send("locate");
  await page.shows("waiting", "locate", "");
  await page.reopen({
    tools: { locate: { execute: () => Promise.reject(new Error("No signal")) } },
  });
  await page.shows("idle", "locate", "Done.");
  expect(callOf(page)).toMatchObject({ result: "No signal", isError: true });
});

/** A tool whose `streamCall` notes all that it reads. */
function drawer() {
  const calls = [];
  async function streamCall({ args, response }, { abortSignal }) {
    const call = { title: undefined, pieces: [], result: undefined, abortSignal };
    calls.push(call);
    call.title = await args.get("title");
    for await (const piece of args.streamText("words")) call.pieces.push(piece);
    call.result = (await response.get()).result;
  }
  return { calls, tools: { draw: { streamCall } } };
}

const draw = (page, custom) =>
  page.thread.append({ content: [{ type: "text", text: "draw" }], runConfig: { custom } });

test.each([
  ["as the model wrote them", { title: "Sun", words: "A bright day" }],
  ["in another order", { size: 1, words: "A bright day", title: "Sun" }],
])(
  "`streamCall` reads a call in each tab as it is written, with its fields %s",
  async (_, input) => {
    const [first, second, late] = [drawer(), drawer(), drawer()];
    const page = await open({ tools: first.tools });
    draw(page, input);
    await soon(() => callOf(page)?.args).toMatchObject({ title: "Sun", words: "A bri" });
    await page.reopen({ tools: second.tools });
    for (const { calls } of [first, second]) {
      await soon(() => calls).toMatchObject([
        { title: "Sun", pieces: ["A bri"], result: undefined },
      ]);
    }
    await world.server.as(page.user).post(`/release/${page.id()}`, {});
    await page.shows("idle", "draw", "");
    for (const { calls } of [first, second]) {
      await soon(() => calls).toMatchObject([{ pieces: ["A bri", "ght day"], result: "drawn" }]);
    }
    await (await page.reopen({ tools: late.tools })).shows("idle", "draw", "");
    expect(late.calls).toEqual([]);
  },
);

test("`streamCall` is ended by a stop, and by a move to another thread", async () => {
  const { calls, tools } = drawer();
  const page = await open({ tools });
  for (const [index, end] of [
    () => page.thread.cancelRun(),
    () => page.threads.switchToNewThread(),
  ].entries()) {
    draw(page, {});
    await soon(() => calls[index]?.pieces).toEqual(["A bri"]);
    await end();
    await soon(() => calls[index].result).toBeTypeOf("string");
    expect(calls[index].abortSignal.aborted).toBe(true);
  }
});

test("a move within the queue is reported, and changes nothing", async () => {
  const page = await open();
  for (const text of ["hang", "two", "three"]) page.send(text);
  await page.shows("running", "hang", "Re: hang");
  await soon(() => page.session().view.queue.length).toBe(2);
  const { queue } = page.thread.composer.getState();
  page.thread.composer.moveQueueItem(queue[1].id, { insertBefore: queue[0].id });
  expect(page.errors).toMatchObject([{ message: expect.stringContaining("keep their order") }]);
  expect(page.thread.composer.getState().queue).toEqual(queue);
});

test("a person can give a client tool's result", async () => {
  const page = await open();
  page.send("locate");
  await page.shows("waiting", "locate", "");
  page.at(1).getMessagePartByIndex(0).addToolResult({ city: "Porto" });
  await page.shows("idle", "locate", "Done.");
  expect(callOf(page).result).toEqual({ city: "Porto" });
});

test("a deferred call keeps the thread running, and shows its progress", async () => {
  const page = await open();
  page.send("build");
  await page.shows("waiting", "build", "");
  expect(page.state().isRunning).toBe(true);
  const waitId = callOf(page).artifact.id;
  await page.session().command({ type: "report-wait", waitId, progress: "half" });
  await soon(() => callOf(page).artifact.progress).toBe("half");
  await page.session().command({ type: "report-wait", waitId, output: "built" });
  await page.shows("idle", "build", "Done.");
  expect(callOf(page).result).toBe("built");
});

test("a sub-agent's approval is answered on the call that delegated", async () => {
  const page = await open();
  page.send("delegate");
  await soon(() => callOf(page)?.approval?.prompt).toBe("A sub-agent asks to call pay with {}.");
  const call = page.at(1).getMessagePartByIndex(0);
  expect(call.getState().status.type).toBe("requires-action");
  await call.respondToToolApproval({ approved: true });
  await page.shows("idle", "delegate", "Done.");
});

test("an attached picture is stored and shown, and an edit keeps it", async () => {
  const page = await open();
  const bytes = Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
  );
  await page.thread.composer.addAttachment(new File([bytes], "dot.png", { type: "image/png" }));
  page.send("one");
  await page.shows("idle", "one", "Re: one");
  const picture = () => page.at(0).getState().attachments[0].content[0].image;
  await soon(picture).toMatch(/^blob:/);
  expect(Buffer.from(await (await fetch(picture())).arrayBuffer())).toEqual(bytes);

  page.at(0).composer.beginEdit();
  page.at(0).composer.setText("two");
  page.at(0).composer.send();
  await page.shows("idle", "two", "Re: two");
  const [first, , edited] = page.session().view.messages;
  expect(edited.parts[1]).toEqual(first.parts[1]);
  expect(edited.parts[1]).toMatchObject({ filename: "dot.png", mediaType: "image/png" });
});

test("feedback is stored, and a deleted message is erased", async () => {
  const page = await chat();
  page.at(1).submitFeedback({ type: "negative", comment: "Too short" });
  const other = await page.reopen();
  await soon(() => other.state().messages[1]?.metadata.submittedFeedback).toEqual({
    type: "negative",
    comment: "Too short",
  });
  await page.at(0).delete();
  await other.shows("idle", "Re: one");
});

test("earlier pages load on request, and by themselves when a switch leaves the newest one empty", async () => {
  const page = await chat();
  page.at(0).composer.beginEdit();
  page.at(0).composer.setText("two");
  page.at(0).composer.send();
  await page.shows("idle", "two", "Re: two");
  for (let n = 0; n < 50; n++) await page.session().send({ text: `${n}`, reply: false });

  const paging = await page.reopen();
  await soon(() => paging.texts().length).toBe(50);
  await paging.thread.loadEarlier();
  await soon(() => paging.texts().slice(0, 3)).toEqual(["two", "Re: two", "0"]);
  expect(paging.state().hasEarlier).toBe(false);

  paging.at(0).switchToBranch({ position: "previous" });
  await paging.shows("idle", "one", "Re: one");
  await (await page.reopen()).shows("idle", "one", "Re: one");
});

test("a viewer can read, but cannot write or recover", async () => {
  const page = await open();
  page.send("hang");
  await page.shows("running", "hang", "Re: hang");
  await page.session().command({ type: "set-member", userId: "vera", role: "viewer" });
  await crash(page);
  const viewer = await page.reopen({ user: "vera" });
  await soon(() => viewer.element.textContent).toContain("This chat crashed.");
  expect(viewer.element.querySelector("button")).toBeNull();
  expect(viewer.state()).toMatchObject({ isDisabled: true, capabilities: { edit: false } });
});

test.each([
  ["continue", ["hang", "Re: hang", "Re: hang"]],
  ["keep", ["hang", "Re: hang"]],
  ["revert", []],
])("the crash banner recovers with %s", async (action, texts) => {
  const page = await open();
  page.send("hang");
  await page.shows("running", "hang", "Re: hang");
  await crash(page);
  await page.click(action);
  await page.shows("idle", ...texts);
  await soon(() => page.element.querySelector("[data-stet=crash-banner]")).toBeNull();
});

function SettleLastCall() {
  const part = useStetSession().view?.messages.at(-1)?.parts.at(-1);
  return part?.toolCallId && createElement(SettleEffect, { toolCallId: part.toolCallId });
}

test("an effect that a crash cut off is named, settled, and listed by the revert, which can be undone", async () => {
  const page = await open({ children: createElement(SettleLastCall) });
  const words = () => page.element.textContent;
  const effect = () => page.session().view?.effects[0]?.status;
  page.send("ship");
  await soon(effect).toBe("running");
  await crash(page);
  await soon(words).toContain("A call to ship may have happened.");
  await page.click("done");
  await soon(effect).toBe("done");

  await page.click("revert");
  await soon(words).toMatch(/forgot these messages:ship.*did not undo these:ship.*it happened/);
  await page.click("failed");
  await soon(words).toContain(`${page.user} said that it did not happen.`);
  await page.click("undo");
  await page.shows("idle", "ship", "");
  await soon(words).not.toContain("went back");
});

test("a receipt lists files, and goes once the conversation moves on", async () => {
  const page = await open();
  page.send("write");
  await page.shows("idle", "write", "Done.");
  await page.session().command({ type: "revert", snapshotId: page.session().view.snapshots[0].id });
  await soon(() => page.element.textContent).toMatch(/messages:write.*plan.md was removed/);
  page.send("two");
  await page.shows("idle", "two", "Re: two");
  await soon(() => page.element.textContent).toBe("");
});
