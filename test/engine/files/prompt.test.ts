import { expect, test, vi } from "vitest";
import { inline, KB, MB, noise, photo } from "../../support/files.ts";
import { lastSent, openSession, openWorld, provider, text } from "./session.ts";

const WORDS = "name;city\nZoë;Århus\n";
const utf16 = (words) => Buffer.from(`\ufeff${words}`, "utf16le");
const WAV = Buffer.concat([Buffer.from("RIFF\x24\0\x01\0WAVEfmt \x10\0\0\0", "latin1"), noise(KB)]);

const TEXTS = [
  ["an empty type", "", "notes.md", Buffer.from(WORDS)],
  ["no type and no name", "", undefined, Buffer.from(WORDS)],
  ["Excel's type", "application/vnd.ms-excel", "a.csv", Buffer.from(WORDS)],
  ["a UTF-8 BOM", "text/csv", "a.csv", Buffer.from(`\ufeff${WORDS}`)],
  ["a UTF-16 BOM", "text/plain", "a.txt", utf16(WORDS)],
  ["a big-endian BOM and no type", "", "a.txt", utf16(WORDS).swap16()],
  ["a charset", "text/plain; charset=iso-8859-1", "a.txt", Buffer.from(WORDS, "latin1")],
  ["UTF-16 and no BOM", "text/plain;charset=utf-16le", "a.txt", Buffer.from(WORDS, "utf16le")],
  ["a database's name for UTF-8", "text/plain;charset=utf8mb4", "a.txt", Buffer.from(WORDS)],
  ["a megabyte of UTF-16", "", "a.csv", utf16(WORDS.repeat(30_000))],
];

test.each(TEXTS)("F2: the model reads text with %s", async (_, mediaType, name, bytes) => {
  const [uploaded, inlined] = [await openSession(), await openSession()];
  await uploaded.say([await uploaded.upload(bytes, { mediaType, name })]);
  await inlined.say([{ ...inline(bytes, mediaType), ...(name && { filename: name }) }]);
  expect(provider.requests.map((request) => request.text.includes(WORDS))).toEqual([true, true]);
});

test.each([
  ["states its charset", "data:text/plain;charset=windows-1251;base64,z/Do4uXy"],
  ["has line breaks", "data:text/plain;base64,0J/RgNC4\r\n0LLQtdGC\r\n"],
  ["is in capitals", "DATA:TEXT/PLAIN;BASE64,0J/RgNC40LLQtdGC"],
])("F2: the model reads a data: URL that %s", async (_, url) => {
  await (await openSession()).say([{ type: "file", mediaType: "text/plain", url }]);
  expect(provider.requests[0].text).toContain("Привет");
});

test.each(["data:image/png;base64,!!!", "data:text/plain,100% sure"])(
  "F2: %s is refused, since no model could get it",
  async (url) => {
    const sent = (await openSession()).say([{ type: "file", mediaType: "image/png", url }]);
    await expect(sent).rejects.toMatchObject({ code: "invalid" });
  },
);

test("F2: a WAV and a photo reach the model, whatever they were called", async () => {
  const [session, picture] = [await openSession({ format: "chat" }), photo(KB)];
  await session.say([
    await session.upload(WAV, { mediaType: "audio/x-wav", name: "a.wav" }),
    inline(picture, "application/octet-stream"),
  ]);
  expect(provider.requests[0].body.messages[0].content).toMatchObject([
    { input_audio: { format: "wav", data: WAV.toString("base64") } },
    { image_url: { url: inline(picture).url } },
  ]);
});

test("F2: a linked file of 30 MB is not fetched whole, and is then left out", async ({
  onTestFinished,
}) => {
  const { fetch } = globalThis;
  let served = 0;
  const body = () =>
    new ReadableStream({
      pull(controller) {
        controller.enqueue(new Uint8Array(MB));
        if (++served % 30 === 0) controller.close();
      },
    });
  const url = "https://files.example/big.pdf";
  const spy = vi
    .spyOn(globalThis, "fetch")
    .mockImplementation(async (to, init) =>
      `${to}` === url ? new Response(body()) : fetch(to, init),
    );
  onTestFinished(() => spy.mockRestore());
  const session = await openSession({ format: "chat" });
  const first = await session.say([{ type: "file", mediaType: "application/pdf", url }]);
  const second = await session.say([text("And now?")]);
  expect([first.outcome, second.outcome]).toEqual(["completed", "completed"]);
  expect(served).toBeGreaterThan(0);
  expect(served).toBeLessThan(14);
  expect((await session.view()).context.leftOut).toMatchObject([{ reason: "too_large" }]);
});

test("F2: of five photos the newest are given, and the context names the rest", async () => {
  const session = await openSession();
  const photos = [..."abcde"].map((seed) => photo(3.5 * MB, seed));
  for (const bytes of photos) await session.post([await session.upload(bytes)]);
  await session.say([text("Compare")]);
  const sent = lastSent();
  const given = photos.map((bytes) => sent.includes(bytes.toString("base64")));
  expect([given.at(-1), sent.length < 16.1 * MB]).toEqual([true, true]);
  expect((await session.view()).context.leftOut).toHaveLength(given.filter((is) => !is).length);
}, 60_000);

test("F4: runs with large prompts take turns, a small one does not wait, and a stop gives way", async () => {
  const open = openWorld();
  const [first, second, small] = [await open("a"), await open("b"), await open("c")];
  provider.on("First", { blocks: [{ text: "Hm" }], holdAfter: 1 });
  const send = async (session, words) => {
    const part = await session.upload(photo(10 * MB));
    return session.command({ type: "send", parts: [text(words), part] });
  };
  await send(first, "First");
  await provider.request("First");
  const waiting = await send(second, "Second");
  for (let n = 0; n < 5; n++) await small.say([text("Small")]);
  await first.command({ type: "stop" });
  expect((await second.ended(waiting)).outcome).toBe("completed");
  expect(provider.requests.map(({ input }) => input)).toEqual([
    "First",
    ...Array(5).fill("Small"),
    "Second",
  ]);
}, 60_000);
