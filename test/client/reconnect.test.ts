import { expect, onTestFinished, test, vi } from "vitest";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import { mintToken, tokenOf } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";
import { sharedWorld, shows, texts, until } from "./world.ts";

const world = sharedWorld();
const { connect, say, end, agrees } = world;

/** A session in mid-reply: "hi", answered so far with "a". */
async function midReply(token) {
  const network = await connect(token);
  const { id, session } = await network.open();
  await session.send("hi");
  say(id, "a");
  await shows(session, "running", ["hi", "a"]);
  return { ...network, id, session };
}

const storedStatus = (id, status) =>
  eventually(
    async () => (await world.server.as("ann").get(`/sessions/${id}`)).body.status === status,
  );

const types = (link) => link.received.map(({ type }) => type);

test("L2: a catch-up delivered twice, and overlapping live frames, leaves one copy", async () => {
  const { proxy, id, session } = await midReply();
  proxy.offline();
  say(id, "b");
  await eventually(async () =>
    JSON.stringify((await world.server.as("ann").get(`/sessions/${id}`)).body).includes('"ab"'),
  );
  proxy.down = (frame, link) => [frame, ...link.received.slice(0, 10), frame];
  proxy.online();
  await shows(session, "running", ["hi", "ab"]);
  say(id, "c");
  end(id);
  await shows(session, "idle", ["hi", "abc"]);
  await agrees(session);
  expect(types(proxy.links[1])).not.toContain("view");
});

test("L3: equal deltas, equal sends and two users' equal texts are all kept, though every frame repeats", async () => {
  const { proxy, id, session } = await midReply();
  proxy.up = proxy.down = (frame) => [frame, frame];
  say(id, "a");
  await shows(session, "running", ["hi", "aa"]);
  end(id);
  await shows(session, "idle", ["hi", "aa"]);
  await session.command({ type: "set-member", userId: "bob", role: "writer" });
  const bob = await (await connect(tokenOf("bob"))).open(id);
  await Promise.all(
    [session, session, bob.session].map((one) => one.send({ text: "yes", reply: false })),
  );
  await agrees(session);
  expect(texts(session)).toEqual(["hi", "aa", "yes", "yes", "yes"]);
});

test("joining before the first token shows at once that a turn is running", async () => {
  const { client, keep, open } = await connect();
  const { id, session } = await open();
  await session.send("hi");
  const late = keep(client.session(id));
  const first = await new Promise((resolve) => late.subscribe(resolve));
  expect(first).toMatchObject({ connection: "live", view: { status: "running" } });
});

test("a turn that ends while the client is away arrives finished", async () => {
  const { proxy, id, session } = await midReply();
  proxy.offline();
  say(id, "b");
  end(id);
  await storedStatus(id, "idle");
  expect(session.current.connection).toBe("reconnecting");
  proxy.online();
  await shows(session, "idle", ["hi", "ab"]);
  await agrees(session);
});

test("L2: a gap longer than the replay log gives a fresh view", async () => {
  const { proxy, id, session } = await midReply();
  const asked = session.current.view.messages[0];
  const other = await world.server.as("ann").watch(id);
  proxy.offline();
  for (let n = 0; n <= FIXED_LIMITS.logCommits; n++) {
    other.socket.send(JSON.stringify({ type: "rename", id: `r${n}`, title: `${n}` }));
  }
  await other.frame((frame) => frame.id === `r${FIXED_LIMITS.logCommits}`);
  proxy.online();
  await agrees(session);
  expect(types(proxy.links[1])[0]).toBe("view");
  expect(session.current.view.messages[0]).toBe(asked);
});

test("L2: a second disconnection during the catch-up leaves no hole", async () => {
  const { proxy, id, session } = await midReply();
  const { log, seq } = session.current.view;
  proxy.offline();
  for (const title of "1234") await world.server.as("ann").patch(`/sessions/${id}`, { title });
  proxy.down = (frame, link) => {
    if (link === proxy.links[1] && link.received.length === 2) link.cut();
    return [frame];
  };
  proxy.online();
  await agrees(session);
  expect(proxy.links[2].url.searchParams.get("cursor")).toBe(`${log}:${seq + 2}`);
});

test("a half-open socket is noticed, and the session settles unaided", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { proxy, id, session } = await midReply();
  proxy.links[0].stalled = true;
  say(id, "b");
  end(id);
  await storedStatus(id, "idle");
  expect(texts(session)).toEqual(["hi", "a"]);
  // The client checks a quiet socket after 2 s, and waits 8 s for the answer.
  vi.advanceTimersByTime(10_000);
  await shows(session, "idle", ["hi", "ab"]);
  await agrees(session);
});

test("losing only the last frame is noticed, and the session settles unaided", async () => {
  const { proxy, id, session } = await midReply();
  const isLast = (frame) => frame.events?.some(({ type }) => type === "turn-ended");
  proxy.down = (frame, link) => (link === proxy.links[0] && isLast(frame) ? [] : [frame]);
  end(id);
  await shows(session, "idle", ["hi", "a"]);
  await agrees(session);
  expect(proxy.links).toHaveLength(2);
});

