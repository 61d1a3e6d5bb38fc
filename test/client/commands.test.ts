import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { commit, messageOf, pageOf, pass, refusal, runningView, stage, viewOf } from "./stage.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const ack = (id, result = {}) => ({ type: "ack", id, result });
const ids = (items) => items.map(({ id }) => id);

test("a command answered unavailable is resent with back-off, and none overtakes it", async () => {
  const { session, socket } = await stage({ random: () => 0 }).open();
  session.send({ id: "a", text: "1" });
  session.send({ id: "b", text: "2" });
  for (const restMs of [250, 500, 1_000]) {
    const before = socket.commands.length;
    socket.push(refusal("unavailable", "a"));
    await pass(restMs - 1);
    expect(socket.commands).toHaveLength(before);
    await pass(1);
  }
  socket.push(ack("a"));
  expect(ids(socket.commands)).toEqual(["a", "a", "a", "a", "b"]);
});

test("a command whose frame is lost on a healthy socket is resent", async () => {
  const { session, socket } = await stage().open();
  session.send({ id: "a", text: "1" });
  for (let second = 0; second < 16; second++) {
    await pass(1_000);
    socket.push("pong");
  }
  expect(ids(socket.commands)).toEqual(["a", "a"]);
});

test("T4: a stop names the turn it was given in, and waits behind no stuck send", async () => {
  const { session, socket } = await stage().open(runningView());
  session.send("stuck");
  session.command({ type: "stop" });
  expect(socket.commands[1]).toMatchObject({ type: "stop", turnId: "t1" });
});

test("a command refused for an expired token is resent on the next socket", async () => {
  const { open, sockets } = stage();
  const { session, socket } = await open();
  session.send({ id: "a", text: "1" });
  socket.push(refusal("unauthenticated", "a"));
  await pass(20);
  sockets[1].accept({ type: "ready", seq: 1 });
  expect(ids(sockets[1].commands)).toEqual(["a"]);
});

test("a send is shown exactly once in every value, even if its answer comes before its commit", async () => {
  const { session, socket } = await stage().open();
  const shown = [];
  session.subscribe(({ view, pending }) => shown.push(ids([...view.messages, ...pending])));
  session.send({ id: "a", text: "1" });
  socket.push(ack("a"));
  await pass(100);
  socket.push(commit(2, { type: "message", message: messageOf("a", 1) }));
  await pass(100);
  expect(shown).toEqual([["a"], ["a"]]);
});

test("an accepted send that the page cannot show leaves pending once a later sync agrees", async () => {
  const { session, socket } = await stage().open();
  await pass(2_000);
  const earlier = socket.sent[0];
  session.send({ id: "a", text: "1" });
  socket.push(ack("a"));
  await pass(0);
  socket.push(ack(earlier.id, { seq: 1 }));
  await pass(2_000);
  expect(ids(session.current.pending)).toEqual(["a"]);
  socket.push(ack(socket.sent.at(-1).id, { seq: 1 }));
  await pass(20);
  expect(session.current.pending).toEqual([]);
});

test("a command that is not JSON is refused, and holds up nothing", async () => {
  const { session, socket } = await stage().open();
  await expect(session.send({ text: "1", metadata: 1n })).rejects.toMatchObject({
    code: "invalid",
  });
  session.send({ id: "b", text: "2" });
  expect(ids(socket.commands)).toEqual(["b"]);
});

test("removing the member '..' does not delete the session", async () => {
  const { client, requests } = stage();
  const removed = client.command("s", { type: "remove-member", userId: ".." });
  await expect(removed).rejects.toMatchObject({ code: "invalid" });
  expect(requests).toEqual([]);
});

test("an older page that raced a new view is read again, from the new view's first message", async () => {
  const { open, requests } = stage();
  const { session, socket } = await open(viewOf({ ...pageOf([messageOf("c", 3)], true) }));
  const loaded = Promise.all([session.loadOlder(), session.loadOlder()]);
  await pass(0);
  socket.push({ type: "view", view: viewOf({ seq: 9, ...pageOf([messageOf("d", 4)], true) }) });
  requests[0].answer(pageOf([messageOf("b", 2)], true));
  await vi.waitFor(() => requests[1].answer(pageOf([messageOf("c", 3)], true)));
  await loaded;
  expect(requests.map(({ url }) => url.searchParams.get("before"))).toEqual(["c", "d"]);
  expect(ids(session.current.view.messages)).toEqual(["c", "d"]);
});

test("a page of the list neither restores a removed session nor undoes a change", async () => {
  const { client, sockets, requests } = stage();
  const line = (id, updatedAt) => ({ id, updatedAt });
  const list = client.sessions();
  await pass(0);
  sockets[0].accept({ type: "sessions", sessions: [line("a", 5)], hasMore: true, next: "n" });
  const loaded = list.loadOlder();
  await pass(0);
  sockets[0].push({ type: "removed", id: "b" }, { type: "session", session: line("c", 9) });
  requests[0].answer({ sessions: [line("b", 4), line("c", 3), line("d", 2)], hasMore: false });
  await loaded;
  expect(list.current).toMatchObject({
    sessions: [line("c", 9), line("a", 5), line("d", 2)],
    hasMore: false,
  });
});

test("a read that asks the server to wait is given that much longer", async () => {
  const { client, requests } = stage();
  let outcome = "open";
  client.query("s", { type: "turn", turnId: "t", waitMs: 300_000 }).catch(({ code }) => {
    outcome = code;
  });
  await pass(300_000);
  expect([outcome, requests[0].url.search]).toEqual(["open", "?waitMs=300000"]);
  await pass(60_000);
  expect(outcome).toBe("unavailable");
});

test("O4: a pending send says whom it is for", async () => {
  const { session } = await stage().open();
  session.send({ text: "Between us", to: "staff" });
  expect(session.current.pending).toMatchObject([{ to: "staff" }]);
});

test("O6: a search shows nothing until its first page comes, and asks again if that fails", async () => {
  const { client, sockets, requests } = stage();
  const list = client.sessions({ q: "milk" });
  const [hit, miss] = ["hit", "miss"].map((id) => ({ id, updatedAt: 1 }));
  const first = { type: "sessions", sessions: [hit, miss], hasMore: false };
  await pass(0);
  sockets[0].accept(first, { type: "session", session: miss });
  await pass(20);
  expect(list.current).toMatchObject({ sessions: null, hasMore: false });
  requests[0].answer({}, 503);
  await vi.waitFor(() => expect(sockets).toHaveLength(2));
  sockets[1].accept(first, { type: "session", session: miss });
  await vi.waitFor(() => requests[1].answer({ sessions: [hit], hasMore: false }));
  await vi.waitFor(() => expect(list.current.sessions).toEqual([hit]));
});
