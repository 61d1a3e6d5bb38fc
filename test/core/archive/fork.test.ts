import { afterAll, expect, test } from "vitest";
import { textOf } from "../../support/watcher.ts";
import {
  codeOf,
  created,
  halfMade,
  history,
  imported,
  linesOf,
  sessionOf,
  startWorker,
} from "./sessions.ts";

const server = await startWorker();
const ann = server.as("ann");
afterAll(() => server.stop());

async function forked(parent, snapshotId) {
  const { status, body } = await parent.post("/fork", { snapshotId });
  expect(status).toBe(200);
  return sessionOf(ann, body.id);
}

test("S6: a fork takes a snapshot's memory, and nothing forgotten, later, queued or shared", async () => {
  const parent = await created(ann);
  await parent.say("pay bob");
  await parent.say("pay carl");
  await parent.say("note wrong");
  const { baseSnapshotId } = await parent.run("/messages/note-wrong/edit", { text: "note a" });
  await parent.say("note later");
  await parent.hang("hang dora");
  await parent.post("/messages", { text: "queued" });
  await ann.put(`${parent.path}/members/bob`, { role: "writer" });
  const { body: share } = await parent.post("/shares");
  const before = await parent.get();

  const fork = await forked(parent, baseSnapshotId);
  const view = await fork.get();
  expect(view.messages.map(textOf)).toEqual(["pay bob", "", "pay carl", "", "note a", "Noted a"]);
  expect(view).toMatchObject({ status: "idle", state: { notes: ["a"] }, queue: [], approvals: [] });
  expect(view.snapshots).toMatchObject([{ status: "ready", afterMessageId: view.messages[5].id }]);
  expect(view.log).not.toBe(before.log);
  expect(
    (await fork.get("/effects")).effects.map(({ input, status }) => [input.to, status]),
  ).toEqual([
    ["bob", "done"],
    ["carl", "done"],
    // E6. The parent was making this call when the fork was made.
    ["dora", "unknown"],
  ]);
  expect((await server.as("bob").get(fork.path)).status).toBe(404);
  expect((await server.as({ token: share.token }).get(fork.path)).status).toBe(404);
  await fork.say("note b");
  expect(await parent.get()).toEqual(before);
});

test("S6: a fork of a snapshot that was reverted away remembers it all, and outlives its parent", async () => {
  const parent = await created(ann);
  const start = (await parent.get()).baseSnapshotId;
  const { baseSnapshotId } = await parent.say("note a");
  await parent.post("/revert", { snapshotId: start });
  const [fork, empty] = [await forked(parent, baseSnapshotId), await forked(parent, start)];
  await ann.delete(parent.path);
  expect((await fork.get()).messages).toMatchObject([{ remembered: true }, { remembered: true }]);
  expect(linesOf(await fork.prompt())).toEqual(["user: note a", "assistant: Noted a"]);
  expect(await empty.prompt()).toEqual([]);
});

test("S5, S6: a fork can regenerate and edit with the state that each turn started with", async () => {
  const parent = await created(ann);
  await parent.say("note a");
  await parent.say("note b");
  const { baseSnapshotId } = await parent.run("/messages/note-b/regenerate");
  const fork = await imported(ann, await (await forked(parent, baseSnapshotId)).get("/export"));
  expect((await fork.run("/messages/note-b/regenerate")).state.notes).toEqual(["a", "b"]);
  expect((await fork.run("/messages/note-a/edit", { text: "note c" })).state.notes).toEqual(["c"]);
});

test("L3, S6: a retry, over HTTP or the socket, gives the same fork", async () => {
  const parent = await created(ann);
  const { baseSnapshotId: snapshotId } = await parent.say("note a");
  const watcher = await ann.watch(parent.id);
  const [first, { result: second }] = await Promise.all([
    parent.post("/fork", { snapshotId }, { "Idempotency-Key": "f" }),
    watcher.command({ type: "fork", id: "f", snapshotId }),
  ]);
  expect(second).toEqual(first.body);
  await sessionOf(ann, second.id).say("note b");
  const { result: third } = await watcher.command({ type: "fork", id: "f", snapshotId });
  expect(third).toMatchObject({ id: second.id, state: { notes: ["a", "b"] } });
  expect((await forked(parent, snapshotId)).id).not.toBe(second.id);
});

test("A1, A5: a fork needs the owner, a real snapshot and a free id", async () => {
  const [parent, other] = [await created(ann), await created(server.as("bob"))];
  const { baseSnapshotId: snapshotId } = await parent.get();
  await ann.put(`${parent.path}/members/bob`, { role: "writer" });
  const byWriter = await server.as("bob").post(`${parent.path}/fork`, { snapshotId });
  expect(codeOf(byWriter)).toBe("403 forbidden");
  expect(codeOf(await parent.post("/fork", { snapshotId: "none" }))).toBe("404 not_found");
  for (const sessionId of [parent.id, other.id]) {
    expect(codeOf(await parent.post("/fork", { snapshotId, sessionId }))).toBe("409 conflict");
  }
});

test("S6: a crashed session can be forked or exported, and still needs recovery", async () => {
  const parent = await created(ann);
  await parent.say("note a");
  await parent.hang();
  await server.kill();
  const { recovery, messages, turns } = await parent.until(({ status }) => status === "crashed");
  const fork = await forked(parent, recovery.snapshotId);
  expect(linesOf(await fork.prompt())).toEqual(["user: note a", "assistant: Noted a"]);
  const copy = await imported(ann, await parent.get("/export"));
  expect(await copy.get()).toMatchObject({ status: "idle", messages, turns });
  expect((await parent.get()).status).toBe("crashed");
});

test("S6: a large fork that is killed midway is not there, and its retry is whole", async () => {
  const parent = await imported(ann, history(5_000, 1_000));
  const [fork, abandoned] = [sessionOf(ann, "held-1"), sessionOf(ann, "held-2")];
  const { baseSnapshotId: snapshotId } = await parent.get();
  const start = ({ id }) =>
    parent.post("/fork", { snapshotId, sessionId: id }, { "Idempotency-Key": id });
  const cut = Promise.allSettled([start(fork), start(abandoned)]);
  await Promise.all([halfMade(server, fork), halfMade(server, abandoned)]);
  await server.kill();
  await cut;
  expect((await ann.get(fork.path)).status).toBe(404);

  expect((await start(fork)).body.messages.at(-1).id).toBe("m4999");
  expect((await fork.get("/export")).messages).toHaveLength(5_000);
  expect((await ann.put(abandoned.path)).body.messages).toEqual([]);
});
