import { json } from "node:stream/consumers";
import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { read } from "../../adapters/import/read.ts";
import type { Caller, Json } from "../../support/caller.ts";
import type { Server } from "../../support/server.ts";
import { textOf } from "../../support/watcher.ts";
import { codeOf, created, history, imported, sessionOf, startWorker } from "./sessions.ts";

let server: Server;
let ann: Caller;
/** A session with some of everything, its view and its export. */
let source: ReturnType<typeof sessionOf>;
let view: Json;
let file: Json;

beforeAll(async () => {
  server = await startWorker();
  ann = server.as({ sub: "ann", email: "ann@example.com" });
  source = await created(ann);
  await source.run("/messages", { id: "note-a", text: "note a", metadata: { key: "hush-hush" } });
  const { body: named } = await source.post("/snapshots", { name: "Before paying" });
  await source.say("pay bob");
  await source.say("note b");
  await source.post("/revert", { snapshotId: named.id });
  await source.say("fail");
  await source.hang("hang carl");
  await source.post("/messages", { text: "An aside \ud83d", reply: false });
  await source.post("/stop");
  const { effects } = await source.get("/effects");
  await source.post(`/effects/${effects[1].id}`, { status: "done", output: "found" });
  await source.say("ask dora");
  await source.post("/approvals/may-dora", { approved: false, reason: "No" });
  await source.post("/stop");
  await source.say("note c");
  await source.run("/messages/note-c/edit", { id: "note-d", text: "note d" });
  await source.run("/messages/note-d/regenerate");
  await ann.patch(source.path, { title: "Everything" });
  [view, file] = [await source.get(), await source.get("/export")];
});
afterAll(() => server.stop());

const content = ({ id, log, seq, recovery, ...rest }) => rest;

test("an export is versioned JSON whose messages are the transcript", () => {
  expect(file).toMatchObject({ format: "stet", version: 3, state: { notes: ["a", "d"] } });
  expect(file.messages).toMatchObject(view.messages);
  expect(new Set(file.messages.map(({ forgottenBy }) => forgottenBy))).toEqual(
    new Set([undefined, "revert", "edit"]),
  );
  expect(new Set(file.notes.map(({ note }) => note.kind)).size).toBe(3);
});

test("an import gives the same view, effects and export, and runs nothing", async () => {
  const copy = await imported(ann, file);
  expect(content(await copy.get())).toEqual(content(view));
  expect(await copy.get("/effects")).toEqual(await source.get("/effects"));
  expect(await copy.get("/export")).toEqual({ ...file, id: copy.id });
  expect(server.records.filter(({ sessionId }) => sessionId === copy.id)).toEqual([]);
});

test("A1: only the owner exports, and no token, claim or metadata goes along", async () => {
  await ann.put(`${source.path}/members/bob`, { role: "writer" });
  const { body: share } = await source.post("/shares");
  const answer = (who) => server.as(who).get(`${source.path}/export`);
  expect(codeOf(await answer("bob"))).toBe("403 forbidden");
  expect(codeOf(await answer({ token: share.token }))).toBe("403 forbidden");
  expect(codeOf(await answer("eve"))).toBe("404 not_found");
  const text = JSON.stringify((await answer("ann")).body);
  const [{ body }] = server.storage(source.id).query("SELECT body FROM meta WHERE key = 'head'");
  for (const secret of [share.token, JSON.parse(body).head.runnerKey, "example.com", "hush"]) {
    expect(text).not.toContain(secret);
  }
});

test("a copy goes on as its source does: the same prompts and receipts", async () => {
  const copy = await imported(ann, file);
  const goOn = async (session) => {
    const results = [await session.prompt()];
    for (const { id } of file.snapshots.slice(1, 5)) {
      const { effects, state } = (await session.post("/revert", { snapshotId: id })).body;
      results.push({ effects, state }, await session.prompt());
    }
    results.push((await session.run("/messages/note-b/edit", { text: "note e" })).state);
    return results;
  };
  const results = await goOn(copy);
  expect(results).toEqual(await goOn(source));
  expect(JSON.stringify(results[2])).toContain("bob");
});

test.each(["hang eve", "ask eve"])(
  "a draft (%s) comes back interrupted, and the source goes on",
  async (text) => {
    const session = await created(ann);
    const before = await (text === "ask eve" ? session.say(text) : session.hang(text));
    const copy = await imported(ann, await session.get("/export"));
    expect(await session.get()).toEqual(before);
    await session.post("/stop");
    const { messages, turns, approvals } = await session.get();
    expect(messages[1].status).toBe("interrupted");
    // The copy's turn never ended, so it has no time for that.
    const ended = turns.map(({ endedAt: _, ...turn }) => turn);
    expect(await copy.get()).toMatchObject({ status: "idle", messages, turns: ended, approvals });
    expect(await copy.get("/effects")).toEqual(await session.get("/effects"));
    expect(await copy.prompt()).toEqual(await session.prompt());
  },
);

/** More than the buffers between the session and its reader hold. */
async function large() {
  const session = await imported(ann, history(40, 500_000));
  await session.say("note a");
  await session.hang("hang eve");
  return session;
}

