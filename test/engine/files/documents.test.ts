import { expect, test, vi } from "vitest";
import { createClient } from "../../../src/client/index.ts";
import { officeReader } from "../../../src/office/index.ts";
import { openAgent } from "../../support/agent.ts";
import { startProvider } from "../../support/provider.ts";
import { startServer } from "../../support/server.ts";
import { tokenOf } from "../../support/tokens.ts";
import { dataUrlOf, docx, paragraph, TYPES, xlsx } from "./office.ts";

const filePart = async (file: Blob, filename: string) => ({
  type: "file",
  mediaType: "application/octet-stream",
  filename,
  url: await dataUrlOf(file),
});

test("F2: an SVG reaches the model as text, with no reader", async () => {
  const { give, prompts } = await openAgent();
  const svg = new Blob(['<?xml version="1.0"?><svg><text>Exit</text></svg>']);
  await give({ type: "send", parts: [await filePart(svg, "sign.svg")] });
  expect(JSON.stringify(prompts)).toContain("<text>Exit</text>");
});

test.each([
  ["no reader", undefined, () => docx(paragraph("Hi"))],
  ["a broken file", officeReader, () => docx("<w:p>")],
])("F2: with %s, the model gets a note", async (_, documents, make) => {
  const { give, prompts } = await openAgent({ documents });
  await give({ type: "send", parts: [await filePart(await make(), "a.docx")] });
  expect(JSON.stringify(prompts)).toContain("cannot be shown to you");
});

test("F2: a document is read once, never for a stranger, and the reply still has the file", async () => {
  const read = vi.fn(officeReader.read);
  const agent = await openAgent({ documents: { ...officeReader, read } });
  const types: string[] = [];
  agent.hooks.beforeReply = ({ messages }) => types.push(messages[0].parts[0].mediaType);
  const send = {
    type: "send",
    id: "a",
    parts: [await filePart(await docx(paragraph("Rent")), "a.docx")],
  };
  await expect(agent.session.as({ id: "eve" }).command(send)).rejects.toThrow();
  await agent.give(send);
  await agent.give(send);
  await agent.say("Again");
  expect(read).toHaveBeenCalledTimes(1);
  expect(types).toEqual([TYPES.docx, TYPES.docx]);
  expect(agent.prompts[1][0].content).toEqual([
    { type: "text", text: expect.stringMatching(/"a\.docx" reads:.*\nRent$/) },
  ]);
});

test("F2: on workerd, the text of uploads survives a fork and an export, and goes with its message", async ({
  onTestFinished,
}) => {
  const provider = await startProvider();
  const server = await startServer({ vars: provider.vars("anthropic") });
  onTestFinished(() => Promise.all([server.stop(), provider.stop()]).then(() => {}));
  const client = createClient({ url: `${server.url}/api`, token: tokenOf("ann") });
  await client.command("a", { type: "create" });
  // The picture puts the text in a later piece of the stored file. So long a text is stored too.
  const picture = new Blob(
    Array.from({ length: 9 }, () => crypto.getRandomValues(new Uint8Array(2 ** 16))),
  );
  const long = paragraph("Clause 7") + paragraph("and so on and so forth").repeat(13_000);
  const parts = [
    await client.upload("a", await docx(long, { "word/media/a.png": picture }), { name: "a.docx" }),
    await client.upload("a", await xlsx('<row><c r="A1"><v>4711</v></c></row>'), {
      name: "b.xlsx",
    }),
  ];
  const promptOf = async (id, input) => {
    await client.ask(id, input);
    return provider.requests.at(-1)?.text;
  };
  const both = /Clause 7[\s\S]*# Sales\n4711/;
  expect(await promptOf("a", { id: "files", parts })).toMatch(both);
  const { id: snapshotId } = await client.command("a", { type: "snapshot" });
  await client.command("a", { type: "fork", snapshotId, sessionId: "fork" });
  expect((await client.import("copy", await client.export("a"))).imported.leftOut).toEqual([]);
  for (const id of ["fork", "copy"]) expect(await promptOf(id, "Again")).toMatch(both);

  const [{ parts: stored }] = (await client.query("a", { type: "view" })).messages;
  const { textUrl } = Object(stored[0]).providerMetadata.stet;
  await client.fileUrl("a", textUrl);
  await client.command("a", { type: "erase", messageId: "files" });
  await expect(client.fileUrl("a", textUrl)).rejects.toMatchObject({ code: "not_found" });
  expect(await promptOf("a", "Again")).not.toMatch(/Clause 7|4711/);
});
