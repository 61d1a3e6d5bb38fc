import { expect, test } from "vitest";
import { COMMAND_ROUTES, QUERY_ROUTES } from "../../src/core/commands/routes.ts";
import { COMMANDS } from "../../src/core/commands/table.ts";
import { CLOSE } from "../../src/core/protocol/events.ts";
import { eventually } from "../support/wait.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const stage = sharedStage();

/** A valid body for each command, and the least role that may give it. */
const TABLE = {
  read: ["viewer", { seq: 1 }],
  send: ["writer", { text: "Hi", reply: false }],
  stop: ["writer", {}],
  approve: ["writer", { approvalId: "x", approved: true }],
  "tool-result": ["writer", { toolCallId: "x", output: 1 }],
  "claim-call": ["writer", { toolCallId: "x" }],
  snapshot: ["writer", {}],
  continue: ["writer", {}],
  keep: ["writer", {}],
  "report-wait": ["owner", { waitId: "x", progress: 1 }],
  "cancel-wait": ["writer", { waitId: "x" }],
  steer: ["writer", { inputId: "x" }],
  switch: ["owner", { messageId: "x" }],
  "write-file": ["writer", { path: "f", text: "x" }],
  "remove-file": ["writer", { path: "f" }],
  "resolve-effect": ["writer", { effectId: "x", status: "done" }],
  revert: ["owner", { snapshotId: "x" }],
  create: ["owner", {}],
  rename: ["owner", { title: "Mine" }],
  edit: ["owner", { messageId: "x", text: "Hi" }],
  regenerate: ["owner", { messageId: "x" }],
  fork: ["owner", { snapshotId: "x" }],
  "set-member": ["owner", { userId: "new", role: "viewer" }],
  "remove-member": ["owner", { userId: "new" }],
  "restore-context": ["writer", {}],
  summarize: ["writer", {}],
  takeover: ["owner", {}],
  handback: ["owner", {}],
  "withdraw-approval": ["writer", { approvalId: "x" }],
  feedback: ["writer", { messageId: "x", rating: "up" }],
  erase: ["viewer", { messageId: "x" }],
  schedule: ["writer", { text: "Later", inSeconds: 3_600 }],
  unschedule: ["writer", { scheduleId: "x" }],
  share: ["owner", {}],
  unshare: ["owner", { shareId: "x" }],
  delete: ["owner", {}],
};
const ROLES = ["share", "viewer", "writer", "owner"];

async function overHttp(caller, chat, type, body) {
  const [method, path] = COMMAND_ROUTES[type];
  return (
    await caller.call(method, chat.path + path.replace(/:(\w+)/, (_, name) => body[name]), body)
  ).body.error;
}

test.each(["HTTP", "the socket"])(
  "A1: the role table holds for every command over %s",
  async (transport) => {
    expect(Object.keys(TABLE).sort()).toEqual(Object.keys(COMMANDS).sort());
    const chat = await stage.chat();
    const callers = {
      share: stage.server.as({ token: (await chat.do("/shares")).token }),
      viewer: await chat.member("vic", "viewer"),
      writer: await chat.member("wes", "writer"),
      owner: chat.owner,
    };
    for (const role of ROLES) {
      const socket = await callers[role].watch(chat.id);
      for (const [type, [least, body]] of Object.entries(TABLE)) {
        if (role === "owner" && type === "delete") continue;
        const error =
          transport === "HTTP"
            ? await overHttp(callers[role], chat, type, body)
            : (await socket.command({ type, ...body })).error;
        expect([role, type, error?.code === "forbidden"]).toEqual([
          role,
          type,
          ROLES.indexOf(role) < ROLES.indexOf(least),
        ]);
      }
    }
    expect(refusal(await callers.writer.get(`${chat.path}/shares`))).toBe("403 forbidden");
    expect(refusal(await callers.share.get(`${chat.path}/effects`))).toBe("403 forbidden");
    expect((await callers.viewer.get(`${chat.path}/effects`)).status).toBe(200);
  },
);

test("A1, A5: a stranger cannot tell a session from none, and reading makes no storage", async () => {
  const chat = await stage.chat();
  const eve = stage.server.as("eve");
  const ghost = { path: "/sessions/ghost" };
  for (const [type, [, body]] of Object.entries(TABLE)) {
    const error = await overHttp(eve, chat, type, body);
    expect(error.code).toBe("not_found");
    if (type !== "create") expect(await overHttp(eve, ghost, type, body)).toEqual(error);
  }
  for (const path of Object.values(QUERY_ROUTES)) {
    expect((await eve.get(chat.path + path)).body).toEqual((await eve.get(ghost.path + path)).body);
  }
  await expect(eve.watch(chat.id)).rejects.toMatchObject({ status: 404 });
  await expect(eve.watch("ghost")).rejects.toMatchObject({ status: 404 });
  expect(stage.server.storage("ghost").tables()).toEqual([]);
  expect(refusal(await stage.server.as(null).get(chat.path))).toBe("401 unauthenticated");
});

