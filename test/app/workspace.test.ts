import { randomBytes, randomUUID } from "node:crypto";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { type Server, startServer } from "../support/server.ts";
import { tokenOf } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";

let server: Server;
beforeAll(async () => {
  server = await startServer({ vars: { WORKSPACE: "on", TURNS_PER_MINUTE: "0" } });
});
afterAll(() => server.stop());

const clientOf = (user = "ann") => createClient({ url: `${server.url}/api`, token: tokenOf(user) });

/** A page that follows a session and its files. */
async function openTab(id: string = randomUUID()) {
  const client = clientOf();
  const session = client.session(id, { create: true });
  onTestFinished(() => session.close());
  const { workspace } = session;
  workspace.subscribe(() => {});
  await eventually(() => workspace.current.files);
  const text = async (path: string) => (await workspace.read(path)).text();
  return { id, client, session, workspace, text };
}

test("the demo writes a document and revises it, and a regeneration keeps a person's file", async () => {
  const { id, client, workspace, text } = await openTab();
  await client.ask(id, "write a plan for a picnic");
  const draft = await text("document.md");
  expect(draft).toMatch(/^# A plan for a picnic/);
  const { turn } = await client.ask(id, "revise bring a blanket");
  expect(await text("document.md")).toBe(
    draft.replace("\n\n## Next", "\n- Bring a blanket\n\n## Next"),
  );
  await workspace.write("document.md", "Mine.");
  await client.command(id, { type: "regenerate", messageId: turn.inputId });
  await eventually(async () => (await text("document.md")) === "Mine.\n\n- Bring a blanket\n");
});

test("V4: a file's bytes go in and out over HTTP, with its version as the ETag", async () => {
  const { id, workspace } = await openTab();
  const ann = server.as("ann");
  const url = `/sessions/${id}/workspace/files/a%20b/%C3%A9%25.html`;
  const page = "<script>alert(1)</script>\r\n";
  const { version } = (await ann.put(url, page)).body;
  const got = await ann.get(url);
  expect([got.body, got.headers.get("etag")?.replace("W/", "")]).toEqual([page, `"${version}"`]);
  expect(got.headers.get("content-type")).toMatch(/^text\/plain/);
  expect((await ann.get(`/sessions/${id}/workspace`)).body).toEqual({
    files: [{ path: "a b/é%.html", bytes: page.length, version, by: "ann" }],
    hasMore: false,
  });

  const { id: snapshotId } = (await ann.post(`/sessions/${id}/snapshots`)).body;
  const stale = { "If-Match": `"${version}"` };
  expect((await ann.put(url, "", stale)).status).toBe(200);
  expect((await ann.put(url, "late", stale)).body.error.code).toBe("conflict");
  expect((await ann.delete(url, stale)).body.error.code).toBe("conflict");
  await expect(workspace.write("a b/é%.html", "x", { ifVersion: null })).rejects.toMatchObject({
    code: "conflict",
  });
  expect([
    (await ann.get(url)).body,
    (await ann.get(`${url}?snapshotId=${snapshotId}`)).body,
  ]).toEqual(["", page]);
  expect((await ann.put(`/sessions/${id}/workspace/files/..%2Fx`, "x")).body.error.code).toBe(
    "invalid",
  );

  await ann.put(`/sessions/${id}/members/vic`, { role: "viewer" });
  const statuses = async (user: string) => [
    (await server.as(user).get(url)).status,
    (await server.as(user).put(url, "x")).status,
  ];
  expect([await statuses("vic"), await statuses("eve")]).toEqual([
    [200, 403],
    [404, 404],
  ]);
  expect((await ann.delete(`${url}?erase=true`)).body).toEqual({});
  expect((await ann.get(`${url}?snapshotId=${snapshotId}`)).status).toBe(404);
  await eventually(() => workspace.current.files?.length === 0);
});

test("V1: a large binary file is the same in a download, a ZIP and an imported export", async () => {
  const { id, client, workspace } = await openTab();
  const bytes = randomBytes(1_000_000);
  await workspace.write("data/größe.bin", new Blob([bytes]));
  await workspace.write("empty", "");
  const bufferOf = async (blob: Promise<Blob>) => Buffer.from(await (await blob).arrayBuffer());
  expect((await bufferOf(workspace.read("data/größe.bin"))).equals(bytes)).toBe(true);

  const copy = await client.import(randomUUID(), await client.export(id));
  expect(copy.imported.leftOut).toEqual([]);
  const unzipped = unzipSync(await bufferOf((await openTab(copy.id)).workspace.zip()));
  expect(Object.keys(unzipped)).toEqual(["data/größe.bin", "empty"]);
  expect(bytes.equals(unzipped["data/größe.bin"])).toBe(true);
});

test("B1: two tabs switch branches while a third edits files, and all three end as a reload does", async () => {
  const first = await openTab();
  const { id, client } = first;
  const tabs = [first, await openTab(id), await openTab(id)];
  const { turn } = await client.ask(id, "write one");
  const edited = await client.command(id, {
    type: "edit",
    messageId: turn.inputId,
    text: "write two",
  });
  await client.query(id, { type: "turn", turnId: edited.turnId, waitMs: 30_000 });
  const versions = [turn.inputId, edited.messageId];

  await Promise.all(
    tabs.map(async ({ session, workspace }, tab) => {
      for (let round = 0; round < 20; round++) {
        if (tab === 2)
          await workspace.write(round % 2 ? "document.md" : `notes/${round}`, `${round}`);
        else await session.command({ type: "switch", messageId: versions[(round + tab) % 2] });
      }
    }),
  );
  const reload = await openTab(id);
  const { view } = reload.session.current;
  expect(view?.messages[0]?.versions).toEqual(versions);
  expect(view?.workspace?.revision).toBeGreaterThan(30);
  for (const { session, workspace } of tabs) {
    await expect.poll(() => session.current.view, { timeout: 30_000 }).toEqual(view);
    await expect
      .poll(() => workspace.current, { timeout: 30_000 })
      .toEqual(reload.workspace.current);
  }
});
