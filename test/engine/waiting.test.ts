import { expect, test } from "vitest";
import { eventually } from "../support/wait.ts";
import { refusal, sharedStage } from "./stage.ts";

const stage = sharedStage();
const pay = (cents) => ({ call: "pay", input: { cents } });
const pick = (id) => ({ call: "pick", input: {}, id });

async function waitingFor(blocks, more) {
  const chat = await stage.chat();
  stage.model.on("Act", blocks, "Finished.");
  await chat.send("Act", more);
  await chat.is("waiting");
  return chat;
}

test("T2, E4: after a kill another user approves, and the tool runs once, for the sender", async () => {
  const chat = await waitingFor([pay(5)], { metadata: { tenant: "acme" } });
  const { id } = chat.view.messages[1];
  const bob = await chat.member("bob", "writer");
  await chat.watcher.close();
  await eventually(async () => (await chat.object("alarmAt")) === null);
  await stage.server.kill();
  await chat.reconnect();
  expect(chat.view.status).toBe("waiting");

  const path = `${chat.path}/approvals/${chat.view.approvals[0].id}`;
  expect((await bob.post(path, { approved: true })).status).toBe(200);
  expect(refusal(await chat.owner.post(path, { approved: false }))).toBe("409 conflict");
  await chat.is("idle");
  expect(refusal(await chat.owner.post(path, { approved: true }))).toBe("409 conflict");
  expect(stage.world.at("pay")).toMatchObject([
    { body: { user: "ann", metadata: { tenant: "acme" } } },
  ]);
  expect(chat.view.messages.slice(1)).toMatchObject([{ id, status: "complete" }]);
  expect(chat.view.approvals).toMatchObject([{ decidedBy: "bob", canDecide: false }]);
  await chat.agrees();
});

test("E4: an approval never issued, changed arguments and a viewer's answer are refused", async () => {
  const chat = await waitingFor([pay(5)]);
  const path = `/approvals/${chat.view.approvals[0].id}`;
  const viewer = await chat.member("vic", "viewer");
  expect(refusal(await chat.post("/approvals/forged", { approved: true }))).toBe("404 not_found");
  expect(refusal(await chat.post(path, { approved: true, input: { cents: 9 } }))).toBe(
    "400 invalid",
  );
  expect(refusal(await viewer.post(chat.path + path, { approved: true }))).toBe("403 forbidden");
  const forged = await chat.post(`/tool-results/${chat.calls[0].toolCallId}`, { output: "paid" });
  expect(refusal(forged)).toBe("409 failed_precondition");
  expect(stage.world.calls).toEqual([]);
});

test("E4: canApprove decides who has buttons, live, on catch-up and on reload", async () => {
  const chat = await stage.chat();
  const admin = await chat.member("ada", "writer", { admin: true });
  const live = await admin.watch(chat.id);
  const from = live.view;
  stage.model.on("Act", [{ call: "wipe", input: {} }]);
  await chat.send("Act");
  await Promise.all([chat.is("waiting"), live.until(({ status }) => status === "waiting")]);
  const views = [
    live.view,
    (await admin.watch(chat.id, { from })).view,
    (await admin.get(chat.path)).body,
    chat.view,
  ];
  expect(views.map(({ approvals }) => approvals[0].canDecide)).toEqual([true, true, true, false]);
  const path = `${chat.path}/approvals/${chat.view.approvals[0].id}`;
  expect(refusal(await chat.owner.post(path, { approved: true }))).toBe("403 forbidden");
  expect((await admin.post(path, { approved: true })).status).toBe(200);
  await chat.is("idle");
});

