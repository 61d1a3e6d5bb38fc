import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../../src/core/protocol/limits.ts";
import { idOf, inline, MB, noise, photo } from "../../support/files.ts";
import { startProvider } from "../../support/provider.ts";
import { startServer } from "../../support/server.ts";

const LONG = { timeout: 300_000 };

let [server, model, ann, pid] = [];
beforeAll(async () => {
  model = await startProvider();
  server = await startServer({ vars: { ...model.vars("anthropic"), TURNS_PER_MINUTE: "0" } });
  ann = server.as("ann");
  pid = server.pid;
});
afterEach(() => {
  const before = pid;
  pid = server.pid;
  expect(pid, "workerd died").toBe(before);
});
afterAll(() => Promise.all([server.stop(), model.stop()]));

/** Sends again while the answer is `busy`, as a client is told to. */
async function post(path, body) {
  for (;;) {
    const response = await ann.fetch(path, { method: "POST", body });
    const text = await response.text();
    if (response.ok) return text;
    expect(JSON.parse(text).error).toMatchObject({ code: "busy" });
  }
}

const postJson = async (path, value) => JSON.parse(await post(path, JSON.stringify(value)));

test("F4: eight sessions of five photos answer at once, each seeing its newest", LONG, async () => {
  const ids = [..."abcdefgh"];
  const photoOf = (id, n) => photo(3.5 * MB, id + n);
  await Promise.all(
    ids.map(async (id) => {
      await ann.put(`/sessions/${id}`);
      for (let n = 0; n < 5; n++) {
        const bytes = photoOf(id, n);
        const part =
          n % 2 ? inline(bytes) : JSON.parse(await post(`/sessions/${id}/files`, bytes)).part;
        await postJson(`/sessions/${id}/messages`, { parts: [part], reply: false });
      }
    }),
  );
  const turns = await Promise.all(
    ids.map(async (id) => {
      const { turnId } = await postJson(`/sessions/${id}/messages`, { text: id });
      return (await ann.get(`/sessions/${id}/turns/${turnId}?waitMs=200000`)).body.turn;
    }),
  );
  expect(turns.map(({ outcome }) => outcome)).toEqual(ids.map(() => "completed"));
  for (const id of ids) {
    const { messages } = (await model.request(id)).body;
    const { source } = messages.flatMap(({ content }) => content).findLast((part) => part.source);
    expect(idOf(Buffer.from(source.data, "base64"))).toBe(idOf(photoOf(id, 4)));
  }
  model.requests.length = 0;
});

/** Messages that fill `bytes`. One wide character makes V8 spend two bytes on each of the rest. */
function history(bytes, count) {
  const content = `’${"x".repeat(Math.floor(bytes / count) - 100)}`;
  return Array.from({ length: count }, (_, n) => ({ role: n % 2 ? "assistant" : "user", content }));
}

// The longest takes much time, so one is enough to show that it fits. The others show the turns.
test.for([
  [4, 4],
  [4, 2_000],
  [1, 100_000],
])(
  "F4: %d imports at the limit, of %d messages, succeed at once",
  LONG,
  async ([imports, count]) => {
    const padding = count === 100_000 ? 65 * count : 0;
    const file = JSON.stringify(history(DEFAULT_LIMITS.importBytes + padding, count));
    expect(Buffer.byteLength(file)).toBeGreaterThan(0.97 * DEFAULT_LIMITS.importBytes);
    const views = await Promise.all(
      Array.from({ length: imports }, (_, n) =>
        post(`/sessions/import-${count}-${n}/import`, file),
      ),
    );
    for (const view of views) expect(JSON.parse(view).messages.at(-1).position).toBe(count);
  },
);

test("F4: two /chat bodies of 30 MB succeed at once", LONG, async () => {
  const messages = [...history(30 * MB, 10), { role: "user", content: "Hi" }].map(
    ({ role, content }, n) => ({ id: `m${n}`, role, parts: [{ type: "text", text: content }] }),
  );
  const streams = await Promise.all(
    ["one", "two"].map((id) => post("/chat", JSON.stringify({ id, messages }))),
  );
  for (const stream of streams) expect(stream).toContain("Done.");
});

test("F4: an export of 100 MB, of text and files, imports whole as it streams", LONG, async () => {
  const bytes = noise(45 * MB);
  await ann.put("/sessions/large");
  const { part } = JSON.parse(await post("/sessions/large/files", bytes));
  await postJson("/sessions/large/messages", { parts: [part], reply: false });
  for (const { content: text } of history(42 * MB, 6)) {
    await postJson("/sessions/large/messages", { text, reply: false });
  }
  const exportOf = (id) => ann.fetch(`/sessions/${id}/export`);
  const { body } = await exportOf("large");
  const answer = await ann.fetch("/sessions/copy/import", { method: "POST", body, duplex: "half" });
  expect((await answer.json()).imported).toEqual({ format: "stet", leftOut: [] });
  const digest = (value) => idOf(Buffer.from(JSON.stringify(value)));
  const read = [];
  for (const id of ["large", "copy"]) {
    const { messages, files } = await (await exportOf(id)).json();
    const said = messages.map((message) => ({ ...message, parts: digest(message.parts) }));
    read.push({ said, files: digest(files) });
  }
  expect(read[1]).toEqual(read[0]);
  expect(Number(read[0].files.split("-")[1])).toBeGreaterThan(60 * MB);
});