/** Compressed, the whole export would fit in those buffers. */
const unread = ({ path }) =>
  ann.fetch(`${path}/export`, { headers: { "Accept-Encoding": "identity" } });

test("an export is the session as it was at the start, whatever happens while it is read", async () => {
  const session = await large();
  const { messages, ...expected } = await session.get("/export");
  const response = await unread(session);
  await session.post("/stop");
  const { effects } = await session.get("/effects");
  await session.post(`/effects/${effects[0].id}`, { status: "done" });
  await session.run("/messages/m0/edit", { text: "note b" });
  await session.say("pay bob");
  const { messages: got, ...rest } = await json(response.body);
  expect(rest).toEqual(expected);
  const brief = ({ parts, ...message }) => ({ ...message, chars: textOf({ parts }).length });
  expect(got.map(brief)).toEqual(messages.map(brief));
});

test("an export is read from storage as it is taken, and is cut short by a delete", async () => {
  const session = await large();
  const response = await unread(session);
  await ann.delete(session.path);
  await expect(json(response.body)).rejects.toThrow();
});

test.each<[string, (file) => unknown, RegExp]>([
  ["a newer version", (f) => (f.version = 4), /versions up to 3/],
  ["a parent that loops", (f) => (f.messages[0].parent = 2), /parent of position 1/],
  ["its own parent", (f) => (f.messages[1].parent = 2), /parent of position 2/],
  ["a position used twice", (f) => (f.notes[0].position = 1), /Position 1 is used twice/],
  ["an id used twice", (f) => (f.messages[1].id = "note-a"), /note-a is used twice/],
  ["a system message in memory", (f) => (f.messages[1].role = "system"), /system message/],
  ["a tool message", (f) => (f.messages[1].role = "tool"), /messages\.1\.role/],
  ["memory that ends nowhere", (f) => (f.memory.position = 999), /memory\.position/],
  ["a snapshot of nothing", (f) => (f.snapshots[1].memory.position = 999), /snapshot/],
  ["a missing turn", (f) => f.turns.shift(), /input of turn/],
  ["an open turn", (f) => (f.turns[0].outcome = null), /turns\.0\.outcome/],
  ["a turn of another branch", (f) => (f.messages.at(-1).turnId = f.turns[1].id), /input of turn/],
  ["a turn that starts after its input", (f) => (f.turns[0].before.position = 2), /before/],
  ["a reply as an input", (f) => (f.turns[0].inputId = f.messages[1].id), /inputId/],
  ["a time that no Date holds", (f) => (f.messages[0].createdAt = 1e20), /createdAt/],
])("an export with %s is refused, and nothing is stored", async (_, damage, message) => {
  const damaged = structuredClone(file);
  damage(damaged);
  const session = sessionOf(ann);
  const answer = await session.post("/import", damaged);
  expect(codeOf(answer)).toBe("400 invalid");
  expect(answer.body.error.message).toMatch(message);
  expect(server.storage(session.id).tables()).toEqual([]);
});

function placesIn(value, found = []) {
  for (const [key, child] of Object.entries(value)) {
    found.push({ holder: value, key });
    if (typeof child === "object" && child !== null) placesIn(child, found);
  }
  return found;
}

test("an export with any one value changed is refused, or makes a session that works", async () => {
  const ids = [...file.messages, ...file.turns].map(({ id }) => id);
  const values = fc.oneof(
    fc.integer({ min: -1, max: 30 }),
    fc.constantFrom(...ids),
    fc.constantFrom(undefined, null, "", "system", "\ud800", 2 ** 31 - 1, 0.5, [], {}, true),
  );
  const statuses = [];
  for (const [place, value] of await fc.sample(fc.tuple(fc.nat(), values), {
    seed: 5,
    numRuns: 150,
  })) {
    const damaged = structuredClone(file);
    const places = placesIn(damaged);
    const { holder, key } = places[place % places.length];
    holder[key] = value;
    const session = sessionOf(ann);
    const { status, body } = await session.post("/import", damaged);
    statuses.push(status);
    if (status !== 200) continue;
    const fork = sessionOf(ann);
    await session.post("/fork", { snapshotId: body.baseSnapshotId, sessionId: fork.id });
    expect((await fork.say("prompt")).turns.at(-1).outcome, key).toBe("completed");
    expect(
      (await session.post("/revert", { snapshotId: body.snapshots[0].id })).status,
    ).toBeLessThan(500);
  }
  expect(new Set(statuses)).toEqual(new Set([200, 400]));
  expect(server.records.filter(({ event }) => event === "fault")).toEqual([]);
});

test("an import names the schedules that it leaves out, and the integers that it rounds", async () => {
  const session = await imported(ann, file);
  await session.post("/schedules", { text: "Water the plants", inSeconds: 3_600 });
  const exported = await session.get("/export");
  expect(exported.schedules).toMatchObject([{ text: "Water the plants" }]);
  const state = { exact: 2 ** 53, text: "9007199254740993", id: "LARGE" };
  const text = JSON.stringify({ ...exported, state }).replace('"LARGE"', "9007199254740993");
  expect(read(text).leftOut).toEqual([
    expect.stringMatching(/^a number: .*2\^53.*rounded$/),
    "schedules",
  ]);
});
