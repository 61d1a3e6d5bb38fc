import { tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { summarizeWith } from "../../../src/runners/summarize.ts";
import {
  facts,
  factsIn,
  image,
  lastRequest,
  openChat,
  provider,
  refuseWhen,
  summarize,
  summarizer,
} from "./chat.ts";

const small = { contextTokens: 2_000, summarize };
const knows = ({ text }) => `Known: ${factsIn(text).join(" ")}`;
const budgetOf = async ({ session }) => (await session.query({ type: "context" })).budgetTokens;
const hasMedia = ({ body }) =>
  /image_url|"type":"(image|document|file)"/.test(JSON.stringify(body));

describe("D1, M3: an erasure", () => {
  test("of a staff note, which the model never got, costs no summary", async () => {
    const chat = await openChat(small);
    await chat.send({ id: "note", text: "Rude customer", to: "staff" });
    await chat.tell(facts(30), 200);
    const [context, calls] = [await chat.context(), summarizer.requests.length];
    await chat.session.command({ type: "erase", messageId: "note" });
    await chat.session.advance(100);
    expect([await chat.context(), summarizer.requests.length]).toEqual([context, calls]);
  });

  test("of an early message has all the rest summarised again, with no send", async () => {
    const chat = await openChat(small);
    await chat.tell(facts(60), 200);
    await chat.session.command({ type: "erase", messageId: "FACT-1" });
    await chat.session.until(({ context }) => context.summary && !context.gap);
    await chat.ask("What do you know?");
    expect(factsIn(lastRequest().text)).toEqual(facts(60).filter((fact) => fact !== "FACT-1"));
  });
});

describe("M1, M3: a summariser", () => {
  test("that returns nothing leaves a gap, which the context shows until it is filled", async () => {
    const chat = await openChat(small);
    await chat.tell(facts(10), 200);
    expect(await chat.context()).toEqual(expect.not.objectContaining({ gap: true }));
    summarizer.script = () => " ";
    await chat.tell(facts(22).slice(10), 200);
    expect(await chat.context()).toMatchObject({ summary: expect.any(String), gap: true });
    summarizer.script = knows;
    await chat.session.command({ type: "summarize" });
    await chat.session.until(({ context }) => !context.gap);
  });

  test("that refuses one input goes on without it", async () => {
    summarizer.script = (request) =>
      request.text.includes("FACT-3 ")
        ? { status: 400, message: "Blocked by the content filter." }
        : knows(request);
    const chat = await openChat(small);
    await chat.tell(facts(25), 200);
    expect(factsIn(lastRequest().text)).toEqual(facts(25).filter((fact) => fact !== "FACT-3"));
    expect(await chat.context()).toMatchObject({
      leftOut: [{ messageId: "FACT-3", reason: "filtered" }],
      gap: true,
    });
  });

  test("that refuses everything leaves nothing out for good", async () => {
    summarizer.script = () => ({ status: 400, message: "There is no such model." });
    const chat = await openChat(small);
    await chat.tell(facts(12), 200);
    expect(await chat.context()).toMatchObject({ summary: null, leftOut: [] });
  });

  test("with a small window has it learnt, once", async () => {
    const isLong = ({ text }) => text.length > 8_192;
    summarizer.script = (request) =>
      isLong(request)
        ? { status: 400, message: "The maximum context length is exceeded." }
        : knows(request);
    const chat = await openChat({ contextTokens: 20_000, summarize });
    await chat.tell(facts(40), 500);
    await chat.session.until(({ context }) => context.summary && !context.gap);
    const refusals = summarizer.requests.filter(isLong).length;
    await chat.session.crash();
    await chat.tell(facts(80).slice(40), 500);
    expect(factsIn(lastRequest().text)).toEqual(facts(80));
    expect([refusals > 0, summarizer.requests.filter(isLong).length]).toEqual([true, refusals]);
  });

  test("is asked to keep the language, and its thinking is not stored", async () => {
    summarizer.script = () => "<think>\nThey speak Portuguese.\n</think>\n\nO pedido é A-17.";
    const chat = await openChat(small);
    await chat.tell(facts(10), 200);
    expect(JSON.stringify(summarizer.requests[0].body)).toContain(
      "language that the conversation is in",
    );
    expect((await chat.context()).summary).toBe("O pedido é A-17.");
  });

  test("on Workers AI has room for the words that it is asked for", async () => {
    const model = new MockLanguageModelV4({ provider: "workersai.chat" });
    const request = { earlierSummary: null, conversation: [], words: 2_000 };
    await summarizeWith(model, request, new AbortController().signal).catch(() => {});
    expect(model.doStreamCalls[0].maxOutputTokens).toBeGreaterThanOrEqual(4_000);
  });

  test("is given a bounded stretch of a history that is heavy with small images", async () => {
    const chat = await openChat({ summarize });
    for (const fact of facts(40))
      await chat.send({
        parts: [{ type: "text", text: fact }, image("A".repeat(320_000))],
        reply: false,
      });
    await chat.session.command({ type: "summarize" });
    await chat.session.until(({ context }) => context.summary?.includes("FACT-38"));
    const images = summarizer.requests.map(({ text }) => text.match(/a file: /g).length);
    expect(Math.max(...images) * 320_000).toBeLessThan(5 * 2 ** 20);
  });
});

describe("R3", () => {
  test.each([
    [404, "No endpoints found that support image input"],
    [500, "image input is not supported"],
  ])("an old photo that is refused with %d is left out", async (status, message) => {
    const chat = await openChat();
    await chat.ask({ id: "photo", parts: [{ type: "text", text: "FACT-1" }, image()] });
    refuseWhen(hasMedia, message, status);
    expect((await chat.ask("Go on")).outcome).toBe("completed");
    expect(factsIn(lastRequest().text)).toEqual(["FACT-1"]);
    expect((await chat.context()).leftOut).toEqual([{ messageId: "photo", reason: "refused" }]);
  });

  test("throttling inside a stream changes nothing", async () => {
    const chat = await openChat({ limits: { retryMs: 0 } });
    await chat.tell(facts(10), 400);
    const events = [{ error: { code: 429, message: "Too many tokens, please wait" } }];
    provider.script = ({ text }) => (text.length > 8_000 ? { events } : "Done.");
    expect((await chat.ask("Go on")).outcome).toBe("failed");
    expect([await budgetOf(chat), (await chat.context()).firstMessageId]).toEqual([100_000, null]);
  });

  test("of a prompt that a PDF makes too long, only the PDF goes", async () => {
    const chat = await openChat({ format: "anthropic" });
    await chat.tell(facts(10), 400);
    refuseWhen(hasMedia, "prompt is too long");
    const url = `data:application/pdf;base64,${"A".repeat(270_000)}`;
    await chat.ask({ id: "pdf", parts: [{ type: "file", mediaType: "application/pdf", url }] });
    expect((await chat.ask("Go on")).outcome).toBe("completed");
    expect(factsIn(lastRequest().text)).toEqual(facts(10));
    expect((await chat.context()).leftOut).toEqual([{ messageId: "pdf", reason: "refused" }]);
    expect(await budgetOf(chat)).toBe(100_000);
  });
});

describe.each(["chat", "anthropic", "responses"])(
  "F2: a file in a tool's result, for %s",
  (format) => {
    const data = (text) => btoa(text.repeat(20));
    async function open(content) {
      // As the AI SDK's MCP client converts a result.
      const itemOf = (item) =>
        item.type === "image"
          ? { type: "file", mediaType: item.mimeType, data: { type: "data", data: item.data } }
          : { type: "text", text: JSON.stringify(item) };
      const toModelOutput = ({ output }) => ({
        type: "content",
        value: output.content.map(itemOf),
      });
      const read = tool({ inputSchema: z.object({}), execute: () => ({ content }), toModelOutput });
      provider.on("Read", [{ call: "read", input: {} }]);
      return openChat({ format, tools: { read } });
    }

    test("is treated as an attachment, in its own turn and in later ones", async () => {
      const chat = await open([
        {
          type: "resource",
          resource: { uri: "file:///a.txt", mimeType: "text/plain", blob: data("FACT-7 ") },
        },
        { type: "image", mimeType: "image/tiff", data: data("tiff") },
        { type: "image", mimeType: "image/png", data: data("png") },
      ]);
      for (const text of ["Read", "Again"]) {
        expect((await chat.ask(text)).outcome).toBe("completed");
        const body = JSON.stringify(lastRequest().body);
        expect(body).toMatch(/FACT-7.*image\/tiff.{1,8} cannot be shown/);
        expect(body).not.toContain(data("tiff"));
        expect(body).toMatch(new RegExp(`(base64,|"data":")${data("png")}`));
      }
      expect(provider.problems).toEqual([]);
    });
  },
);
