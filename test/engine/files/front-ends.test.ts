import { HttpAgent } from "@ag-ui/client";
import { expect, test } from "vitest";
import { calling, closing, opening } from "../../adapters/agent.ts";
import { fetchAs, openTab, stage } from "../../adapters/stage.ts";
import { startWorld } from "../../runners/remote/world.ts";
import { dataUrl, inline, MB, photo, urlOf } from "../../support/files.ts";

const world = stage({});
const [sent, drawn, shot] = ["sent", "drawn", "shot"].map((seed) => photo(MB, seed));
const REPLY = [
  ...opening("Here"),
  inline(drawn),
  calling("c", "shoot"),
  { type: "tool-output-available", toolCallId: "c", output: { image: dataUrl(shot) } },
  ...closing(),
];

/** JSON with each of the three photos as a word, so that a failure can be read. */
const named = (value) =>
  JSON.parse(
    Object.entries({ sent, drawn, shot }).reduce(
      (json, [name, bytes]) => json.replaceAll(bytes.toString("base64"), name),
      JSON.stringify(value),
    ),
  );
const url = (name) => `data:image/png;base64,${name}`;
const viewOf = async (id) => (await world.ann.get(`/sessions/${id}`)).body;

test("F1: an outside agent and a stock useChat get the bytes, and the view names them", async () => {
  const tab = await openTab(world.ann, "chat");
  const answered = tab.now.sendMessage({ text: "Look", files: [inline(sent)] });
  const request = await world.agent.request("chat");
  expect(named(request.body.messages[0].parts)[0].url).toBe(url("sent"));
  request.end(...REPLY);
  await answered;
  await tab.until("ready");
  expect(named(tab.lastParts()).slice(2)).toMatchObject([
    { type: "file", url: url("drawn") },
    { output: { image: url("shot") } },
  ]);
  expect((await viewOf("chat")).messages[1].parts[2].url).toBe(urlOf(drawn));

  // The page's inline copy is known for the stored message, so this is no edit.
  const again = tab.now.regenerate();
  (await world.agent.request("chat", 1)).reply("Again");
  await again;
  expect((await viewOf("chat")).messages.filter(({ role }) => role === "user")).toHaveLength(1);
  tab.close();
}, 60_000);

test("F1: an AG-UI page gets the bytes, live and in its history", async () => {
  const source = { type: "data", value: sent.toString("base64"), mimeType: "image/png" };
  const open = (initialMessages) =>
    new HttpAgent({
      url: `${world.ann.apiUrl}/agui`,
      fetch: fetchAs(world.ann),
      threadId: "agui",
      initialMessages,
    });
  const live = open([{ id: "u1", role: "user", content: [{ type: "image", source }] }]);
  const run = live.runAgent();
  (await world.agent.request("agui")).end(...REPLY);
  await run;
  const reopened = open([]);
  await reopened.runAgent();
  for (const { messages } of [live, reopened]) {
    const contentOf = (role) => named(messages.find((message) => message.role === role).content);
    expect(contentOf("user")).toMatchObject([{ source: { type: "data", value: "sent" } }]);
    expect(contentOf("activity").url).toBe(url("drawn"));
    expect(JSON.parse(contentOf("tool"))).toEqual({ image: url("shot") });
  }
}, 60_000);

test("F1: a remote runner gets the bytes, and its own files are stored", async ({
  onTestFinished,
}) => {
  const remote = await startWorld({ LEASE_MS: "60000", CLAIM_MS: "60000", SNAPSHOT_EVERY: "0" });
  onTestFinished(() => remote.stop());
  const session = await remote.open();
  await session.send(undefined, { parts: [inline(sent)] });
  const runner = await session.runner();
  const work = named((await runner.post("/claim", { runnerId: "one" })).body);
  expect(work.messages[0].parts[0].url).toBe(url("sent"));
  expect(JSON.stringify(work.prompt)).toMatch(/[",]sent"/);
  await runner.post("/append", { epoch: work.epoch, batch: 1, chunks: [inline(drawn)] });
  expect((await session.view()).messages[1].parts).toMatchObject([{ url: urlOf(drawn) }]);
}, 60_000);
