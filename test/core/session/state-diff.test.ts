import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyEdits } from "../../../src/core/fold/patch.ts";
import { editsBetween } from "../../../src/core/session/state-diff.ts";

const json = JSON.stringify;
const editsOf = (before, after) => editsBetween(before, after, json(after));
const LONG = "long ".repeat(30);

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(0, 1, null, "", LONG, `${LONG}😀`, `${LONG}😁`, `😀${LONG}`, `🈀${LONG}`),
    fc.array(tie("value"), { maxLength: 8 }),
    // Keys that are numbers keep one order, whatever order they were added in.
    fc.dictionary(fc.constantFrom("0", "1", "2"), tie("value")),
  ),
}));

test("F5: edits turn any value into any other, and leave the first as it was", async () => {
  const property = fc.property(value, value, (before, after) => {
    const text = json(before);
    const edits = editsOf(before, after);
    expect(edits).not.toBeNull();
    expect(json(edits)).not.toMatch(/\\ud/);
    expect(json(applyEdits(before, JSON.parse(json(edits))))).toBe(json(after));
    expect(json(before)).toBe(text);
  });
  await fc.assert(property, { seed: 1, numRuns: 3_000 });
});

const rows = Array.from({ length: 5_000 }, (_, id) => ({ id, done: false }));
const text = json(rows);
const zeros = Array(5_000).fill(0);

test.each([
  ["a field", rows, rows.with(70, { id: 70, done: true })],
  ["an item in front", rows, [{ id: -1 }, ...rows]],
  ["a window that slides", rows, [...rows.slice(3), { id: -1 }]],
  ["two items removed", rows, rows.filter(({ id }) => id !== 9 && id !== 4_000)],
  ["an item moved", rows, [rows.at(-1), ...rows.slice(0, -1)]],
  ["two cells of a grid", zeros, zeros.with(9, 1).with(4_000, 1)],
  ["words added to a text", text, `${text} The end.`],
  ["a word changed in a text", text, text.replace('"id":2500', "new")],
])("F5: %s costs its own size", (_, before, after) => {
  const other = { big: rows };
  const edits = editsOf({ it: before, other }, { it: after, other });
  expect(json(edits).length).toBeLessThan(200);
  expect(applyEdits({ it: before, other }, edits).other).toBe(other);
});

test.each([
  ["keys in another order", { a: 1, b: 2 }, { b: 2, a: 1 }],
  ["a key named __proto__", {}, JSON.parse('{"__proto__":{"polluted":1}}')],
  ["too many changes", rows, rows.map(({ id }) => ({ id, done: true }))],
])("F5: %s has no edits, and so goes whole", (_, before, after) => {
  expect(editsOf(before, after)).toBeNull();
  expect({}.polluted).toBeUndefined();
});
