import { afterAll, beforeAll, expect, test } from "vitest";
import { importConversations } from "../../src/client/import.ts";
import { createClient, StetError } from "../../src/client/index.ts";
import { jsonLines } from "../adapters/import/read.ts";
import { chatGpt, claude, gptNode, openWebUi, T0 } from "../adapters/import/services.ts";
import { startProvider } from "../support/provider.ts";
import { type Server, startServer } from "../support/server.ts";
import { FORMATS } from "../support/strict-prompt.ts";
import { tokenOf } from "../support/tokens.ts";
import { eventually } from "../support/wait.ts";
import { zipOf } from "../support/zip.ts";

let server: Server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const clientOf = (user, more = {}) =>
  createClient({ url: `${server.url}/api`, token: tokenOf(user), ...more });
const json = (value) => new Blob([JSON.stringify(value, null, 1)]);
const titlesOf = ({ imported }) => imported.map(({ title }) => title);
const idsOf = ({ imported }) => imported.map(({ sessionId }) => sessionId);
const listOf = async (user) => (await server.as(user).get("/sessions")).body.sessions;

test("a ZIP becomes a session for each conversation, and a bad one stops no other", async () => {
  const file = await zipOf({
    "user.json": "{}",
    "export/conversations-000.json": json([chatGpt("One"), { title: "Bad", mapping: { a: 1 } }]),
    "export/conversations-001.json": json([claude("Two"), openWebUi("Three")]),
    "__MACOSX/export/._conversations-000.json": "\0",
  });
  const shares: number[] = [];
  const result = await importConversations(clientOf("ann"), file, {
    onProgress: ({ done }) => shares.push(done),
  });
  expect(titlesOf(result)).toEqual(["One", "Two", "Three"]);
  expect(result.failed).toMatchObject([{ index: 1, title: "Bad", error: { code: "invalid" } }]);
  expect(shares).toHaveLength(4);
  expect(shares[0]).toBeLessThan(1);
  expect(shares.at(-1)).toBe(1);
  await eventually(async () => (await listOf("ann")).length === 3);
  const times = (await listOf("ann")).map(({ updatedAt }) => updatedAt);
  expect(times).toEqual(Array(3).fill(T0 * 1000 + 6250));
});

test("branches are versions to switch between, and survive an export", async () => {
  const client = clientOf("bea");
  const [id] = idsOf(await importConversations(client, json([chatGpt("Branches")])));
  const remembered = async (sessionId) =>
    (await client.query(sessionId, { type: "view" })).messages.flatMap((message) =>
      message.remembered ? message.id : [],
    );
  const { messages } = await client.query(id, { type: "view" });
  const versions = new Set(messages.flatMap(({ versions }) => versions?.join() ?? []));
  expect([...versions]).toEqual(["a1,a2", "u2,u3"]);
  await client.command(id, { type: "switch", messageId: "a1" });
  expect(await remembered(id)).toEqual(["u1", "a1"]);
  await client.command(id, { type: "switch", messageId: "u3" });
  expect(await remembered(id)).toEqual(["u1", "a2", "u3", "a4"]);
  const copy = await importConversations(client, await client.export(id));
  expect(copy.imported).toMatchObject([{ format: "stet", title: "Branches" }]);
  expect(await remembered(idsOf(copy)[0])).toEqual(["u1", "a2", "u3", "a4"]);
  await client.command(id, { type: "regenerate", messageId: "a1" });
  expect((await remembered(id)).filter((each) => each.length === 2)).toEqual(["u1"]);
});

