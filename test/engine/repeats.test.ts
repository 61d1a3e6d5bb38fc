import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { eventually } from "../support/wait.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const stage = sharedStage();
const call = (name = "charge", input = { cents: 500 }) => [{ call: name, input }];
const ledger = async (chat) => (await chat.get("/effects")).effects;
const openApproval = (chat) => chat.view.approvals.find(({ canDecide }) => canDecide).id;

/** A model that asks for the same call whenever its prompt does not end in that call's result. */
function alwaysAsks(blocks = call()) {
  stage.model.script = ({ body }) =>
    body.messages.at(-1).content.at(-1).type === "tool_result" ? "That is all." : blocks;
}

/** A session that was killed while the service, which ignores keys, was taking a payment. */
async function killedInMidCharge(kill = (chat) => chat.object("crash")) {
  const chat = await stage.chat();
  alwaysAsks();
  stage.world.hold("charge");
  const { messageId } = await chat.send("Pay");
  const { key } = (await stage.world.call("charge")).body;
  await kill(chat);
  await chat.reconnect();
  stage.world.on("charge", (request) => request.answer({ receipt: 2 }));
  return { chat, messageId, key };
}

const WAYS_ON = {
  keep: (chat) => chat.send("Pay", { whenCrashed: "keep" }),
  regenerate: (chat, id) => chat.do(`/messages/${id}/regenerate`),
  edit: (chat, id) => chat.do(`/messages/${id}/edit`, { text: "Pay now" }),
  revert: (chat) => chat.do("/revert").then(() => chat.send("Pay")),
  async fork(chat) {
    const { id } = await chat.do("/fork", { snapshotId: chat.first.baseSnapshotId });
    const fork = await chat.other(id);
    await fork.send("Pay");
    return { fork };
  },
  async import(chat) {
    const id = randomUUID();
    await chat.owner.post(`/sessions/${id}/import`, await chat.get("/export"));
    const fork = await chat.other(id);
    await fork.send("Pay");
    return { fork };
  },
};

test.each(Object.keys(WAYS_ON))(
  "E6: after a kill in mid-charge and %s, the charge waits for a person, and keeps its key",
  async (way) => {
    const killed = await killedInMidCharge(() => stage.server.kill());
    const { fork: chat = killed.chat } = await WAYS_ON[way](killed.chat, killed.messageId);
    await chat.is("waiting");
    expect(chat.calls[0].approval.requestReason).toContain("may have happened");
    expect(stage.model.requests.at(-1).text).toContain("unknown");
    expect([stage.world.at("charge").length, stage.model.requests.length]).toEqual([1, 2]);

    await chat.do(`/approvals/${openApproval(chat)}`, { approved: true });
    await chat.is("idle");
    expect(stage.world.at("charge").map(({ body }) => body.key)).toEqual([killed.key, killed.key]);
    expect(await ledger(chat)).toMatchObject([{ status: "done", output: { receipt: 2 } }]);
    if (chat !== killed.chat) expect((await ledger(killed.chat))[0].status).toBe("unknown");
    await chat.agrees();
  },
);

test("E6: in the same turn the model is told why, and nobody is asked", async () => {
  const { chat } = await killedInMidCharge();
  await chat.do("/continue");
  await chat.is("idle");
  expect(stage.model.requests.at(-1).text).toContain("the same call was made before");
  expect([stage.world.at("charge").length, chat.view.approvals]).toEqual([1, []]);
  expect(chat.calls[0].effectId).toBe(chat.view.effects[0].id);
});

test("E6: a denial runs nothing, and a verdict of failed lets the call run unasked", async () => {
  const { chat, key } = await killedInMidCharge();
  await WAYS_ON.keep(chat);
  await chat.is("waiting");
  await chat.do(`/approvals/${openApproval(chat)}`, { approved: false });
  await chat.is("idle");
  expect(stage.world.at("charge")).toHaveLength(1);
  await chat.do(`/effects/${key}`, { status: "failed" });
  await chat.say("Pay");
  expect(stage.world.at("charge")).toHaveLength(2);
});

test("E6: a repeat that is refused leaves the first try unknown", async () => {
  const { chat } = await killedInMidCharge();
  stage.world.on("charge", (request) => request.fail("Declined.", 402));
  await WAYS_ON.keep(chat);
  await chat.is("waiting");
  await chat.do(`/approvals/${openApproval(chat)}`, { approved: true });
  await chat.is("idle");
  expect(await ledger(chat)).toMatchObject([{ status: "unknown" }]);
  expect(chat.calls[0].errorText).toMatch(/^Declined.*unknown/s);
});

