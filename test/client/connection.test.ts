import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { commit, joined, output, pass, refusal, runningView, stage, viewOf } from "./stage.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const title = (seq) => commit(seq, { type: "title", title: `title ${seq}` });

test("C1: an idle session syncs once, then pings, and syncs again after five minutes", async () => {
  const { open, sockets, requests } = stage();
  const { socket } = await open();
  await pass(2_000);
  socket.push({ type: "ack", id: socket.sent[0].id, result: { seq: 1 } });
  for (let beat = 0; beat < 15; beat++) {
    await pass(20_000);
    socket.push("pong");
  }
  expect(socket.sent.map((frame) => frame.type ?? frame)).toEqual([
    "sync",
    ...Array(14).fill("ping"),
    "sync",
  ]);
  expect([sockets.length, requests.length]).toEqual([1, 0]);
});

test("a view that takes a minute to cross a slow link gets through", async () => {
  const { client, sockets } = stage();
  const session = client.session("s");
  for (let tries = 0; tries < 6 && !session.current.view; tries++) {
    await pass(1_000);
    const socket = sockets.at(-1);
    socket.accept();
    for (let second = 0; second < 60 && socket.readyState === 1; second++) await pass(1_000);
    socket.push(...joined(viewOf()));
    await pass(20);
  }
  expect(session.current.connection).toBe("live");
});

test("a lost ready frame is made good by the next sync", async () => {
  const { client, sockets } = stage();
  const session = client.session("s");
  await pass(0);
  sockets[0].accept({ type: "view", view: viewOf() });
  await pass(2_000);
  sockets[0].push({ type: "ack", id: sockets[0].sent[0].id, result: { seq: 1 } });
  await pass(20);
  expect(session.current.connection).toBe("live");
});

test.each([
  ["L2: a gap resumes by cursor", title(3), "log:1"],
  ["a frame that is not JSON resumes by cursor", "{", "log:1"],
  ["L7: an unknown event asks for a view", commit(2, { type: "from-a-later-release" }), null],
  ["L7: a known event of another shape asks for a view", commit(2, { type: "snapshot" }), null],
  ["A3: a reader dropped for falling behind resumes by cursor", refusal("unavailable"), "log:1"],
])("%s", async (_, frame, cursor) => {
  const { open, sockets } = stage();
  const { session, socket } = await open();
  socket.push(frame);
  await pass(20);
  expect(sockets[1].url.searchParams.get("cursor")).toBe(cursor);
  expect(session.current).toMatchObject({ connection: "reconnecting", view: { seq: 1 } });
});

test("a repeated old view does not take a live reader back, but a server that lost commits can", async () => {
  const { open, sockets } = stage();
  const { session, socket } = await open();
  socket.push(title(2), ...joined(viewOf()));
  await pass(20);
  expect(session.current.view.seq).toBe(2);
  socket.drop();
  await pass(1_000);
  sockets[1].accept(...joined(viewOf()));
  await pass(20);
  expect(session.current.view.seq).toBe(1);
});

test("a server that dismisses every socket is dialled at most once a second", async () => {
  const { client, sockets } = stage();
  client.session("s");
  for (let step = 0; step < 100; step++) {
    await pass(100);
    if (sockets.at(-1).readyState === 0) sockets.at(-1).accept(refusal("unauthenticated"));
  }
  expect(sockets.length).toBeGreaterThan(5);
  expect(sockets.length).toBeLessThanOrEqual(12);
});

test("failed upgrades back off", async () => {
  const { client, sockets } = stage({ random: () => 0 });
  const session = client.session("s");
  for (let step = 0; step < 300; step++) {
    await pass(100);
    if (sockets.at(-1).readyState === 0) sockets.at(-1).drop();
  }
  expect(sockets.length).toBe(10);
  expect(session.current).toMatchObject({ connection: "reconnecting", error: null });
});

test.each([
  ["a proxy's own 404 is not taken for lost access", "No such page", "reconnecting"],
  ["a refused ticket ends the connection", refusal("not_found"), "closed"],
])("%s", async (_, body, connection) => {
  const { client, sockets } = stage({ refuseTicket: body });
  const session = client.session("s");
  await pass(20_000);
  expect([session.current.connection, sockets]).toEqual([connection, []]);
});

test("a token function that throws, or never answers, is asked again", async () => {
  const token = vi
    .fn()
    .mockRejectedValueOnce(new Error("down"))
    .mockReturnValueOnce(new Promise(() => {}));
  const { client, sockets } = stage({ token: token.mockResolvedValue("good") });
  client.session("s");
  await pass(35_000);
  expect(sockets.map(({ protocols }) => protocols)).toEqual([
    ["stet.v1", "bearer.for-Bearer good"],
  ]);
});

test.each([
  ["a token that no header can carry", { token: "a\nb" }, "s"],
  ["a relative URL outside a page", { url: "/api" }, "s"],
  ["an id that a URL would resolve", {}, ".."],
])("%s ends the connection as invalid", async (_, options, id) => {
  const { client, sockets } = stage(options);
  const session = client.session(id);
  await pass(20_000);
  expect(session.current).toMatchObject({ connection: "closed", error: { code: "invalid" } });
  expect(sockets).toEqual([]);
});

test("closing leaves no socket and no timer, at any stage", async () => {
  const { client, open, sockets } = stage();
  client.session("unopened").close();
  const { session, socket } = await open(runningView());
  socket.push(commit(2, output({ type: "text-start", id: "a" })));
  const sent = session.send("unanswered");
  session.close();
  await expect(sent).rejects.toMatchObject({ code: "unavailable" });
  await pass(0);
  expect(sockets.map(({ readyState }) => readyState)).toEqual([3]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a transient data chunk is heard once, and no message keeps it", async () => {
  const { session, socket } = await stage().open(runningView());
  const heard = [];
  session.onData((chunk) => heard.push(chunk.data));
  const frame = commit(
    2,
    output({ type: "data-a", data: 1, transient: true }, { type: "data-b", data: 2 }),
  );
  socket.push(frame, frame);
  await pass(20);
  expect(heard).toEqual([1]);
  expect(session.current.view.messages[1].parts).toEqual([{ type: "data-b", data: 2 }]);
});