test("a second try makes only what is missing, and other users get sessions of their own", async () => {
  const file = json([claude("A"), claude("B")]);
  const stop = new AbortController();
  const options = { signal: stop.signal, onProgress: () => stop.abort(new Error("Stopped")) };
  await expect(importConversations(clientOf("cy"), file, options)).rejects.toThrow("Stopped");
  let answers = 0;
  const losesAnAnswer = async (url, init) => {
    const response = await fetch(url, init);
    return ++answers === 2 ? Promise.reject(new Error("Lost")) : response;
  };
  const ids = idsOf(await importConversations(clientOf("cy", { fetch: losesAnAnswer }), file));
  await eventually(async () => (await listOf("cy")).length >= 2);
  expect((await listOf("cy")).map(({ id }) => id).sort()).toEqual(ids.toSorted());
  const others = idsOf(await importConversations(clientOf("di"), file));
  expect(new Set([...ids, ...others]).size).toBe(4);
  await clientOf("cy").command(ids[0], { type: "delete" });
  const again = idsOf(await importConversations(clientOf("cy"), file));
  expect(again.map((id) => ids.includes(id))).toEqual([false, true]);
});

test("the rate limit is waited out, and the wait is reported", async () => {
  const client = clientOf("ed");
  const refusals = [new StetError("rate_limited", "Slow down.", 0.01)];
  const limited = {
    import: (id, file, options) =>
      refusals.length > 0 ? Promise.reject(refusals.pop()) : client.import(id, file, options),
  };
  const waits: unknown[] = [];
  const onProgress = ({ waitMs }: { waitMs?: number }) => waits.push(waitMs);
  const result = await importConversations(limited, json([claude("Late")]), { onProgress });
  expect([titlesOf(result), waits]).toEqual([["Late"], [10, undefined]]);
});

test("a conversation with the service's own thoughts and calls can go on, with every provider", async ({
  onTestFinished,
}) => {
  const provider = await startProvider();
  const app = await startServer();
  onTestFinished(async () => void (await Promise.all([app.stop(), provider.stop()])));
  const file = chatGpt();
  Object.assign(file.mapping, {
    thought: gptNode("u2", "assistant", { thoughts: [{ content: "Look it up." }] }),
    call: gptNode("thought", "assistant", '{"q": "blue"}', { recipient: "web.run" }),
    result: gptNode("call", "tool", "Rayleigh scattering"),
    a3: gptNode("result", "assistant", "The sky"),
  });
  for (const format of FORMATS) {
    await app.restart({ vars: provider.vars(format) });
    const client = clientOf("hal", { url: `${app.url}/api` });
    await client.import(format, json(file));
    expect((await client.ask(format, "Next")).turn.outcome).toBe("completed");
    expect(provider.problems).toEqual([]);
    const prompt = JSON.stringify(provider.requests.at(-1)?.body);
    expect(prompt).toMatch(/Blue.*Why\?.*The sky/);
    expect(prompt).not.toMatch(/Red|Green/);
  }
});

const said = (content) => ({ role: "user", content });

test.each([
  ["a list of messages", JSON.stringify([said("a"), said("b")]), ["a"]],
  ["lines of messages", jsonLines([said("c"), said("d")]), ["c"]],
  [
    "lines of conversations",
    `\ufeff${jsonLines([{ messages: [said("e")] }, claude("f")]).replaceAll("\n", "\r\n")}`,
    ["e", "f"],
  ],
  ["one conversation", JSON.stringify(openWebUi("g")), ["g"]],
  ["an empty list", "[]", []],
])("%s, zipped or not", async (_, content, titles) => {
  for (const file of [new Blob([content]), await zipOf({ "chat.json": content })]) {
    expect(titlesOf(await importConversations(clientOf("flo"), file))).toEqual(titles);
  }
});

test("a broken file is refused with its cause", async () => {
  const zip = await zipOf({ "conversations.json": json([claude("Broken")]) });
  const flipped = new Uint8Array(await zip.arrayBuffer()).fill(7, 120, 130);
  for (const [file, message] of [
    [json([claude("Cut"), claude()]).slice(0, -30), /ends too early/],
    [await zipOf({ "chat.html": "" }), /holds no conversations\.json/],
    [zip.slice(0, -30), /or a ZIP/],
    [new Blob([flipped]), /or a ZIP/],
  ] as const) {
    await expect(importConversations(clientOf("gus"), file)).rejects.toMatchObject({
      code: "invalid",
      message: expect.stringMatching(message),
    });
  }
});