test.each([
  ["pay", "a tool's own approval carries the warning, and one approval is enough"],
  ["tip", "an approval by policy is no person's word"],
])("E6: %s: %s", async (name) => {
  const chat = await stage.chat();
  alwaysAsks(call(name));
  stage.world.on(name, (request) => request.fail("HTTP 504"));
  await chat.send("Pay");
  if (name === "pay") {
    await chat.is("waiting");
    expect(chat.calls[0].approval.requestReason).toBeUndefined();
    await chat.do(`/approvals/${openApproval(chat)}`, { approved: true });
  }
  await chat.is("idle");
  await chat.send("Pay");
  await chat.is("waiting");
  expect(chat.calls[0].approval.requestReason).toContain("may have happened");
  expect(stage.world.at(name)).toHaveLength(1);
  await chat.do(`/approvals/${openApproval(chat)}`, { approved: true });
  await chat.is("idle");
  expect(stage.world.at(name)).toHaveLength(2);
  await chat.agrees();
});

test("E6: a repeatable tool needs no approval in a later turn, and keeps its key", async () => {
  const chat = await stage.chat();
  alwaysAsks(call("lookup"));
  stage.world.on("lookup", (request) => request.fail("HTTP 504"));
  await chat.say("Look");
  expect(chat.calls[0].errorText).toContain("safe to repeat");
  await chat.say("Look");
  const [first, second] = stage.world.at("lookup");
  expect(second.body.key).toBe(first.body.key);
});

test("E7: a regeneration gets a finished call's result and its change of state, in a fork too", async () => {
  const chat = await stage.chat();
  alwaysAsks(call("charge", { note: "paid" }));
  stage.world.on("charge", (request) => request.answer({ receipt: stage.world.calls.length }));
  const { messageId } = await chat.say("Pay");
  const again = async (session) => {
    const { turnId } = await session.do(`/messages/${messageId}/regenerate`);
    await session.watcher.turnEnded(turnId);
    expect([session.calls[0].output, session.view.state]).toEqual([
      { receipt: 1 },
      { notes: ["paid"] },
    ]);
  };
  await again(chat);
  await again(chat);
  const fork = await chat.other(
    (await chat.do("/fork", { snapshotId: chat.view.baseSnapshotId })).id,
  );
  await again(fork);
  expect(stage.world.at("charge")).toHaveLength(1);

  const back = { snapshotId: chat.view.baseSnapshotId, dryRun: true };
  expect((await chat.do("/revert", back)).effects).toEqual([]);
  await chat.say("Pay");
  expect(stage.world.at("charge")).toHaveLength(2);
  await chat.agrees();
});

test("E7: where the state has other values now it stays, and the model is told", async () => {
  const chat = await stage.chat();
  const charge = call("charge", { note: "paid" });
  stage.model.on("Pay", charge, "Paid.", call("note", { text: "first" }), charge, "Paid again.");
  const { messageId } = await chat.say("Pay");
  const { turnId } = await chat.do(`/messages/${messageId}/regenerate`);
  await chat.watcher.turnEnded(turnId);
  expect([chat.view.state, stage.world.at("charge").length]).toEqual([{ notes: ["first"] }, 1]);
  await chat.say("And?");
  const [told, later] = stage.model.requests.slice(-2);
  expect(told.text).toContain("has not been made again");
  expect(later.items.slice(0, told.items.length)).toEqual(told.items);
});

test("E8: a tool that throws is unknown; the model reads the error, and the log does not", async () => {
  const chat = await stage.chat();
  stage.world.on("charge", (request) => request.fail("HTTP 504 for card 4242"));
  alwaysAsks();
  await chat.say("Pay");
  expect(stage.model.requests.at(-1).text).toMatch(/HTTP 504 for card 4242.*outcome is unknown/s);
  const receipt = await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
  expect(receipt.effects).toMatchObject([{ status: "unknown" }]);
  const line = await eventually(() =>
    stage.server.records.find(
      ({ event, sessionId }) => event === "tool-threw" && sessionId === chat.id,
    ),
  );
  expect(line).toMatchObject({ tool: "charge", cause: expect.stringMatching(/^Error at tell /) });
  expect(line.advice).toMatch(/pure.*StetError/);
  expect(stage.server.logs.join()).not.toContain("4242 ");
  expect(line.cause).not.toContain("card");
});

