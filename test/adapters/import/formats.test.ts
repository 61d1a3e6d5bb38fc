import { validateUIMessages } from "ai";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { jsonLines, read } from "./read.ts";
import { uiMessages, WRITERS } from "./writers.ts";

globalThis.AI_SDK_LOG_WARNINGS = false;

// Anthropic's package trims a last reply, so no text starts or ends with white space.
const words = fc
  .oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("a\nb", "\u2028", '{"a":1}', "\r\n"))
  .map((said) => `.${said}.`);
const input = fc
  .dictionary(
    fc.constantFrom("city", "type", "lc", "__lc_escaped__", "text", "é"),
    fc.jsonValue({ maxDepth: 2 }),
  )
  .map((value) => JSON.parse(JSON.stringify(value)));
const data = fc.base64String({ minLength: 4 });
const file = fc.oneof(
  fc.record({ mediaType: fc.constantFrom("image/png", "image/jpeg"), data }),
  fc.record({ mediaType: fc.constant("application/pdf"), data, filename: words }),
);
const call = fc.record({ name: fc.constantFrom("pay", "look_up", "a-b"), input, output: words });
const calling = fc.record({
  words: fc.oneof(fc.constant(""), words),
  calls: fc.array(call, { minLength: 1, maxLength: 3 }),
});
const turn = fc.record({
  words,
  files: fc.array(file, { maxLength: 2 }),
  steps: fc
    .tuple(fc.array(calling, { maxLength: 2 }), fc.option(words))
    .map(([steps, last]) =>
      last || steps.length === 0 ? [...steps, { words: last ?? "Done.", calls: [] }] : steps,
    ),
});
const conversation = fc.array(turn, { minLength: 1, maxLength: 3 }).map((given) => {
  const turns = structuredClone(given);
  const calls = turns.flatMap(({ steps }) => steps.flatMap(({ calls }) => calls));
  for (const [index, call] of calls.entries()) call.id = `call_${index}`;
  return turns;
});

/** Each message's text, files, calls and results, and the bounds of its steps. */
const gist = (messages) =>
  messages.map(({ role, parts }) => ({
    role,
    parts: parts.filter(({ type }, index) => index > 0 || type !== "step-start"),
  }));

test.each(WRITERS)("any conversation imports whole from %s", async (_, format, write) => {
  let calls = 0;
  await fc.assert(
    fc.asyncProperty(conversation, async (turns) => {
      const written = await write(turns);
      const imported = read(written);
      expect(gist(imported.messages)).toEqual(gist(uiMessages(turns)));
      expect(imported.leftOut.filter((name) => !name.includes("response_metadata"))).toEqual([]);
      expect(read(jsonLines(written))).toEqual(imported);
      await validateUIMessages({ messages: imported.messages });
      if (!turns.some(({ steps }) => steps[0].calls.length > 0)) return;
      expect(imported.format).toBe(format);
      calls++;
    }),
    { seed: 16, numRuns: 60 },
  );
  expect(calls).toBeGreaterThan(20);
});

function objectsIn(value, found = []) {
  if (typeof value !== "object" || value === null) return found;
  found.push(value);
  for (const child of Object.values(value)) objectsIn(child, found);
  return found;
}

const SAMPLE = (await fc.sample(conversation, { seed: 3, numRuns: 20 })).find(
  ([{ files, steps }]) => files.length > 0 && steps.length > 1,
);
const sampleOf = async (write) => JSON.stringify(await write(SAMPLE));

test.each(WRITERS)("a field added anywhere to %s is kept or named", async (_, __, write) => {
  const sample = await sampleOf(write);
  const namedBefore = read(sample).leftOut;
  for (const index of objectsIn(JSON.parse(sample)).keys()) {
    const file = JSON.parse(sample);
    const holder = objectsIn(file)[index];
    if (Array.isArray(holder)) continue;
    // What is left out whole is named whole.
    if (holder.output_version) continue;
    holder.surprise = "precious";
    const { messages, leftOut } = read(file);
    const isKept = JSON.stringify(messages).includes("precious");
    const isNamed = leftOut.some((name) => !namedBefore.includes(name));
    expect(isKept || isNamed, JSON.stringify(holder)).toBe(true);
  }
});

test.each(WRITERS)("damage to %s gives a session or a coded refusal", async (_, __, write) => {
  const sample = await sampleOf(write);
  const junk = fc.constantFrom(null, 0, "", "x", true, [], [null], [[]], {}, { toString: 1 });
  await fc.assert(
    fc.property(fc.nat(), fc.nat(), junk, (which, field, value) => {
      const file = JSON.parse(sample);
      const holders = objectsIn(file);
      const holder = holders[which % holders.length];
      const names = Object.keys(holder);
      holder[names[field % names.length] ?? 0] = value;
      try {
        read(file);
      } catch (error) {
        expect(error).toBeInstanceOf(StetError);
      }
    }),
    { seed: 16, numRuns: 400 },
  );
});
