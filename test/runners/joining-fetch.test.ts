import { setImmediate } from "node:timers/promises";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, streamText, tool } from "ai";
import * as fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { joiningFetch } from "../../src/runners/joining-fetch.ts";
import { Pacer } from "../../src/runners/pacer.ts";
import { testSession } from "../../src/testing/index.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";
import { eventsOf } from "../support/provider-events.ts";
import { textOf } from "../support/watcher.ts";

afterEach(() => vi.unstubAllGlobals());

const MODELS = {
  anthropic: (settings) => createAnthropic(settings)("claude-sonnet-4-5"),
  chat: (settings) => createOpenAICompatible({ ...settings, name: "wire" })("wire"),
  responses: (settings) => createOpenAI(settings).responses("gpt-5"),
};
const EVENT_STREAM = { "content-type": "text/event-stream; charset=utf-8" };
const save = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "saved" });

function wireOf(format, blocks) {
  const events = eventsOf(format, { number: 1, blocks, finish: "stop", encrypted: true });
  const name = (event) => (event.type ? `event: ${event.type}\n` : "");
  return events.map((event) => `${name(event)}data: ${JSON.stringify(event)}\n\n`);
}

/** A turn whose provider reads a response that the test writes. */
async function replying(format, { joins = true, type } = {}) {
  const called = Promise.withResolvers();
  let calls = 0;
  vi.stubGlobal("fetch", async () => {
    // A call that says nothing is made again.
    const again = wireOf(format, [{ text: ["Again"] }]).join("");
    const body = calls++ === 0 ? new ReadableStream({ type, start: called.resolve }) : again;
    return new Response(body, { headers: EVENT_STREAM });
  });
  const parsed = [];
  const reply = (turn) => {
    const settings = { baseURL: "http://model.test", apiKey: "key" };
    return streamText({
      model: turn.model(MODELS[format]({ ...settings, fetch: joins ? turn.fetch : undefined })),
      messages: turn.prompt,
      tools: turn.tools({ save }),
      include: { rawChunks: true },
      onChunk: ({ chunk }) => void (chunk.type === "raw" && parsed.push(chunk.rawValue)),
      onError() {},
    });
  };
  const session = await testSession({
    reply,
    unwatchedCommitIntervalMs: 100,
    limits: { retryMs: 0 },
  });
  await session.command({ type: "send", text: "Hi" });
  const body = await called.promise;
  return {
    session,
    body,
    parsed,
    /** No time passes on the session's clock. */
    async write(piece) {
      body.enqueue(typeof piece === "string" ? new TextEncoder().encode(piece) : piece);
      await setImmediate();
    },
    text: async () => textOf((await session.query({ type: "view" })).messages[1]),
  };
}

describe.each(Object.keys(MODELS))("%s", (format) => {
  const wire = wireOf(format, [{ text: ["One", " two", " three", " four"] }]);
  const second = wire.findIndex((event) => event.includes('" two"'));
  const [opening, middle] = [wire.slice(0, second).join(""), wire.slice(second, second + 3)];

  test("L5: the first token is committed at once, and the rest by the first tick", async () => {
    const { session, write, text, parsed } = await replying(format);
    await write(opening);
    expect(await text()).toBe("One");
    for (const event of middle) await write(event);
    await session.advance(99);
    expect(await text()).toBe("One");
    await session.advance(1);
    expect(await text()).toBe("One two three four");
    expect(JSON.stringify(parsed.at(-1))).toContain('" two three four"');
  });

  test("T3: a stop keeps the deltas that were being joined", async () => {
    const { session, write, text } = await replying(format);
    await write(opening + middle.join(""));
    await session.command({ type: "stop" });
    expect(await text()).toBe("One two three four");
  });

  const deltas = fc.array(fc.string({ unit: "grapheme", maxLength: 3 }), { maxLength: 6 });
  const block = fc.oneof(
    fc.record({ text: deltas }),
    fc.record({ reasoning: deltas }),
    fc.record({ call: fc.constant("save"), input: fc.record({ note: fc.string() }) }),
  );
  const stream = fc.record({
    blocks: fc.array(block, { minLength: 1, maxLength: 4 }),
    lineEnd: fc.constantFrom("\n", "\r\n"),
    /** How many bytes each read brings. The sizes repeat. */
    sizes: fc.array(fc.integer({ min: 20, max: 900 }), { minLength: 1 }),
    tickAtRead: fc.nat(15),
    percentSent: fc.oneof(fc.constant(100), fc.integer({ min: 1, max: 99 })),
    ending: fc.constantFrom("close", "error", "stop"),
    type: fc.constantFrom("bytes", undefined),
  });

  async function stored({ blocks, lineEnd, sizes, tickAtRead, percentSent, ending, type }, joins) {
    const { session, body, write } = await replying(format, { joins, type });
    const whole = Buffer.from(wireOf(format, blocks).join("").replaceAll("\n", lineEnd));
    const bytes = whole.subarray(0, Math.floor((whole.length * percentSent) / 100));
    for (let [at, read] = [0, 0]; at < bytes.length; read++) {
      const size = sizes[read % sizes.length];
      if (read === tickAtRead) await session.advance(100);
      await write(new Uint8Array(bytes.subarray(at, at + size)));
      at += size;
    }
    if (ending === "stop") await session.command({ type: "stop" });
    else body[ending](new Error("The connection was lost."));
    // A byte stream must also answer the read that is waiting.
    if (ending === "close") body.byobRequest?.respond(0);
    const { messages, turns } = await session.until(({ status }) => status === "idle");
    // These two are made up at random.
    const parts = messages[1]?.parts.map(({ effectId: _effect, id: _id, ...part }) => part);
    return { parts, outcome: turns[0].outcome, code: turns[0].error?.code };
  }

  test("L5: joining changes no stored reply, however the stream is split or ended", async () => {
    const property = fc.asyncProperty(stream, async (one) => {
      expect(await stored(one, true)).toEqual(await stored(one, false));
    });
    await fc.assert(property, { seed: 17, numRuns: 40 });
  }, 120_000);
});

function fetchOf(response) {
  vi.stubGlobal("fetch", async () => response);
  const pacer = new Pacer(new ManualClock(0), () => 100, vi.fn());
  return joiningFetch(pacer)("http://model.test");
}

test.each([
  ["JSON", () => Response.json({})],
  ["a refusal", () => new Response("data: {}\n\n", { status: 400, headers: EVENT_STREAM })],
  ["no body", () => new Response(null, { headers: EVENT_STREAM })],
])("L5: a response with %s is the provider's own", async (_, make) => {
  const response = make();
  expect(await fetchOf(response)).toBe(response);
});

test("F5: a stream that nobody reads is not read ahead, and cancelling it reaches the sender", async () => {
  const pull = vi.fn((body) => body.enqueue(new TextEncoder().encode(": ping\n\n")));
  const cancel = vi.fn();
  const source = new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  const { body } = await fetchOf(new Response(source, { headers: EVENT_STREAM }));
  await setImmediate();
  expect(pull).toHaveBeenCalledTimes(1);
  await body.cancel("enough");
  expect(cancel).toHaveBeenCalledWith("enough");
});
