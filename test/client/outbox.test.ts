import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { tokenOf } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";
import { sharedWorld, textOf, texts, until } from "./world.ts";

const world = sharedWorld();
const note = (text) => ({ text, reply: false });
const isLive = ({ connection }) => connection === "live";

/** One browser profile. Each `page` is a client with a fresh memory, on the same storage. */
async function browser() {
  const { proxy, keep } = await world.connect();
  const items = new Map();
  const storage = {
    get length() {
      return items.size;
    },
    // Web Storage promises no order.
    key: (index) => [...items.keys()].reverse()[index] ?? null,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, value),
    removeItem: (key) => void items.delete(key),
  };
  const page = (options = {}) =>
    createClient({ url: `${proxy.url}/api`, token: tokenOf("ann"), storage, ...options });

  /** A page that is given some messages while offline, and is then closed. */
  async function leave(messages, options = {}) {
    const id = world.newId();
    proxy.offline();
    const session = page(options).session(id, { create: true });
    for (const text of messages) session.send(note(text));
    await until(session, ({ connection }) => connection === "reconnecting");
    session.close();
    proxy.online();
    return id;
  }
  return { proxy, keep, items, storage, page, leave };
}

async function storedTexts(id) {
  return (await world.server.as("ann").get(`/sessions/${id}`)).body.messages?.map(textOf);
}

test.each([
  ["a token", () => ({})],
  ["a function that gives a token", () => ({ token: async () => tokenOf("ann") })],
])(
  "with %s, unsent messages outlive the page, and go once and in order from two tabs",
  async (_, options) => {
    const { keep, items, page, leave } = await browser();
    const id = await leave(["one", "two", "three"], options());
    const [first, second] = [1, 2].map(() => keep(page(options()).session(id)));
    await first.send(note("four"));
    await until(second, ({ view, pending }) => view?.messages.length === 4 && pending.length === 0);
    expect(texts(second)).toEqual(["one", "two", "three", "four"]);
    expect(items.size).toBe(0);
  },
);

test("an unsent message goes though the next page opens only the list", async () => {
  const { keep, items, page, leave } = await browser();
  const id = await leave(["left behind"]);
  keep(page().sessions());
  await eventually(() => items.size === 0);
  expect(await storedTexts(id)).toEqual(["left behind"]);
});

test("one user's unsent message is neither shown to another, nor sent or discarded by them", async () => {
  const { keep, items, page, leave } = await browser();
  const id = await leave(["private"]);
  const bob = page({ token: tokenOf("bob") });
  const session = keep(bob.session(id, { create: true }));
  expect(await until(session, isLive)).toMatchObject({ pending: [], view: { messages: [] } });
  bob.discardUnsent();
  expect(items.size).toBe(1);
  page().discardUnsent();
  expect(items.size).toBe(0);
});

test("nothing is stored for a caller who cannot be told from the next, unless `user` names them", async () => {
  const { items, leave } = await browser();
  await leave(["whose?"], { token: undefined });
  await leave(["whose?"], { token: "opaque" });
  expect(items.size).toBe(0);
  await leave(["mine"], { token: "opaque", user: "ann" });
  expect(items.size).toBe(1);
});

test("a refused message comes back as refused, and is not sent by itself", async () => {
  const { keep, items, page } = await browser();
  const id = world.newId();
  await expect(keep(page().session(id, { create: true })).send(" ")).rejects.toThrow("empty");
  const session = keep(page().session(id));
  expect(session.current.pending).toMatchObject([{ error: { code: "invalid" } }]);
  session.dismiss(session.current.pending[0].id);
  expect(items.size).toBe(0);
});

test("a message that met an expired token is sent after the next sign-in", async () => {
  const { keep, page } = await browser();
  const id = world.newId();
  const expired = page({ token: tokenOf({ sub: "ann", exp: 1 }) }).session(id, { create: true });
  await expect(expired.send(note("late"))).rejects.toMatchObject({ code: "unauthenticated" });
  await until(keep(page().session(id)), ({ view }) => view?.messages.length === 1);
  expect(await storedTexts(id)).toEqual(["late"]);
});

test("storage that is full, or holds nonsense, stops no send", async () => {
  const { keep, items, storage, page, leave } = await browser();
  const id = await leave(["spoilt"]);
  for (const key of items.keys()) items.set(key, "{");
  storage.setItem = () => {
    throw new DOMException("Full", "QuotaExceededError");
  };
  await keep(page().session(id, { create: true })).send(note("fine"));
  expect(await storedTexts(id)).toEqual(["fine"]);
});

test("a command that is aborted while it waits never runs, and holds up no other", async () => {
  const { proxy, keep, items, page } = await browser();
  const session = keep(page().session(world.newId(), { create: true }));
  await until(session, isLive);
  proxy.offline();
  const cancel = new AbortController();
  const given = session.command({ type: "send", ...note("no") }, { signal: cancel.signal });
  const next = session.send(note("yes"));
  cancel.abort();
  await expect(given).rejects.toMatchObject({ name: "AbortError" });
  proxy.online();
  await next;
  expect(await storedTexts(session.current.view.id)).toEqual(["yes"]);
  expect(items.size).toBe(0);
});

test("what `export` gives, `import` takes", async () => {
  const { client, open } = await world.connect();
  const { id, session } = await open();
  await session.send(note("carried over"));
  const copy = await client.import(world.newId(), await client.export(id));
  expect(copy.messages.map(textOf)).toEqual(["carried over"]);
  await expect(client.export("absent")).rejects.toMatchObject({ code: "not_found" });
});
