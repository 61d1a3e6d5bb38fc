import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DEFAULT_LIMITS } from "../../src/core/protocol/limits.ts";
import { tokenOf } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";
import { sharedWorld, shows, textOf, texts, until } from "./world.ts";

const world = sharedWorld();
const { connect, say, end, agrees } = world;
const note = (text) => ({ text, reply: false });

test("L3: sends made offline stay pending, and run once and in order though an answer is lost", async () => {
  const { proxy, open } = await connect();
  const { id, session } = await open();
  proxy.offline();
  const sent = ["one", "two", "three"].map((text) => session.send(text));
  expect(session.current.pending.map(textOf)).toEqual(["one", "two", "three"]);
  const shown = new Set();
  session.subscribe(({ view, pending }) => {
    const inputs = view.messages.filter(({ role }) => role === "user");
    shown.add(`${[...inputs, ...view.queue, ...pending].map(textOf)}`);
  });
  proxy.down = (frame, link) => {
    if (link === proxy.links[1] && frame.type === "commit") link.cut();
    return [frame];
  };
  proxy.online();
  await Promise.all(sent);
  for (const reply of "abc") {
    say(id, reply);
    end(id);
  }
  await shows(session, "idle", ["one", "a", "two", "b", "three", "c"]);
  await agrees(session);
  expect([...shown]).toEqual(["one,two,three"]);
  const [lost, repeated] = proxy.links
    .slice(1)
    .map((link) => link.sent.find(({ type }) => type === "send"));
  expect(repeated).toEqual(lost);
});

test("a session opened offline is created once the network returns, before its first send", async () => {
  const { proxy, client, keep } = await connect();
  proxy.offline();
  const session = keep(client.session(world.newId(), { create: true }));
  const sent = session.send(note("first"));
  await until(session, ({ connection }) => connection === "reconnecting");
  proxy.online();
  await sent;
  expect(texts(session)).toEqual(["first"]);
});

test.each([false, true])("A5: a stranger's session is not found (create: %s)", async (create) => {
  const { id } = await (await connect()).open();
  const { client, keep } = await connect(tokenOf("eve"));
  const { error } = await until(keep(client.session(id, { create })), ({ error }) => error);
  expect(error.code).toBe("not_found");
});

test("a refused send shows its failure, swallows no later equal text, and can be retried or dismissed", async () => {
  const { id, session } = await (await connect()).open();
  await session.send("hi");
  session.send({ id: "retried", text: "yes", whenBusy: "reject" });
  await expect(
    session.send({ id: "dismissed", text: "yes", whenBusy: "reject" }),
  ).rejects.toMatchObject({ code: "busy" });
  await session.send(note("yes"));
  expect(session.current.pending.map(({ error }) => error.code)).toEqual(["busy", "busy"]);
  say(id, "a");
  end(id);
  await shows(session, "idle", ["hi", "yes", "a"]);
  session.dismiss("dismissed");
  session.retry("retried");
  expect(session.current.pending).toMatchObject([{ id: "retried", error: null }]);
  await shows(session, "running", ["hi", "yes", "a", "yes", ""]);
  expect(session.current.pending).toEqual([]);
});

const nested = (levels) => (levels === 0 ? 1 : [nested(levels - 1)]);

test.each([
  ["just too large", { text: "x".repeat(DEFAULT_LIMITS.inputBytes) }, "too_large"],
  ["larger than any frame", { text: "x".repeat(40 * 2 ** 20) }, "too_large"],
  ["too deep", { text: "x", metadata: nested(100) }, "too_large"],
  ["under a malformed id", { text: "x", id: "not an id" }, "invalid"],
  ["blank", { text: " " }, "invalid"],
])(
  "A3: a send that is %s is refused with its code, and the next goes through",
  async (_, input, code) => {
    const client = createClient({ url: `${world.server.url}/api`, token: tokenOf("ann") });
    const session = (await connect()).keep(client.session(world.newId(), { create: true }));
    session.send(input);
    await session.send(note("next"));
    expect(session.current.pending.map(({ error }) => error.code)).toEqual([code]);
    expect(texts(session)).toEqual(["next"]);
  },
);

test("a large send keeps its place among small ones", async () => {
  const { session } = await (await connect()).open();
  const all = ["before", "é".repeat(500_000), "after"];
  await Promise.all(all.map((text) => session.send(note(text))));
  await agrees(session);
  expect(texts(session).map(({ length }) => length)).toEqual(all.map(({ length }) => length));
});

test("a send that was accepted and withdrawn while its sender was away does not stay pending", async () => {
  const { proxy, open } = await connect();
  const { id, session } = await open();
  const other = (await (await connect()).open(id)).session;
  await session.send("hi");
  proxy.down = () => [];
  const sent = session.send("queued");
  const { view } = await until(other, ({ view }) => view.queue.length === 1);
  proxy.offline();
  await other.command({ type: "stop", turnId: view.queue[0].turnId });
  await other.send(note("x".repeat(2 ** 21)));
  proxy.down = (frame) => [frame];
  proxy.online();
  await sent;
  await agrees(session);
  expect(proxy.links.at(-1).received[0].type).toBe("view");
  expect(session.current.pending).toEqual([]);
});