test("A1: a writer recovers from a crash", async () => {
  const chat = await stage.chat();
  const writer = await chat.member("wes", "writer");
  stage.model.on("Go", held("Half"));
  await chat.send("Go");
  await chat.crash();
  expect(
    (await writer.post(`${chat.path}/revert`, { snapshotId: chat.first.baseSnapshotId })).status,
  ).toBe(200);
});

test("A2: a socket learns of a new role, and ends when access is withdrawn", async () => {
  const chat = await stage.chat();
  const bob = await chat.member("bob", "writer");
  const socket = await bob.watch(chat.id);
  const from = socket.view;
  await chat.member("bob", "viewer");
  await socket.until(({ role }) => role === "viewer");
  expect((await bob.watch(chat.id, { from })).view.role).toBe("viewer");
  const unaffected = await chat.owner.watch(chat.id, { from: chat.first });
  expect(unaffected.frames.map(({ type }) => type)).toEqual(["commit", "commit", "ready"]);
  await socket.command({ type: "sync" });
  await chat.owner.delete(`${chat.path}/members/bob`);
  await chat.send("Secret", { reply: false });
  expect((await socket.closed).code).toBe(CLOSE.withdrawn);
  expect(JSON.stringify(socket.frames)).not.toContain("Secret");
  expect(refusal(await chat.owner.delete(`${chat.path}/members/ann`))).toBe("400 invalid");
});

test.concurrent("A1, A2: a share reads one session until it is revoked or expires", async () => {
  const [chat, other] = [await stage.chat(), await stage.chat()];
  const [revoked, brief] = [await chat.do("/shares"), await chat.do("/shares", { ttlSeconds: 4 })];
  const sockets = await Promise.all(
    [revoked, brief].map((share) => stage.server.as(share).watch(chat.id, { browser: true })),
  );
  expect(refusal(await stage.server.as(revoked).get(other.path))).toBe("404 not_found");
  expect(refusal(await stage.server.as(revoked).get("/sessions"))).toBe("403 forbidden");
  await chat.owner.delete(`${chat.path}/shares/${revoked.id}`);
  for (const socket of sockets) await socket.frame(({ error }) => error?.code === "not_found");
  for (const share of [revoked, brief])
    expect(refusal(await stage.server.as(share).get(chat.path))).toBe("404 not_found");
});

test.concurrent("A2: an idle socket ends when its token expires", async () => {
  const chat = await stage.chat();
  const brief = stage.server.as({ sub: "ann", exp: Math.ceil(Date.now() / 1000) + 4 });
  for (const socket of await Promise.all([brief.watch(chat.id), brief.socket("/directory/ws")])) {
    expect(await socket.frame(({ type }) => type === "error")).toMatchObject({
      error: { code: "unauthenticated" },
    });
  }
  expect((await chat.watcher.command({ type: "sync" })).type).toBe("ack");
});

test("A2: where cookies authenticate, a foreign origin is refused", async () => {
  const chat = await stage.chat();
  const browser = stage.server.as(null);
  const from = (Origin) => ({ Cookie: "ann", Origin });
  expect(refusal(await browser.post(`${chat.path}/stop`, {}, from("https://evil.example")))).toBe(
    "403 forbidden",
  );
  await expect(
    browser.watch(chat.id, { headers: from("https://evil.example") }),
  ).rejects.toMatchObject({ status: 403 });
  const junk = stage.server
    .as({ token: "junk" })
    .watch(chat.id, { browser: true, headers: from("https://evil.example") });
  await expect(junk).rejects.toMatchObject({ status: 403 });
  expect(refusal(await browser.get(chat.path, { Cookie: "expired" }))).toBe("401 unauthenticated");
  for (const origin of [stage.server.url, "https://allowed.example"]) {
    expect((await browser.watch(chat.id, { headers: from(origin) })).view.id).toBe(chat.id);
  }
});

test("A5: deleting in mid-run ends everything, and nothing brings the session back", async () => {
  const chat = await stage.chat();
  stage.world.hold("charge");
  stage.model.on("Private words", [{ call: "charge", input: {} }]);
  await chat.send("Private words");
  const call = await stage.world.call("charge");
  const remove = () => chat.owner.delete(chat.path, { "Idempotency-Key": "gone" });
  expect([(await remove()).status, (await remove()).status]).toEqual([200, 200]);
  expect((await chat.watcher.closed).code).toBe(CLOSE.withdrawn);
  call.answer();
  await eventually(async () => (await chat.object("alarmAt")) === null);
  await chat.object("crash");
  expect(refusal(await chat.post("/messages", { text: "Hello?" }))).toBe("404 not_found");
  expect(refusal(await chat.owner.put(chat.path))).toBe("404 not_found");
  const storage = stage.server.storage(chat.id);
  expect(
    JSON.stringify(storage.tables().map((table) => storage.query(`SELECT * FROM ${table}`))),
  ).not.toMatch(/Private|charge/);
});
