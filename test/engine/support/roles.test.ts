import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { COMMAND_ROUTES, QUERY_ROUTES } from "../../../src/core/commands/routes.ts";
import { UpgradeRefused } from "../../support/watcher.ts";
import { adapterBodies, teamStage } from "./team.ts";

const stage = teamStage();

const STAFF = ["operator"];
const WRITERS = [...STAFF, "writer"];
const TALKERS = [...WRITERS, "customer", "guest writer"];
const PEOPLE = [...TALKERS, "viewer", "guest viewer"];
const READERS = [...PEOPLE, "share"];
const STRANGERS = ["rival operator", "other customer"];

/** Who may give each command, and a body for it. An owner may do what an operator may. */
const COMMANDS = {
  create: [[...STAFF, "customer"], {}],
  rename: [STAFF, { title: "T" }],
  send: [TALKERS, { text: "Hi", reply: false }],
  edit: [STAFF, { messageId: "none", text: "Hi" }],
  regenerate: [[...STAFF, "customer"], { messageId: "none" }],
  stop: [TALKERS, {}],
  approve: [TALKERS, { approvalId: "none", approved: true }],
  "withdraw-approval": [TALKERS, { approvalId: "none" }],
  "tool-result": [TALKERS, { toolCallId: "none", output: 1 }],
  "claim-call": [TALKERS, { toolCallId: "none" }],
  snapshot: [WRITERS, {}],
  revert: [STAFF, { snapshotId: "none" }],
  continue: [WRITERS, {}],
  keep: [WRITERS, {}],
  "report-wait": [STAFF, { waitId: "none", progress: 1 }],
  "cancel-wait": [TALKERS, { waitId: "none" }],
  steer: [TALKERS, { inputId: "none" }],
  switch: [STAFF, { messageId: "none" }],
  "write-file": [WRITERS, { path: "f", text: "x" }],
  "remove-file": [WRITERS, { path: "f" }],
  fork: [STAFF, { snapshotId: "none" }],
  "restore-context": [WRITERS, {}],
  summarize: [WRITERS, {}],
  "resolve-effect": [WRITERS, { effectId: "none", status: "done" }],
  "set-member": [STAFF, { userId: "zed", role: "viewer" }],
  "remove-member": [STAFF, { userId: "nobody" }],
  share: [STAFF, {}],
  unshare: [STAFF, { shareId: "none" }],
  read: [PEOPLE, { seq: 1 }],
  takeover: [STAFF, {}],
  handback: [STAFF, {}],
  feedback: [TALKERS, { messageId: "none", rating: "up" }],
  erase: [PEOPLE, { messageId: "none" }],
  schedule: [WRITERS, { text: "Ping", cron: "@yearly" }],
  unschedule: [WRITERS, { scheduleId: "none" }],
  delete: [STAFF, {}],
};
const FULL = [...WRITERS, "viewer"];
const QUERIES = {
  view: READERS,
  messages: READERS,
  "queued-input": READERS,
  turn: READERS,
  search: READERS,
  snapshots: FULL,
  receipt: FULL,
  receipts: FULL,
  trace: FULL,
  schedules: FULL,
  effects: FULL,
  context: FULL,
  "turn-context": FULL,
  workspace: FULL,
  "read-file": FULL,
  "file-history": FULL,
  "turn-files": FULL,
  members: STAFF,
  shares: STAFF,
};

async function cast() {
  const ticket = await stage.ticket();
  const { org, order, customer, staff } = ticket;
  // In a customer's session a member is a guest, so the other members are in an operator's own.
  const own = { id: randomUUID(), path: "" };
  own.path = `/sessions/${own.id}`;
  await staff.put(own.path);
  for (const role of ["writer", "viewer"]) {
    await order({ type: "set-member", userId: role, role });
    await staff.put(`${own.path}/members/${role}`, { role });
  }
  const identities = {
    "rival operator": { sub: "rex", org: "rival", staff: true },
    "other customer": { sub: "kit", org },
    share: await order({ type: "share" }),
    "guest viewer": "viewer",
    "guest writer": "writer",
  };
  const callers = Object.entries(identities).map(([role, who]) => [role, stage.server.as(who)]);
  const inTicket = [...callers, ["customer", customer], ["operator", staff]];
  return [
    ...["viewer", "writer"].map((role) => [role, stage.server.as(role), own]),
    ...inTicket.map((pair) => [...pair, ticket]),
  ];
}