async function longSession(count) {
  const network = await connect();
  const { id, session: writer } = await network.open();
  const all = Array.from({ length: count }, (_, n) => `m${n}`);
  await Promise.all(all.map((text) => writer.send(note(text))));
  return { ...network, ...(await network.open(id)), writer, all };
}

test("older pages join up to the view of one who never left", async () => {
  const { session, writer, all } = await longSession(120);
  expect(texts(session)).toEqual(all.slice(70));
  await Promise.all([session.loadOlder(), session.loadOlder()]);
  expect(texts(session)).toEqual(all.slice(20));
  await session.loadOlder();
  await session.loadOlder();
  expect(session.current.view).toEqual(writer.current.view);
});

test("S3: an older page read before a revert is not applied after it", async () => {
  const { proxy, session } = await longSession(60);
  const [read, release] = [Promise.withResolvers(), Promise.withResolvers()];
  proxy.hold = () => {
    read.resolve();
    return release.promise;
  };
  const loaded = session.loadOlder();
  await read.promise;
  await session.command({ type: "revert", snapshotId: session.current.view.baseSnapshotId });
  release.resolve();
  await loaded;
  expect(session.current.view.messages.map(({ remembered }) => remembered)).toEqual(
    Array(60).fill(false),
  );
});

test("every command and read reaches its route over HTTP", async () => {
  const { client } = await connect();
  const id = world.newId();
  const give = (type, body) => client.command(id, { type, ...body });
  const read = (type, body) => client.query(id, { type, ...body });
  await give("create");
  const { messageId } = await give("send", { id: "m:1", text: "hi" });
  expect([messageId, await give("stop")]).toEqual(["m:1", { stopped: true }]);
  await give("regenerate", { messageId });
  await give("stop");
  const { receipt } = await give("edit", { messageId, text: "hello" });
  await give("stop");
  expect((await read("receipt", { receiptId: receipt.id })).id).toBe(receipt.id);
  const snapshot = await give("snapshot", { name: "here" });
  expect((await read("snapshots")).snapshots).toContainEqual(snapshot);
  expect((await give("revert", { snapshotId: snapshot.id })).snapshotId).toBe(snapshot.id);
  expect((await give("fork", { snapshotId: snapshot.id })).messages.map(textOf)).toEqual(["hello"]);
  expect((await read("messages", { limit: 1 })).messages).toHaveLength(1);
  expect((await read("effects")).effects).toEqual([]);
  const userId = "a/b?c#d é";
  await give("set-member", { userId, role: "viewer" });
  expect((await read("members")).members).toContainEqual({ userId, role: "viewer" });
  await give("remove-member", { userId });
  await give("unshare", { shareId: (await give("share")).id });
  expect((await read("shares")).shares).toEqual([]);
  await give("rename", { title: "named" });
  await give("read", { seq: 1 });
  expect((await read("view")).title).toBe("named");
  await expect(give("keep")).rejects.toMatchObject({ code: "failed_precondition" });
  expect(await give("continue")).toEqual({ turnId: (await read("view")).turns.at(-1).id });
  await give("stop");
  const absent = [
    ["approve", { approvalId: "none", approved: true }, /approval/i],
    ["tool-result", { toolCallId: "none", output: 1 }, /call/i],
    ["resolve-effect", { effectId: "none", status: "done" }, /effect/i],
  ];
  for (const [type, body, about] of absent) await expect(give(type, body)).rejects.toThrow(about);
  await give("delete");
  await expect(read("view")).rejects.toMatchObject({ code: "not_found" });
});

test("deleting a session succeeds, though it ends the socket of the one who asked", async () => {
  const { session } = await (await connect()).open();
  expect(await session.command({ type: "delete" })).toEqual({});
  expect((await until(session, ({ error }) => error)).error.code).toBe("not_found");
});

test("the list of sessions pages, follows changes, and catches up after being offline", async () => {
  const lister = world.server.as("lister");
  const { proxy, client, keep } = await connect(tokenOf("lister"));
  const stored = async () => (await lister.get("/sessions?limit=100")).body.sessions;
  const ids = Array.from({ length: 60 }, world.newId);
  await Promise.all(ids.map((id) => lister.put(`/sessions/${id}`)));
  await eventually(async () => (await stored()).length === 60);
  const list = keep(client.sessions());
  expect((await until(list, ({ sessions }) => sessions)).hasMore).toBe(true);
  await list.loadOlder();
  expect(list.current).toMatchObject({ sessions: await stored(), hasMore: false });

  await client.command(ids[0], { type: "send", ...note("to the top") });
  await client.command(ids[1], { type: "delete" });
  await until(list, ({ sessions }) => sessions[0].id === ids[0] && sessions.length === 59);
  proxy.offline();
  await lister.delete(`/sessions/${ids[0]}`);
  await lister.delete(`/sessions/${(await stored()).at(-1).id}`);
  await eventually(async () => (await stored()).length === 57);
  const lengths = [];
  list.subscribe(({ sessions }) => lengths.push(sessions.length));
  proxy.online();
  const { sessions } = await until(list, ({ sessions }) => sessions.length === 57);
  expect(sessions).toEqual(await stored());
  expect(Math.min(...lengths)).toBe(57);
});
