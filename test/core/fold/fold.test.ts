import { readUIMessageStream, simulateReadableStream, validateUIMessages } from "ai";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { foldChunks, hasOutput, isVisible } from "../../../src/core/fold/fold.ts";
import { isSettled, isToolPart } from "../../../src/core/fold/tool-parts.ts";
import { chunkSchema } from "../../../src/core/protocol/chunk-schema.ts";
import type { Chunk } from "../../../src/core/protocol/types.ts";
import { pushChunk } from "../../../src/runners/merge.ts";
import type { Json } from "../../support/caller.ts";
import { anyChunks, orderlyChunks } from "../chunks.ts";
import { EMPTY_DRAFT, fold } from "../messages.ts";

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

const RUNS = { seed: 7, numRuns: 300 };
const viaJson = (value: unknown) => JSON.parse(JSON.stringify(value));

function frozen<T>(value: T): T {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

const given = { type: "tool-input-available", toolCallId: "c", toolName: "pay", input: { n: 1 } };
const result = { type: "tool-output-available", toolCallId: "c", output: "paid" };
const asked = { type: "tool-approval-request", toolCallId: "c", approvalId: "a", signature: "s" };
const step = { type: "start-step" };

test("an orderly stream folds to the message that the AI SDK reads from it", async () => {
  const matchesSdk = async (chunks: Chunk[]) => {
    // The SDK yields only when something changes, which a last step marker does not count as.
    const all: Chunk[] = [...chunks, { type: "custom", kind: "test.end" }];
    const stream = simulateReadableStream({
      chunks: structuredClone(all),
      initialDelayInMs: null,
      chunkDelayInMs: null,
    });
    let expected: Json;
    for await (expected of readUIMessageStream({ stream, terminateOnError: true }));
    const { parts, metadata } = foldChunks(EMPTY_DRAFT, all);
    expect(parts).toStrictEqual(viaJson(expected.parts));
    expect(metadata).toEqual(expected.metadata);
  };
  await fc.assert(fc.asyncProperty(orderlyChunks, matchesSdk), RUNS);
});

test("L2: a reader that joins at any chunk, with only the draft's JSON, gets the same message", async () => {
  const joins = (chunks: Chunk[], at: number) => {
    const cut = at % (chunks.length + 1);
    const draft = frozen(viaJson(foldChunks(EMPTY_DRAFT, frozen(chunks).slice(0, cut))));
    const whole = foldChunks(EMPTY_DRAFT, chunks);
    expect(foldChunks(draft, chunks.slice(cut))).toStrictEqual(whole);
    expect(whole).toStrictEqual(viaJson(whole));
  };
  await fc.assert(fc.property(anyChunks, fc.nat(), joins), RUNS);
});

test("any chunks in any order fold to a message that the AI SDK accepts", async () => {
  const accepted = async (chunks: Chunk[]) => {
    const messages = [foldChunks(EMPTY_DRAFT, chunks)];
    await expect(validateUIMessages({ messages })).resolves.toHaveLength(1);
  };
  await fc.assert(fc.asyncProperty(anyChunks, accepted), RUNS);
});

test("E5: no chunk changes or removes a settled call", async () => {
  let checked = 0;
  const keepsSettled = (chunks: Chunk[]) => {
    let draft = EMPTY_DRAFT;
    for (const chunk of chunks) {
      const settled = draft.parts.filter(isToolPart).filter(isSettled);
      draft = foldChunks(draft, [chunk]);
      expect(settled.filter((part) => !draft.parts.includes(part))).toEqual([]);
      checked += settled.length;
    }
  };
  await fc.assert(fc.property(anyChunks, keepsSettled), RUNS);
  expect(checked).toBeGreaterThan(1_000);
});

test("E5: repeated input neither reopens a call nor changes what was approved", () => {
  const approved = { type: "tool-approval-response", approvalId: "a", approved: true };
  const replay = [{ ...given, type: "tool-input-start" }, { ...given, input: { n: 9 } }, asked];
  expect(fold(given, asked, approved, step, ...replay, { ...approved, approved: false })).toEqual([
    {
      type: "tool-pay",
      toolCallId: "c",
      state: "approval-responded",
      input: { n: 1 },
      approval: { id: "a", signature: "s", approved: true },
    },
    { type: "step-start" },
  ]);
});

test("E5: an id that a later step uses again is a new call", () => {
  const parts = fold(given, result, step, given, { ...result, output: "again" });
  expect(parts.map(({ output }) => output)).toEqual(["paid", undefined, "again"]);
});

test("a reset drops the step but for its settled calls, whose ids the retry may use", () => {
  const words = { type: "text-delta", id: "t", delta: "Draft" };
  const other = { ...given, toolCallId: "d" };
  const parts = fold(step, words, given, result, other, { type: "reset-step" }, given);
  expect(parts.map(({ type, state }) => state ?? type)).toEqual([
    "step-start",
    "output-available",
    "step-start",
    "input-available",
  ]);
});

test("a second start under one id ends the first part, which could never be ended later", () => {
  const start = { type: "text-start", id: "t" };
  expect(fold(start, start).map(({ state }) => state)).toEqual(["done", "streaming"]);
});

test("a denial needs no approval, and an output needs a call", () => {
  const [part] = fold(given, { type: "tool-output-denied", toolCallId: "c" });
  expect(part.approval).toEqual({ id: "denied-c", approved: false });
  expect(fold(result)).toEqual([]);
});

test("tool input accumulates unparsed, and untouched parts keep their identity", () => {
  const delta = (inputTextDelta: string): Json => ({
    type: "tool-input-delta",
    toolCallId: "c",
    inputTextDelta,
  });
  const start: Json = { ...given, type: "tool-input-start" };
  const before = foldChunks(EMPTY_DRAFT, [{ type: "text-delta", id: "t", delta: "Hi" }, start]);
  const after = foldChunks(before, [delta('{"n"'), delta(":1")]);
  expect(after.parts[0]).toBe(before.parts[0]);
  expect(after.parts[1]).toEqual({ ...before.parts[1], rawInput: '{"n":1' });
});

test("T2: a start chunk gives metadata, never an id, and __proto__ is only a key", () => {
  const messageMetadata = JSON.parse('{"__proto__":{"admin":true}}');
  const { id, metadata } = foldChunks(EMPTY_DRAFT, [
    { type: "start", messageId: "theirs", messageMetadata: { a: 1 } },
    { type: "message-metadata", messageMetadata },
  ]);
  expect(id).toBe("draft");
  expect(JSON.stringify(metadata)).toBe('{"a":1,"__proto__":{"admin":true}}');
  expect((metadata as Json).admin).toBeUndefined();
});

test("T3: a reply has output exactly when one of its chunks was visible", async () => {
  const agree = (chunks: Chunk[], at: number) => {
    const seen = chunks.slice(0, at);
    expect(hasOutput(fold(...seen))).toBe(seen.some(isVisible));
  };
  await fc.assert(fc.property(orderlyChunks, fc.nat(6), agree), RUNS);
  const blank = [step, { type: "custom", kind: "a.b" }, { type: "text-delta", id: "t", delta: "" }];
  expect(hasOutput(fold(...blank))).toBe(false);
});

test("L5: merged chunks fold to the same message", async () => {
  let saved = 0;
  const same = (chunks: Chunk[]) => {
    const merged: Chunk[] = [];
    for (const chunk of frozen(chunks)) pushChunk(merged, chunk);
    saved += chunks.length - merged.length;
    expect(foldChunks(EMPTY_DRAFT, merged)).toStrictEqual(foldChunks(EMPTY_DRAFT, chunks));
  };
  await fc.assert(fc.property(fc.oneof(anyChunks, orderlyChunks), same), RUNS);
  expect(saved).toBeGreaterThan(50);
});

test("the chunk schema passes valid chunks unchanged, and strips unknown keys", async () => {
  const passes = (chunks: Chunk[]) => {
    expect(chunks.map((chunk) => chunkSchema.parse({ ...chunk, extra: 1 }))).toEqual(chunks);
  };
  await fc.assert(fc.property(anyChunks, passes), RUNS);
  expect(JSON.stringify(z.toJSONSchema(chunkSchema))).toContain("tool-approval-request");
});

test.for([
  null,
  { type: "text" },
  { type: "text-delta", id: "t", delta: 1 },
  { type: "text-end", id: "t", providerMetadata: { vendor: null } },
  { type: "tool-input-available", toolCallId: "c", input: {} },
  { type: "finish", finishReason: "bored" },
])("the chunk schema refuses %j", (chunk) => {
  expect(chunkSchema.safeParse(chunk).success).toBe(false);
});