test("E8: one argument declares a whole set of tools", async () => {
  const chat = await stage.chat();
  stage.world.on("charge", (request) => request.fail("No such page."));
  alwaysAsks();
  await chat.say("Read", { metadata: { kinds: "pure" } });
  expect([chat.calls[0].errorText, await ledger(chat)]).toEqual(["No such page.", []]);
});

test("E8: a call that ran unasked and ended in an error is unknown, unless its input was refused", async () => {
  const chat = await stage.chat();
  const made = (toolCallId) => ({ toolCallId, toolName: "outside", input: { toolCallId } });
  const { turnId } = await chat.script([
    { type: "tool-input-available", ...made("a") },
    { type: "tool-output-error", toolCallId: "a", errorText: "HTTP 504" },
    { type: "tool-input-error", ...made("b"), errorText: "Bad input" },
    { type: "tool-output-error", toolCallId: "b", errorText: "Bad input" },
  ]);
  await chat.watcher.turnEnded(turnId);
  expect((await ledger(chat)).map(({ status }) => status)).toEqual(["unknown", "failed"]);
  expect(chat.calls[0].errorText).toMatch(/HTTP 504.*unknown/s);
  await chat.agrees();
});

test("E9: a verdict needs the right to approve, names its giver, and can be corrected", async () => {
  const chat = await stage.chat();
  const [bob, cy] = [
    await chat.member("bob", "writer"),
    await chat.member("cy", "writer", { admin: true }),
  ];
  stage.model.on("Wipe", call("wipe"));
  stage.world.hold("wipe");
  await chat.send("Wipe");
  await chat.is("waiting");
  await cy.post(`${chat.path}/approvals/${chat.view.approvals[0].id}`, { approved: true });
  const request = await stage.world.call("wipe");
  await chat.do("/stop");
  const settle = (who, status) => who.post(`${chat.path}/effects/${request.body.key}`, { status });

  expect(refusal(await settle(bob, "failed"))).toBe("403 forbidden");
  expect((await settle(cy, "done")).body).toMatchObject({ status: "done", settledBy: "cy" });
  expect((await settle(cy, "failed")).body).toMatchObject({ status: "failed", settledBy: "cy" });
  await chat.until(({ effects }) => effects[0].status === "failed");

  request.answer({ wiped: true });
  await chat.until(({ effects }) => effects[0].status === "done");
  expect(chat.view.effects).toEqual([{ id: request.body.key, status: "done" }]);
  expect(refusal(await settle(cy, "failed"))).toBe("409 conflict");
  await chat.agrees();
});

test("E10: a receipt lists what an earlier revert forgot, as it stands now", async () => {
  const chat = await stage.chat();
  stage.model.on("Pay", call(), "Paid.", "Nothing to do.");
  stage.world.on("charge", (request) => request.drop());
  const { messageId } = await chat.say("Pay");
  await chat.watcher.turnEnded((await chat.do(`/messages/${messageId}/regenerate`)).turnId);
  const { id, effects } = await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
  expect(effects).toMatchObject([{ tool: "charge", status: "unknown" }]);

  await chat.do(`/effects/${effects[0].id}`, { status: "done" });
  const everywhere = [
    chat.view.effects,
    chat.view.recovery.lastRevert.effects,
    (await chat.get(`/receipts/${id}`)).effects,
    await ledger(chat),
  ];
  for (const list of everywhere) expect(list).toMatchObject([{ status: "done", settledBy: "ann" }]);
  await chat.agrees();
});

test("T1: a send that keeps goes behind what was queued before the crash", async () => {
  const chat = await stage.chat();
  stage.model.on("A", held("Half"));
  await chat.send("A");
  await chat.shows("Half");
  await chat.send("B");
  await chat.crash();
  await chat.say("C", { whenCrashed: "keep" });
  expect(chat.texts).toEqual(["A", "Half", "B", "Done.", "C", "Done."]);
});

test.each([
  ["removed", (chat) => chat.owner.delete(`${chat.path}/members/bob`)],
  ["made a viewer", (chat) => chat.member("bob", "viewer")],
])("A8: a member who is %s loses their queued input", async (_, bar) => {
  const chat = await stage.chat();
  const bob = await chat.member("bob", "writer");
  stage.model.on("A", held("Half"));
  await chat.send("A");
  await chat.shows("Half");
  await bob.post(`${chat.path}/messages`, { text: "Bob's" });
  const { turnId } = await chat.send("Ann's");
  await bar(chat);
  await chat.do("/stop");
  await chat.watcher.turnEnded(turnId);
  expect(chat.texts).toEqual(["A", "Half", "Ann's", "Done."]);
});
