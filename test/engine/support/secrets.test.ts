import * as fc from "fast-check";
import { expect, test } from "vitest";
import { COMMAND_ROUTES } from "../../../src/core/commands/routes.ts";
import { reduceDraft } from "../../../src/core/fold/draft.ts";
import { isShown, outsideView } from "../../../src/core/view/outside.ts";
import { outsideEvents } from "../../../src/core/view/outside-events.ts";
import { adapterBodies, teamStage } from "./team.ts";

const stage = teamStage();
const LEAK = /.{0,120}SECRET.{0,40}/;
const meta = (name) => ({ providerMetadata: { lab: { note: `SECRET-${name}` } } });

/** A reply with a marked value in each field of each kind of part. */
const CHUNKS = [
  { type: "start", messageMetadata: { score: "SECRET-metadata" } },
  { type: "start-step" },
  { type: "reasoning-start", id: "r", ...meta("reasoning") },
  { type: "reasoning-delta", id: "r", delta: "SECRET-reasoning" },
  { type: "reasoning-end", id: "r" },
  { type: "reasoning-file", url: "https://files.invalid/SECRET", mediaType: "image/png" },
  { type: "custom", kind: "lab.SECRET", ...meta("custom") },
  { type: "text-start", id: "t", ...meta("text") },
  { type: "text-delta", id: "t", delta: "In the open.", ...meta("delta") },
  { type: "text-end", id: "t", ...meta("end") },
  { type: "data-score", id: "SECRET-id", data: "SECRET-data" },
  { type: "data-toast", data: "SECRET-transient", transient: true },
  { type: "source-url", sourceId: "s", url: "https://docs.invalid", ...meta("source") },
  { type: "file", url: "data:image/png;base64,AAAA", mediaType: "image/png", ...meta("file") },
  {
    type: "tool-input-start",
    toolCallId: "a",
    toolName: "x",
    title: "SECRET-title",
    dynamic: true,
  },
  { type: "tool-input-delta", toolCallId: "a", inputTextDelta: '{"SECRET-partial' },
  {
    type: "tool-input-available",
    toolCallId: "a",
    toolName: "x",
    input: "SECRET-input",
    dynamic: true,
    toolMetadata: { a: "SECRET-tool" },
    ...meta("call"),
  },
  { type: "tool-output-available", toolCallId: "a", output: "SECRET-so-far", preliminary: true },
  { type: "tool-output-available", toolCallId: "a", output: "SECRET-output", ...meta("result") },
  {
    type: "tool-input-error",
    toolCallId: "b",
    toolName: "y",
    input: "SECRET-raw",
    errorText: "SECRET-bad",
  },
  { state: { notes: ["SECRET-state"] } },
  { type: "finish-step" },
  { type: "finish", messageMetadata: { cost: "SECRET-finish" } },
];
const MODEL_SCRIPTS = {
  charge: [{ reasoning: "SECRET-thought" }, { call: "charge", input: { note: "SECRET-note" } }],
  pay: [{ call: "pay", input: { iban: "SECRET-iban" } }],
  pick: [{ call: "pick", input: { shelf: "SECRET-shelf" } }],
  refuse: { status: 401, message: "SECRET-key is wrong" },
};

const script = (steps) => ({
  type: "send",
  text: "Go",
  metadata: { script: steps, a: "SECRET-sent" },
});
const openApproval = ({ watcher }) =>
  watcher.view.approvals.find(({ canDecide }) => canDecide)?.id ?? "none";

/** What goes on in a session. A command that does not suit the moment is refused, which is fine. */
const STEPS = {
  everyPart: () => ({ ...script(CHUNKS), messageMetadata: "SECRET-own" }),
  throws: () => script([{ throws: "SECRET-thrown" }]),
  errs: () => script([{ type: "error", errorText: "SECRET-error" }]),
  charge: ({ say }) => void say("charge"),
  pay: ({ say }) => say("pay").then(() => {}),
  park: ({ say }) =>
    say("pay")
      .then(() => say("Any news?"))
      .then(() => {}),
  pick: ({ say }) => say("pick").then(() => {}),
  refuse: ({ say }) => say("refuse").then(() => {}),
  deny: (ticket) => ({
    type: "approve",
    approvalId: openApproval(ticket),
    approved: false,
    reason: "SECRET-reason",
  }),
  approve: (ticket) => ({
    type: "approve",
    approvalId: openApproval(ticket),
    approved: true,
    reason: "SECRET-yes",
  }),
  note: () => ({ type: "send", text: "SECRET-note", to: "staff" }),
  aside: () => ({ type: "send", text: "SECRET-aside", to: "agent" }),
  schedule: () => ({ type: "schedule", text: "SECRET-later", cron: "@yearly" }),
  firing: () => ({ type: "schedule", text: "SECRET-now", inSeconds: 0.001 }),
  snapshot: () => ({ type: "snapshot", name: "SECRET-name" }),
  revert: ({ watcher }) => ({ type: "revert", snapshotId: watcher.view.snapshots[0].id }),
  feedback: ({ watcher }) => ({
    type: "feedback",
    messageId: watcher.view.messages.at(-1)?.id ?? "none",
    rating: "down",
    comment: "SECRET-comment",
  }),
  member: () => ({ type: "set-member", userId: "SECRET-member", role: "viewer" }),
  takeover: () => ({ type: "takeover" }),
  handback: () => ({ type: "handback" }),
};

