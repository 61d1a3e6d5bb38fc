import { expect, test } from "vitest";
import { directoryName } from "../../../src/actors/stubs.ts";
import { eventually } from "../../support/wait.ts";
import { refusal } from "../stage.ts";
import { adapterBodies, teamStage } from "./team.ts";

const stage = teamStage();

async function listed(caller, path, wanted) {
  const ids = async () => (await caller.get(path)).body.sessions.map(({ id }) => id).sort();
  await expect
    .poll(ids, { timeout: 30_000, message: path })
    .toEqual(wanted.map(({ id }) => id).sort());
}

test("O2, O6: a team's list is live, paged, filtered and searched, for a new operator too", async () => {
  stage.model.on("Refund", [{ call: "pay", input: {} }]);
  const calm = await stage.ticket();
  const [waiting, rival] = [await stage.ticket(calm.org), await stage.ticket()];
  const newcomer = stage.server.as({ sub: "nia", org: calm.org, staff: true });
  const socket = await newcomer.socket("/team/ws?needsAttention=true");
  await calm.say("Hello");
  await calm.say("Wo ist die STRASSE?");
  await rival.say("Straße");
  await waiting.say("Refund");
  await socket.frame((frame) => JSON.stringify(frame).includes(waiting.id));

  const team = (query, ...wanted) => listed(newcomer, `/team/sessions?${query}`, wanted);
  await team("", calm, waiting);
  await team("status=waiting", waiting);
  await team("needsAttention=true", waiting);
  await team(`user=${calm.customerId}`, calm);
  await team(`q=${encodeURIComponent("straße")}`, calm);
  await calm.order({ type: "read", seq: calm.watcher.view.seq });
  await team("unread=true", waiting);
  const { next } = (await newcomer.get("/team/sessions?limit=1")).body;
  await team(`limit=1&after=${encodeURIComponent(next)}`, calm);
  await listed(waiting.customer, "/sessions?status=waiting", [waiting]);
  await listed(waiting.customer, "/sessions?status=idle", []);

  expect(refusal(await calm.customer.get("/team/sessions"))).toBe("403 forbidden");
  await expect(calm.customer.socket("/team/ws")).rejects.toMatchObject({ status: 403 });
  for (const query of ["status=nope", "colour=red", "unread=maybe"]) {
    expect(refusal(await newcomer.get(`/team/sessions?${query}`))).toBe("400 invalid");
  }
});

/** The rows of a session and of its lists that match. */
function rowsWith(pattern, { id, org, customerId }) {
  const lists = [directoryName({ team: org }), directoryName({ userId: customerId })];
  const objects = [
    stage.server.storage(id),
    ...lists.map((name) => stage.server.storage(name, "Directory")),
  ];
  return objects.flatMap((object) =>
    object.tables().flatMap((table) =>
      object.query(`SELECT * FROM "${table}"`).flatMap((row) => {
        const cells = Object.values(row).map((cell) =>
          ArrayBuffer.isView(cell) ? Buffer.from(cell) : cell,
        );
        return pattern.test(cells.join(" ")) ? table : [];
      }),
    ),
  );
}

test("D1: after an erasure no row of any object has the text or its hash, nor does a page", async () => {
  stage.model.on("Charge it", [
    { text: "Using 4111-1111" },
    { call: "charge", input: { card: "4111-1111" } },
  ]);
  const ticket = await stage.ticket();
  const { id, path, customer, staff, watcher, say, order } = ticket;
  const page = await customer.watch(id);
  const text = "My card is 4111-1111";
  await say(text, { metadata: { card: "4111-1111" }, messageMetadata: "4111-1111" });
  const { messages, snapshots } = await say("Charge it");
  await order({ type: "revert", snapshotId: snapshots[0].id });
  const [{ body: record }] = stage.server
    .storage(id)
    .query("SELECT body FROM commands WHERE id = ?", messages[0].id);
  const pattern = new RegExp(`4111-1111|${JSON.parse(record).fingerprint}`);
  await eventually(
    () => rowsWith(pattern, ticket).filter((table) => table.startsWith("sessions")).length === 2,
  );

  expect((await customer.delete(`${path}/messages/${messages[0].id}`)).status).toBe(200);
  expect((await staff.delete(`${path}/messages/${messages[3].id}`)).status).toBe(200);
  await expect.poll(() => rowsWith(pattern, ticket), { timeout: 30_000 }).toEqual([]);
  for (const open of [page, watcher]) {
    expect(JSON.stringify(await open.until((view) => view.messages[3].erased))).not.toContain(
      "4111-1111",
    );
  }
  expect((await staff.get(`${path}/effects`)).body.effects).toMatchObject([
    { tool: "charge", status: "done", input: null },
  ]);
});

test("D2: a deleted session keeps only that its id is taken, through a kill", async () => {
  const ticket = await stage.ticket();
  await ticket.say("My card is 4111-1111");
  await ticket.staff.delete(ticket.path);
  await stage.server.kill();
  const pattern = new RegExp(`4111-1111|olga|SECRET|${ticket.customerId}|${ticket.org}`);
  await expect.poll(() => rowsWith(pattern, ticket), { timeout: 90_000 }).toEqual([]);
  expect((await ticket.customer.put(ticket.path)).status).toBe(404);
});

test("O3: a parked refund outlives a kill of the process, and runs once", async () => {
  stage.model.on("Refund", [{ call: "pay", input: { cents: 5 } }]);
  const { id, path, customer, staff, say } = await stage.ticket();
  const { approvals } = await say("Refund");
  await say("Any news?");
  await say("Hello?");
  await customer.post(`${path}/stop`, {});
  await stage.server.kill();
  const page = await customer.watch(id);
  await staff.post(`${path}/approvals/${approvals[0].id}`, { approved: true });
  const { messages } = await page.until(({ turns }) => turns[3]?.outcome === "completed");
  expect(messages.at(-1).parts).toContainEqual(
    expect.objectContaining({ type: "tool-pay", state: "output-available" }),
  );
  expect(stage.world.at("pay")).toHaveLength(1);
});

test("D2: a fork of a customer's session is listed under that customer, and so is a fork of it", async () => {
  const ticket = await stage.ticket();
  const { baseSnapshotId: snapshotId } = await ticket.say("Hello");
  const fork = await ticket.order({ type: "fork", snapshotId });
  const body = { snapshotId: fork.baseSnapshotId };
  const second = (await ticket.staff.post(`/sessions/${fork.id}/fork`, body)).body;
  await listed(ticket.staff, `/team/sessions?user=${ticket.customerId}`, [ticket, fork, second]);
});

test("O5: on /agui a customer gets what staff wrote as another's words", async () => {
  const { id, order, customer, say } = await stage.ticket();
  await say("Hello");
  await order({ type: "takeover" });
  await order({ type: "send", id: "from-staff", text: "Olga here" });
  const body = JSON.stringify(adapterBodies(id, "Thanks")["/agui"]);
  const stream = await (await customer.fetch("/agui", { method: "POST", body })).text();
  const events = stream.match(/^data: .*/gm).map((line) => JSON.parse(line.slice(6)));
  const { messages } = events.findLast(({ type }) => type === "MESSAGES_SNAPSHOT");
  expect(messages[0]).toEqual({ id: expect.any(String), role: "user", content: "Hello" });
  expect(messages.find((message) => message.id === "from-staff")).toMatchObject({
    role: "assistant",
    name: expect.stringMatching(/./),
    content: "Olga here",
  });
});
