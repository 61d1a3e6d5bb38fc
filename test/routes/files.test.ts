import { request } from "node:http";
import { expect, test } from "vitest";
import { refusal, sharedStage } from "../engine/stage.ts";
import { idOf, inline, KB, MB, noise, pdf, photo, urlOf } from "../support/files.ts";
import { eventually } from "../support/wait.ts";

const stage = sharedStage();

async function upload(caller, chat, body, { type = "", name = "" } = {}) {
  const response = await caller.fetch(`${chat.path}/files?name=${encodeURIComponent(name)}`, {
    method: "POST",
    headers: type ? { "content-type": type } : {},
    body,
    duplex: "half",
  });
  return { status: response.status, body: await response.json() };
}

async function download(caller, chat, bytes) {
  const response = await caller.fetch(`${chat.path}/files/${idOf(bytes)}`);
  const got = Buffer.from(await response.arrayBuffer());
  return response.ok ? idOf(got) : response.status;
}

const storedBytes = async (chat) =>
  (await chat.object("sql", "SELECT total(length(bytes)) AS n FROM file_pieces"))[0].n;

/** Starts an upload, and sends only its first part. */
function beginUpload(chat, bytes, sent) {
  const headers = { authorization: `Bearer ${chat.owner.token}`, "content-length": bytes.length };
  const sending = request(`${chat.owner.apiUrl}${chat.path}/files`, { method: "POST", headers });
  const status = new Promise((resolve) => {
    sending.on("response", (response) => resolve(response.resume().statusCode));
    sending.on("error", () => resolve("broken"));
  });
  sending.write(bytes.subarray(0, sent));
  return { sending, status };
}

test("F1: an upload of 50 MB comes back whole, and a second of the same bytes stores nothing", async () => {
  const [chat, bytes] = [await stage.chat(), noise(50 * MB)];
  const { body } = await upload(chat.owner, chat, bytes, { name: "résumé 1.bin" });
  const mediaType = "application/octet-stream";
  const part = { type: "file", mediaType, url: urlOf(bytes), filename: "résumé 1.bin" };
  expect(body).toEqual({ id: idOf(bytes), part });
  expect(await download(chat.owner, chat, bytes)).toBe(idOf(bytes));
  expect((await upload(chat.owner, chat, new Blob([bytes]).stream())).body.id).toBe(body.id);
  expect(await storedBytes(chat)).toBe(bytes.length);
}, 120_000);

test.each([0, 1, 384 * KB, 384 * KB + 1])("F1: a file of %d bytes comes back", async (size) => {
  const [chat, bytes] = [await stage.chat(), noise(size)];
  expect((await upload(chat.owner, chat, bytes)).body.id).toBe(idOf(bytes));
  expect(await download(chat.owner, chat, bytes)).toBe(idOf(bytes));
});

test("F1: a file over the limit is refused, whether or not it says its length", async () => {
  const [chat, bytes] = [await stage.chat(), Buffer.alloc(50 * MB + 1)];
  expect(refusal(await upload(chat.owner, chat, bytes))).toBe("413 too_large");
  expect(refusal(await upload(chat.owner, chat, new Blob([bytes]).stream()))).toBe("413 too_large");
  expect(await storedBytes(chat)).toBe(0);
}, 120_000);

test("F1: an upload that its client gives up leaves nothing, and neither does one that a delete cuts", async () => {
  const [chat, bytes] = [await stage.chat(), noise(3 * MB)];
  const first = beginUpload(chat, bytes, MB);
  await eventually(async () => (await storedBytes(chat)) > 0);
  first.sending.destroy();
  await eventually(async () => (await storedBytes(chat)) === 0);

  const second = beginUpload(chat, bytes, MB);
  await eventually(async () => (await storedBytes(chat)) > 0);
  await chat.owner.delete(chat.path);
  second.sending.end(bytes.subarray(MB));
  expect([await second.status, stage.server.storage(chat.id).tables()]).toEqual([
    404,
    ["commands", "jobs", "meta"],
  ]);
});

test("F2: a PDF of 10 MB reaches the model, and the view only names it", async () => {
  const [chat, bytes] = [await stage.chat(), pdf(10 * MB)];
  const { part } = (await upload(chat.owner, chat, bytes, { name: "a.pdf" })).body;
  await chat.say(undefined, { parts: [{ type: "text", text: "Read it" }, part] });
  const [, document] = (await stage.model.request("Read it")).body.messages[0].content;
  expect(idOf(Buffer.from(document.source.data, "base64"))).toBe(idOf(bytes));
  expect(JSON.stringify(await chat.get()).length).toBeLessThan(10 * KB);
}, 60_000);

test("F1: a large data: part that comes over a socket is stored, and read back by its id", async () => {
  const [chat, bytes] = [await stage.chat(), photo(MB)];
  await chat.watcher.command({ type: "send", parts: [inline(bytes)], reply: false });
  expect(chat.view.messages[0].parts).toEqual([{ ...inline(bytes), url: urlOf(bytes) }]);
  expect(await download(chat.owner, chat, bytes)).toBe(idOf(bytes));
});

test.each([
  ["text/html", "<script>alert(1)</script>", "text/plain; charset=utf-8"],
  ["image/svg+xml", "<svg onload='alert(1)'/>", "application/octet-stream"],
  ["application/xhtml+xml", "<html/>", "text/plain; charset=utf-8"],
  ["text/html", photo(KB), "image/png"],
])("F3: a file sent as %s is never served as a page", async (type, content, served) => {
  const chat = await stage.chat();
  const { id } = (await upload(chat.owner, chat, Buffer.from(content), { type })).body;
  const { headers } = await chat.owner.fetch(`${chat.path}/files/${id}`);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": served,
    "content-disposition": "attachment",
    "content-security-policy": expect.stringContaining("sandbox"),
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
  });
});

test("F3: a file is read under the session's access check, and belongs to one session", async () => {
  const [chat, other, bytes] = [await stage.chat(), await stage.chat(), photo(KB)];
  const { part } = (await upload(chat.owner, chat, bytes)).body;
  const [viewer, stranger] = [await chat.member("bob", "viewer"), stage.server.as("eve")];
  expect(await download(viewer, chat, bytes)).toBe(idOf(bytes));
  expect(await download(stranger, chat, bytes)).toBe(404);
  expect(await download(stage.server.as(null), chat, bytes)).toBe(401);
  expect(await download(other.owner, other, bytes)).toBe(404);
  expect(refusal(await upload(viewer, chat, bytes))).toBe("403 forbidden");
  expect(refusal(await upload(stranger, chat, bytes))).toBe("404 not_found");
  expect(refusal(await other.post("/messages", { parts: [part] }))).toBe("409 failed_precondition");
  expect(refusal(await upload(chat.owner, { path: "/sessions/none" }, bytes))).toBe(
    "404 not_found",
  );
  expect(stage.server.storage("none").tables()).toEqual([]);
});

test("F3: a fork and an import each hold their own copy of a file", async () => {
  const [chat, bytes] = [await stage.chat(), photo(MB)];
  await chat.say(undefined, { parts: [inline(bytes)] });
  const fork = await chat.do("/fork", { snapshotId: chat.view.baseSnapshotId });
  await chat.owner.post(`${chat.path}-copy/import`, await chat.get("/export"));
  await chat.owner.delete(chat.path);
  for (const path of [`/sessions/${fork.id}`, `${chat.path}-copy`]) {
    expect(await download(chat.owner, { path }, bytes)).toBe(idOf(bytes));
  }
});