test("E4: of two approvals the older is answered first; the denied tool never runs", async () => {
  const chat = await waitingFor([pay(1), pay(2)]);
  const [older, newer] = chat.view.approvals;
  await chat.do(`/approvals/${older.id}`, { approved: true });
  expect(chat.view.status).toBe("waiting");
  await chat.do(`/approvals/${newer.id}`, { approved: false, reason: "Too dear" });
  await chat.is("idle");
  expect(chat.calls.map(({ state }) => state)).toEqual(["output-available", "output-denied"]);
  expect(stage.world.at("pay").map(({ body }) => body.input)).toEqual([{ cents: 1 }]);
  expect((await stage.model.request("Act", 1)).text).toContain("Too dear");
  await chat.agrees();
});

test.each([
  ["a send", "/messages", { text: "Never mind" }],
  ["a stop", "/stop", {}],
])("T7: %s denies the open calls and ends the turn", async (_, path, body) => {
  const chat = await waitingFor([pay(5), pick("p")]);
  await chat.send("A notice settles nothing", { reply: false });
  expect(chat.view.status).toBe("waiting");
  await chat.do(path, body);
  await chat.is("idle");
  const states = chat.view.messages[2].parts.flatMap(({ toolCallId, state }) =>
    toolCallId ? state : [],
  );
  expect(states).toEqual(["output-denied", "output-denied"]);
  expect(chat.view.turns[0].outcome).toBe("stopped");
  expect(stage.world.calls).toEqual([]);
  await chat.say("Next");
  await chat.agrees();
});

test("T7: an input queued before the wait runs before the send that ends it", async () => {
  const chat = await stage.chat();
  stage.model.on("Act", { blocks: [pay(5)], holdAfter: 1 });
  await chat.send("Act");
  await chat.send("Earlier");
  (await stage.model.request("Act")).release();
  await chat.is("waiting");
  expect(chat.view.queue).toHaveLength(1);
  await chat.say("Later");
  expect(stage.model.requests.map(({ input }) => input)).toEqual(["Act", "Earlier", "Later"]);
});

test("S3: a revert voids an open approval", async () => {
  const chat = await waitingFor([pay(5)]);
  await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
  expect(chat.view.approvals).toMatchObject([{ canDecide: false }]);
  expect(
    refusal(await chat.post(`/approvals/${chat.view.approvals[0].id}`, { approved: true })),
  ).toBe("409 conflict");
  await chat.agrees();
});

test("E5: three client tools, one answered early, are all kept, and the turn goes on once", async () => {
  const chat = await stage.chat();
  stage.model.on(
    "Act",
    { blocks: [pick("p1"), pick("p2"), pick("p3")], holdAfter: "p2" },
    "Finished.",
  );
  await chat.send("Act");
  await chat.until(() => chat.calls[0]?.state === "input-available");
  await chat.do("/tool-results/p1", { output: "red" });
  (await stage.model.request("Act")).release();
  await chat.is("waiting");
  await chat.crash();
  const answers = await Promise.all([
    chat.post("/tool-results/p2", { output: null }),
    chat.post("/tool-results/p2", { output: null }),
    chat.post("/tool-results/p3", { errorText: "Closed" }),
  ]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 409]);
  await chat.is("idle");
  expect(chat.calls).toMatchObject([{ output: "red" }, { output: null }, { errorText: "Closed" }]);
  expect(chat.view.messages).toHaveLength(2);
  expect(stage.model.requests).toHaveLength(2);
  await chat.agrees();
});

test("E5: a client tool that needs approval waits for its result after it", async () => {
  const chat = await waitingFor([{ call: "confirm", input: {}, id: "c" }]);
  await chat.do(`/approvals/${chat.view.approvals[0].id}`, { approved: true });
  expect(chat.view.status).toBe("waiting");
  await chat.do("/tool-results/c", { output: "sure" });
  await chat.is("idle");
  expect(chat.texts[1]).toBe("Finished.");
});

test("E5: a client cannot answer for a tool that the server is running", async () => {
  const chat = await stage.chat();
  stage.world.hold("charge");
  stage.model.on("Act", [{ call: "charge", input: {}, id: "c" }]);
  await chat.send("Act");
  await stage.world.call("charge");
  expect(refusal(await chat.post("/tool-results/c", { output: "paid" }))).toBe("409 busy");
});