/** Fills a route's parameters with ids that exist. */
function pathsOf(route, { id, watcher: { view, events } }) {
  const known = {
    id: [id],
    turnId: view.turns.map((turn) => turn.id),
    messageId: view.messages.slice(-2).map((message) => message.id),
    approvalId: view.approvals.map((approval) => approval.id),
    receiptId: events.flatMap(({ receipt }) => receipt?.id ?? []),
    effectId: view.effects.map((effect) => effect.id),
  };
  const [parameter, name] = /\{(\w+)\}/.exec(route) ?? [];
  if (!parameter) return [route];
  const values = known[name]?.length ? known[name] : ["none"];
  return values.flatMap((value) =>
    pathsOf(route.replace(parameter, value), { id, watcher: { view, events } }),
  );
}

/** All that a stream has said by the time that it says `last`. */
async function readUntil(response, last) {
  let said = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    said += piece;
    if (said.includes(last)) break;
  }
  return said;
}

async function readEverything(ticket, reader) {
  const { paths } = (await reader.get("/openapi.json")).body;
  const reads = Object.keys(paths).filter(
    (route) => paths[route].get && !/\/(ws|events|openapi.json)$/.test(route),
  );
  const said = [];
  for (const path of reads.flatMap((route) => pathsOf(route, ticket))) {
    const query = /search$|^\/sessions$/.test(path) ? "?q=secret" : "";
    const { body } = await reader.get(path + query);
    if (query) expect(body.hits ?? body.sessions ?? [], path).toEqual([]);
    said.push([path, body]);
  }
  for (const [type, [method, route]] of Object.entries(COMMAND_ROUTES)) {
    if (type === "delete" || type === "erase") continue;
    for (const path of pathsOf(ticket.path + route.replace(/:(\w+)/g, "{$1}"), ticket)) {
      const body = type === "approve" ? { approved: true } : {};
      said.push([
        path,
        (await reader.call(method, path, method === "DELETE" ? undefined : body)).body,
      ]);
    }
  }
  return said;
}

async function play(steps) {
  stage.model.script = ({ input, items }) =>
    (items.at(-1).kind === "text" && MODEL_SCRIPTS[input]) || "Done.";
  stage.world.on("charge", (call) => call.answer("SECRET-charged"));
  stage.world.on("pay", (call) => call.fail("SECRET-gateway"));
  const ticket = await stage.ticket();
  const { id, path, customer, watcher, order, settled } = ticket;
  const first = watcher.view;
  const readers = [customer, stage.server.as(await order({ type: "share" }))];
  const sockets = await Promise.all(readers.map((reader) => reader.watch(id)));
  const streams = readers.map(async (reader) =>
    readUntil(await reader.fetch(`${path}/events`), "The end"),
  );
  for (const step of steps) {
    const command = await STEPS[step](ticket);
    if (command) await watcher.command(command);
    await settled();
  }
  const said = [];
  for (const text of ["charge", "refuse", "pay"]) {
    for (const [route, body] of Object.entries(adapterBodies(id, text))) {
      for (const reader of readers) said.push((await reader.post(route, body)).body);
    }
  }
  await settled();
  for (const reader of readers) said.push(await readEverything(ticket, reader));
  await order({ type: "rename", title: "SECRET-name" });
  await order({ type: "send", id: "the-end", text: "The end", reply: false });
  for (const [index, reader] of readers.entries()) {
    const live = await sockets[index].until(({ messages }) =>
      messages.some(({ id }) => id === "the-end"),
    );
    const loaded = (await reader.get(path)).body;
    if (live.seq === loaded.seq) expect(live).toEqual(loaded);
    const late = await reader.watch(id, { cursor: `${first.log}:${first.seq}` });
    said.push(sockets[index].frames, late.frames, await streams[index]);
  }
  return { ticket, outside: JSON.stringify(said), inside: JSON.stringify(watcher.frames) };
}

const ALL = Object.keys(STEPS);

