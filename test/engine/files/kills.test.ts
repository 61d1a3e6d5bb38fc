import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FIXED_LIMITS } from "../../../src/core/protocol/limits.ts";
import type { Caller } from "../../support/caller.ts";
import { idOf, inline, MB, photo, STORED_BYTES, urlOf } from "../../support/files.ts";
import { type Server, startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";

const LONG = { timeout: 240_000 };

let server: Server;
let ann: Caller;
beforeAll(async () => {
  server = await startServer({
    entry: "test/app/shifted-clock-worker.ts",
    vars: { TURNS_PER_MINUTE: "0" },
  });
  ann = server.as("ann");
});
afterAll(() => server.stop());

/** Sets the Worker's clock back, so that a job that it puts off for `ms` is soon due by the real one. */
const rewind = (ms) => server.restart({ vars: { CLOCK_SHIFT_MS: `${ms && 1_000 - ms}` } });
const count = (id, table) => server.storage(id).query(`SELECT count(*) AS n FROM ${table}`)[0].n;
const upload = (id, body) => ann.fetch(`/sessions/${id}/files`, { method: "POST", body });

async function download(id, bytes) {
  const response = await ann.fetch(`/sessions/${id}/files/${idOf(bytes)}`);
  return response.ok ? idOf(Buffer.from(await response.arrayBuffer())) : response.status;
}

async function killOnceWritten(id, bytes) {
  const wal = `${server.storage(id).path}-wal`;
  await eventually(() => existsSync(wal) && statSync(wal).size > bytes);
  await server.kill();
}

/** Sends the start of a body, and never the rest. */
function sendStart(method, path, start) {
  const headers = { authorization: `Bearer ${ann.token}` };
  request(ann.apiUrl + path, { method, headers })
    .on("error", () => {})
    .write(start);
}

test("F3: an upload that a kill cuts is absent, and is cleared with no request", LONG, async () => {
  const bytes = photo(3 * MB);
  await rewind(FIXED_LIMITS.unusedFileMs);
  await ann.put("/sessions/upload");
  sendStart("POST", "/sessions/upload/files", bytes.subarray(0, 2 * MB));
  await killOnceWritten("upload", MB);
  expect(await download("upload", bytes)).toBe(404);
  expect(count("upload", "file_pieces")).toBeGreaterThan(0);
  await rewind(0);
  await eventually(() => count("upload", "file_pieces") + count("upload", "files") === 0);
});

test("J1: a fork and an import that a kill cuts are absent, and are cleared", LONG, async () => {
  const bytes = photo(40 * MB);
  await ann.put("/sessions/parent");
  const { part } = await (await upload("parent", bytes)).json();
  await ann.post("/sessions/parent/messages", { parts: [part], reply: false });
  const { id: snapshotId } = (await ann.post("/sessions/parent/snapshots", {})).body;
  const file = Buffer.from(await (await ann.fetch("/sessions/parent/export")).arrayBuffer());
  const fork = (sessionId) =>
    ann.post("/sessions/parent/fork", { snapshotId, sessionId }, { "idempotency-key": sessionId });

  await rewind(FIXED_LIMITS.jobMs);
  sendStart("POST", "/sessions/imported/import", file.subarray(0, 4 * MB));
  await eventually(() => server.storage("imported").tables().length > 0);
  for (const id of ["left", "retried"]) {
    fork(id).catch(() => {});
    await killOnceWritten(id, 2 * MB);
  }
  for (const id of ["left", "retried", "imported"]) {
    expect(count(id, "file_pieces"), id).toBeGreaterThan(0);
    expect((await ann.get(`/sessions/${id}`)).status).toBe(404);
  }

  await rewind(0);
  expect((await fork("retried")).status).toBe(200);
  for (const id of ["left", "imported"]) {
    await eventually(() => ["file_pieces", "entries", "jobs"].every((name) => !count(id, name)));
  }
  expect(await download("retried", bytes)).toBe(idOf(bytes));
});

/** The released fixture, and a message for each photo, which holds it inline. */
function writeFormat1(path, photos) {
  const { sql } = JSON.parse(readFileSync("test/storage/format-1.json", "utf8")).waiting;
  mkdirSync(dirname(path), { recursive: true });
  const database = new DatabaseSync(path);
  database.exec(`BEGIN; ${sql.join(";")}`);
  const addPiece = database.prepare("INSERT INTO pieces VALUES (?, ?, ?)");
  const addEntry = database.prepare(
    "INSERT INTO entries VALUES (?, ?, 0, ?, 'user', NULL, ?, 1, NULL, '+')",
  );
  let position = 6;
  for (const bytes of photos) {
    const [parent, id] = [position++, `photo-${position}`];
    const known = { id, position, turnId: null, author: "ann", role: "user", createdAt: 1 };
    const message = { ...known, parts: [inline(bytes)], status: "complete", remembered: true };
    const body = JSON.stringify({ position, parent, offset: 0, message });
    addEntry.run(position, parent, id, body.length);
    for (let number = 0; number * 500_000 < body.length; number++) {
      addPiece.run(`entries:${position}`, number, body.substr(number * 500_000, 500_000));
    }
  }
  database.exec(`UPDATE meta SET body = json_set(body, '$.head.memory.position', ${position},
    '$.head.counts.positions', ${position}) WHERE key = 'head'; COMMIT`);
  database.close();
}

test(
  "L7: a format 1 session of inline photos is migrated whole, through a kill",
  LONG,
  async () => {
    const photos = Array.from({ length: 30 }, (_, n) => photo(3.5 * MB, `${n}`));
    const storage = server.storage("waiting");
    await server.restart({ whileDown: () => writeFormat1(storage.path, photos) });
    ann.get("/sessions/waiting").catch(() => {});
    await killOnceWritten("waiting", 3 * MB);
    const [{ left }] = storage.query("SELECT count(*) AS left FROM entries_1");
    expect(left).toBeGreaterThan(0);

    const { pid } = server;
    const { body: view } = await ann.get("/sessions/waiting");
    const files = view.messages.flatMap(({ parts }) => parts.filter(({ type }) => type === "file"));
    expect(files.map(({ url }) => url)).toEqual(photos.map(urlOf));
    expect([view.status, view.queue.length, server.pid]).toEqual(["waiting", 1, pid]);
    for (const bytes of photos) expect(await download("waiting", bytes)).toBe(idOf(bytes));
    const [stored] = storage.query(`SELECT (SELECT count(*) FROM pieces) AS pieces,
    (SELECT count(*) FROM sqlite_master WHERE name = 'entries_1') AS old,
    (SELECT count(*) FROM file_holders) AS holders, (${STORED_BYTES}) AS bytes`);
    expect(stored).toMatchObject({ pieces: 0, old: 0, holders: 30 });
    expect(stored.bytes).toBeLessThan(1.5 * 30 * 3.5 * MB);
  },
);