/** Any refusal but these two comes from a rule, and so from past the access check. */
function verdictOf(error) {
  if (error?.code === "not_found" && /session/.test(error.message)) return "stranger";
  return error?.code === "forbidden" ? "forbidden" : "allowed";
}

function expected(role, allowed) {
  if (STRANGERS.includes(role)) return "stranger";
  return allowed.includes(role) ? "allowed" : "forbidden";
}

const TRANSPORTS = {
  async http({ path }, caller) {
    return async (type, fields) => {
      const [method, route] = COMMAND_ROUTES[type];
      const body = { ...fields };
      const filled = route.replace(/:(\w+)/g, (_, name) => [body[name], delete body[name]][0]);
      return (await caller.call(method, path + filled, method === "DELETE" ? undefined : body)).body
        .error;
    };
  },
  async socket({ id }, caller) {
    const socket = await caller.watch(id).catch((error) => error);
    if (socket instanceof UpgradeRefused) return async () => socket.body.error;
    // A delete that is allowed closes the socket.
    const closed = async () => {
      expect((await socket.closed).code).toBe(4404);
      return {};
    };
    return async (type, fields) => (await socket.command({ type, ...fields }).catch(closed)).error;
  },
  async handle({ id }, caller) {
    return async (type, fields) => (await caller.post(`/as/${id}`, { type, ...fields })).body.error;
  },
};

test("the tables here name every command and query", () => {
  expect(Object.keys(COMMANDS).sort()).toEqual(Object.keys(COMMAND_ROUTES).sort());
  expect(Object.keys(QUERIES).sort()).toEqual(Object.keys(QUERY_ROUTES).sort());
});

test.each(Object.keys(TRANSPORTS))("A1, O2: who may give each command, by %s", async (name) => {
  const wrong = [];
  for (const [role, caller, ticket] of await cast()) {
    // A handle is for a user, and a share has none.
    if (name === "handle" && role === "share") continue;
    const give = await TRANSPORTS[name](ticket, caller);
    for (const [type, [allowed, fields]] of Object.entries(COMMANDS)) {
      const verdict = verdictOf(await give(type, fields));
      if (verdict !== expected(role, allowed)) wrong.push(`${role} ${type}: ${verdict}`);
    }
  }
  expect(wrong).toEqual([]);
});

test("A1, O2: who may read what, export, import, and use the adapters", async () => {
  const wrong = [];
  for (const [role, caller, { id, path }] of await cast()) {
    const judge = (what, allowed, { body }) => {
      const verdict = verdictOf(body.error);
      if (verdict !== expected(role, allowed)) wrong.push(`${role} ${what}: ${verdict}`);
    };
    for (const [type, allowed] of Object.entries(QUERIES)) {
      const route = QUERY_ROUTES[type].replace(/:\w+/, "none");
      judge(
        type,
        allowed,
        await caller.get(path + route + (type === "search" ? "?q=a" : "?path=f")),
      );
    }
    judge("export", [...STAFF, "customer"], await caller.get(`${path}/export`));
    for (const [route, body] of Object.entries(adapterBodies(id, "Hi"))) {
      judge(route, [...STAFF, "customer"], await caller.post(route, body));
    }
    const messages = [{ role: "user", content: "Hi" }];
    const { status } = await caller.post(`/sessions/${randomUUID()}/import`, messages);
    if ((status === 200) !== role.endsWith("operator")) wrong.push(`${role} import: ${status}`);
  }
  expect(wrong).toEqual([]);
});
