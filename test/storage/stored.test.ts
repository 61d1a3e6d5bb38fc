import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedStage } from "../engine/stage.ts";
import { textOf } from "../support/watcher.ts";

const stage = sharedStage();
const fileOf = (format) => new URL(`format-${format}.json`, import.meta.url);
const FORMATS = [1, 2];

async function open(format, name, id = `${name}-${format}`) {
  const { view, sql } = JSON.parse(readFileSync(fileOf(format), "utf8"))[name];
  await stage.server.as(null).post(`/object/${id}/sql`, { query: sql.join(";") });
  const { body: opened } = await stage.server.as("ann").get(`/sessions/${id}`);
  return { chat: await stage.chat(id), view, opened };
}

test.each(FORMATS)(
  "L7: format %d opens whole, and its approval and queue go on",
  async (format) => {
    const { chat, view, opened } = await open(format, "waiting");
    expect(opened).toMatchObject(view);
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