const shortToken = () => mintToken({ sub: "ann", exp: Math.ceil(Date.now() / 1000) + 3 });

test("A2: a token that expires in mid-reply is renewed, and the reply resumes by cursor", async () => {
  const { proxy, id, session } = await midReply(async () => shortToken());
  await eventually(() => proxy.links.length > 1);
  say(id, "b");
  end(id);
  await shows(session, "idle", ["hi", "ab"]);
  await agrees(session);
  expect(proxy.links[0].received.at(-1)).toMatchObject({ error: { code: "unauthenticated" } });
  expect(types(proxy.links[1])).not.toContain("view");
});

test("A2: a token that cannot be renewed ends the connection, and says so", async () => {
  let token = shortToken;
  const { session } = await midReply(() => token());
  token = () => mintToken({ sub: "ann", exp: 1 });
  const { error } = await until(session, ({ connection }) => connection === "closed");
  expect(error.code).toBe("unauthenticated");
  expect(texts(session)).toEqual(["hi", "a"]);
});

test.each(["online", "offline"])(
  "A2: access withdrawn while %s ends the connection, and says so",
  async (state) => {
    const owner = await (await connect()).open();
    await owner.session.command({ type: "set-member", userId: "bob", role: "writer" });
    const { proxy, open } = await connect(tokenOf("bob"));
    const { session } = await open(owner.id);
    proxy[state]();
    await owner.session.command({ type: "remove-member", userId: "bob" });
    session.send("too late");
    proxy.online();
    const last = await until(
      session,
      ({ connection, pending }) => connection === "closed" && pending[0].error,
    );
    expect([last.error.code, last.pending[0].error.code]).toEqual(["not_found", "not_found"]);
  },
);

test("a change of role replaces the view, and a share token follows along", async () => {
  const { id, session } = await midReply();
  await session.command({ type: "set-member", userId: "bob", role: "writer" });
  const bob = (await (await connect(tokenOf("bob"))).open(id)).session;
  const { client, keep } = await connect((await session.command({ type: "share" })).token);
  const guest = keep(client.session(id));
  await session.command({ type: "set-member", userId: "bob", role: "viewer" });
  say(id, "b");
  for (const reader of [bob, guest]) {
    expect((await shows(reader, "running", ["hi", "ab"])).view.role).toBe("viewer");
  }
});

test("two sessions and two endpoints in one page leave each other alone", async () => {
  const [one, two] = [await midReply(), await midReply()];
  const sibling = await one.open();
  sibling.session.close();
  two.proxy.offline();
  say(one.id, "b");
  await shows(one.session, "running", ["hi", "ab"]);
  expect(one.proxy.links).toHaveLength(2);
  expect(texts(two.session)).toEqual(["hi", "a"]);
});

test("after a reload in mid-turn, another client's send and stop lose and double nothing", async () => {
  const { open, id, session: other } = await midReply();
  const { session } = await open(id);
  await other.send({ text: "note", reply: false });
  await other.command({ type: "stop" });
  await shows(session, "idle", ["hi", "note", "a"]);
  await agrees(session);
  expect(session.current.view.messages[2].status).toBe("interrupted");
});

const call = { type: "tool-input-available", toolCallId: "c", toolName: "pay", input: {} };

test("T2: output after an approval extends the same message, with one settled call, through replays", async () => {
  const { proxy, id, session } = await midReply();
  proxy.down = (frame, link) => [
    frame,
    ...link.received.slice(0, 10).filter(({ type }) => type === "commit"),
  ];
  const draftId = session.current.view.messages[1].id;
  say(id, call, { type: "tool-approval-request", approvalId: "p", toolCallId: "c" });
  end(id);
  const { view } = await shows(session, "waiting", ["hi", "a"]);
  await session.command({ type: "approve", approvalId: view.approvals[0].id, approved: false });
  say(id, "b");
  end(id);
  await shows(session, "idle", ["hi", "ab"]);
  await agrees(session);
  const { messages, approvals } = session.current.view;
  expect(messages[1].id).toBe(draftId);
  expect(messages[1].parts.filter(({ toolCallId }) => toolCallId)).toMatchObject([
    { state: "output-denied" },
  ]);
  expect(approvals).toMatchObject([{ canDecide: false, decidedBy: "ann" }]);
});

test("C3: catching up over a turn that died in mid-tool offers recovery, and then takes a send", async () => {
  const { id, session } = await midReply();
  say(id, call);
  await until(session, ({ view }) => view.messages[1].parts.some(({ toolCallId }) => toolCallId));
  await world.server.kill();
  await shows(session, "crashed", ["hi", "a"]);
  await agrees(session);
  await session.command({ type: "keep" });
  await session.send("again");
  say(id, "b");
  end(id);
  await shows(session, "idle", ["hi", "a", "again", "b"]);
});
