import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FORMAT } from "../../src/storage/schema.ts";
import { held, sharedStage } from "../engine/stage.ts";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";

const stage = sharedStage();
const fileOf = (format) => new URL(`format-${format}.json`, import.meta.url);
const FORMATS = Array.from({ length: FORMAT }, (_, index) => index + 1);

/** The statements that make an object's storage again. */
function dump(storage) {
  const literal = (value) =>
    typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : `${value}`;
  return storage
    .tables()
    .flatMap((table) => [
      ...storage
        .query("SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL", table)
        .map(({ sql }) => sql),
      ...storage
        .query(`SELECT * FROM ${table}`)
        .map((row) => `INSERT INTO ${table} VALUES (${Object.values(row).map(literal)})`),
    ]);
}

// A released fixture is never written again. Until its format is released, set STET_WRITE_FIXTURE.
test.runIf(process.env.STET_WRITE_FIXTURE)("writes the fixture of a new format", async () => {
  const [waiting, running] = [await stage.chat("waiting"), await stage.chat("running")];
  stage.model.on("Note", [{ call: "note", input: { text: "milk" } }], "Noted.");
  stage.model.on("Charge", [{ call: "charge", input: { cents: 5 } }], "Charged.");
  stage.model.on("Pay", {
    blocks: [{ reasoning: "Hmm." }, { call: "pay", input: { cents: 9 } }],
    holdAfter: 1,
  });
  stage.model.on("Go", held("Half"));
  await waiting.member("bob", "viewer");
  await waiting.say("Note", { id: "first" });
  const named = await waiting.do("/snapshots", { name: "Before paying" });
  await waiting.say("Charge");
  await waiting.do("/revert", { snapshotId: named.id });
  await waiting.send("Pay", { metadata: { tenant: "acme" } });
  await waiting.send("Queued");
  (await stage.model.request("Pay")).release();
  await running.send("Go");
  await Promise.all([waiting.is("waiting"), running.shows("Half")]);
  const [sessions, directory] = [{}, stage.server.storage("bob", "Directory")];
  for (const { id, view } of [waiting, running]) {
    await eventually(() => stage.server.storage(id).query("SELECT * FROM jobs").length === 0);
    sessions[id] = { view, sql: dump(stage.server.storage(id)) };
  }
  const fixture = { ...sessions, directory: dump(directory) };
  expect(fixture.directory.join()).toContain("waiting");
  writeFileSync(fileOf(FORMAT), JSON.stringify(fixture, null, 2));
});

async function open(format, name, id = `${name}-${format}`) {
  const { view, sql } = JSON.parse(readFileSync(fileOf(format), "utf8"))[name];
  await stage.server.as(null).post(`/object/${id}/sql`, { query: sql.join(";") });
  return { chat: await stage.chat(id), view };
}

test.each(FORMATS)(
  "L7: format %d opens whole, and its approval and queue go on",
  async (format) => {
    const { chat, view } = await open(format, "waiting");
    expect(chat.view).toMatchObject(view);
    expect((await chat.get("/effects")).effects).toMatchObject([
      { tool: "charge", status: "done" },
    ]);
    expect((await chat.send("Note", { id: "first" })).turnId).toBe(view.turns[0].id);
    expect((await stage.server.as("bob").get(chat.path)).body.role).toBe("viewer");

    await chat.do(`/approvals/${view.approvals[0].id}`, { approved: true });
    await chat.is("idle");
    expect(stage.world.at("pay")).toMatchObject([
      { body: { input: { cents: 9 }, metadata: { tenant: "acme" } } },
    ]);
    expect((await stage.model.request("Queued")).text).toMatch(/^Note[\s\S]*"charge"[\s\S]*Pay/);
    const { discardedInputs, state } = await chat.do("/revert", {
      snapshotId: view.snapshots[0].id,
    });
    expect([discardedInputs.map(textOf), state]).toEqual([
      ["Note", "Pay", "Queued"],
      { notes: [] },
    ]);
    await chat.agrees();
  },
);

test("L7, E7: format 1's replies name their effects, and a regeneration does not repeat one", async () => {
  const { chat } = await open(1, "waiting", "regenerated");
  const reply = chat.view.messages.find(({ parts }) =>
    parts.some(({ type }) => type === "tool-charge"),
  );
  const { effectId } = reply.parts.find(({ toolCallId }) => toolCallId);
  expect(chat.view.effects).toEqual([{ id: effectId, status: "done" }]);
  stage.model.on("Charge", [{ call: "charge", input: { cents: 5 } }], "Charged.");
  const { turnId } = await chat.do(`/messages/${reply.id}/regenerate`, { whenBusy: "interrupt" });
  await chat.watcher.turnEnded(turnId);
  expect([chat.calls[0].effectId, stage.world.at("charge")]).toEqual([effectId, []]);
});

test("L7: an export of version 1 imports whole", async () => {
  const file = JSON.parse(readFileSync(new URL("export-1.json", import.meta.url), "utf8"));
  const ann = stage.server.as("ann");
  const { body: view } = await ann.post("/sessions/imported-1/import", file);
  expect(view.messages).toMatchObject(
    file.messages.map(({ parent, during, ...message }) => message),
  );
  expect(view.effects).toEqual(file.effects.map(({ id, status }) => ({ id, status })));
  expect(view.effects).toHaveLength(1);
});

test.each(FORMATS)("L7: a draft that format %d stored in mid-run is recovered", async (format) => {
  const { chat, view } = await open(format, "running");
  expect(chat.view.status).toBe("crashed");
  expect(chat.view.messages[1]).toMatchObject({ id: view.messages[1].id, status: "interrupted" });
  expect(chat.texts).toEqual(["Go", "Half"]);
});

test.each(FORMATS)("L7: a directory of format %d lists its sessions", async (format) => {
  const { directory } = JSON.parse(readFileSync(fileOf(format), "utf8"));
  const user = stage.server.as(`reader-${format}`);
  await user.post(`/object/reader-${format}/sql?directory`, { query: directory.join(";") });
  expect((await user.get("/sessions")).body.sessions).toMatchObject([
    { id: "waiting", title: "Note", unread: true },
  ]);
});