test("O1: no marked secret gets out, by any route, socket, stream or adapter", async () => {
  const { outside, inside, ticket } = await play(ALL);
  expect(new Set(inside.match(/SECRET-[\w-]+/g)).size).toBeGreaterThan(30);
  expect(outside).toContain("In the open.");
  expect(LEAK.exec(outside)?.[0]).toBeUndefined();

  const { view, frames } = withNewField({
    view: ticket.watcher.view,
    frames: ticket.watcher.frames,
  });
  const outsider = { kind: "customer", expose: new Set(), customerId: "olga" };
  const passed = [
    outsideView(
      { ...view, messages: view.messages.filter((one) => isShown(one, outsider)) },
      outsider,
    ),
  ];
  let draft = null;
  for (const { events = [] } of frames) {
    passed.push(
      outsideEvents(draft, [...events, { type: "novel", text: "SECRET-event" }], outsider),
    );
    draft = events.reduce(reduceDraft, draft);
  }
  expect(/.{0,120}novel/.exec(JSON.stringify(passed))?.[0]).toBeUndefined();
});

test("O1: nor in any order of events", async () => {
  const steps = fc.array(fc.constantFrom(...ALL), { minLength: 8, maxLength: 14 });
  const isTight = async (order) =>
    void expect(LEAK.exec((await play(order)).outside)?.[0]).toBeUndefined();
  await fc.assert(fc.asyncProperty(steps, isTight), { seed: 14, numRuns: 3, endOnFailure: true });
});

/** Gives every object in a value a field that Stet does not know. */
function withNewField(value) {
  return JSON.parse(JSON.stringify(value), (_, held) =>
    held?.constructor === Object ? { ...held, novel: "SECRET-novel" } : held,
  );
}

test("O1: a share lacks what an edit replaced, and shows a crash and what was forgotten", async () => {
  const { id, path, say, order, settled, customer, staff } = await stage.ticket();
  const { messages, baseSnapshotId } = await say("SECRET-first-draft");
  const share = stage.server.as(await order({ type: "share" }));
  const socket = await share.watch(id);
  await order({ type: "edit", messageId: messages[0].id, text: "Second" });
  const edited = await settled();
  expect(edited.baseSnapshotId).not.toBe(baseSnapshotId);
  await socket.until(({ seq }) => seq === edited.seq);
  expect(JSON.stringify([socket.view, await share.get(path)])).not.toContain("SECRET");
  await order({ type: "rename", title: "SECRET-first-draft" });
  expect((await share.get(path)).body.title).toBe("Second");

  stage.world.hold("never");
  await customer.post(`${path}/messages`, {
    text: "Third",
    metadata: { script: ["So", { wait: "never" }] },
  });
  await socket.until((view) => view.messages[3]?.parts.length > 0);
  await staff.post(`/object/${id}/crash`, {});
  expect((await share.get(path)).body).toMatchObject({
    status: "crashed",
    recovery: { needed: true },
  });
  await staff.post(`${path}/revert`, {});
  const { body } = await share.get(path);
  expect(body.messages.map(({ remembered }) => remembered)).toEqual([true, true, false, false]);
});

test("O2: on the adapters a customer is sent no approval to decide, and nothing in a hold", async () => {
  stage.model.script = ({ input }) => MODEL_SCRIPTS[input] ?? "Done.";
  for (const route of ["/chat", "/agui"]) {
    const { id, customer, order, settled } = await stage.ticket();
    const asked = await customer.post(route, adapterBodies(id, "pay")[route]);
    expect([asked.status, (await settled()).status]).toEqual([200, "waiting"]);
    expect(asked.body).not.toMatch(/approval|interrupt/);
    await order({ type: "takeover" });
    const held = await customer.post(route, adapterBodies(id, "Hello?")[route]);
    expect(held.body).toMatch(/"finish"|RUN_FINISHED/);
    expect(held.body).not.toMatch(/text-delta|TEXT_MESSAGE_CONTENT/);
    expect((await settled()).messages.at(-1).parts).toMatchObject([{ text: "Hello?" }]);
  }
});

test("O4: an aside that waits in the queue is in no frame or view of a customer's", async () => {
  stage.model.on("Hold on", { holdAfter: 1 });
  const { id, path, customer, watcher, order } = await stage.ticket();
  const page = await customer.watch(id);
  await customer.post(`${path}/messages`, { text: "Hold on" });
  await order({ type: "send", text: "SECRET-aside", to: "agent" });
  await watcher.until(({ queue }) => queue.length === 1);
  await order({ type: "send", text: "The end", reply: false });
  await page.until(({ messages }) => messages.length === 3);
  const seen = JSON.stringify([page.frames, (await customer.get(path)).body]);
  expect(LEAK.exec(seen)?.[0]).toBeUndefined();
});
