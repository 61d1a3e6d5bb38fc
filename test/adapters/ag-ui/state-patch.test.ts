import { EventSchemas } from "@ag-ui/core/schemas";
import * as fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { expect, test } from "vitest";
import { EventWriter, heldIn } from "../../../src/adapters/ag-ui/write-events.ts";
import { diff } from "../../../src/core/session/state-diff.ts";

const LONG = "long ".repeat(30);
const big = "x".repeat(50_000);

function eventFor(before, state) {
  const writer = new EventWriter({ threadId: "t", runId: "r" }, heldIn([]));
  const change = { before, edits: [...diff(before, state)] };
  return JSON.parse(JSON.stringify([...writer.write({ type: "state", state, change })][0]));
}

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(0, 1, null, "", LONG, `${LONG}😀`, `😁${LONG}`),
    fc.array(tie("value"), { maxLength: 8 }),
    fc.dictionary(fc.constantFrom("0", "", "-", "a/b", "~1", "length", "toString"), tie("value")),
  ),
}));

test("a delta is a valid event, and the stock client's library makes the new state of it", async () => {
  const property = fc.property(value, value, (from, to) => {
    const [before, after] = [from, to].map((it) => JSON.parse(JSON.stringify({ it, big })));
    const event = EventSchemas.parse(eventFor(before, after));
    expect(event.type).toBe("STATE_DELTA");
    expect(jsonPatch.applyPatch(before, event.delta, true, false).newDocument).toEqual(after);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a list that slides costs the items that moved in and out", () => {
  const rows = Array.from({ length: 1_000 }, (_, id) => ({ id }));
  expect(eventFor({ rows }, { rows: [...rows.slice(1), { id: -1 }] }).delta).toEqual([
    { op: "remove", path: "/rows/0" },
    { op: "add", path: "/rows/999", value: { id: -1 } },
  ]);
});

test("a path that the stock client refuses is sent as a snapshot", () => {
  const stateOf = (prototype) => ({ constructor: { prototype }, big });
  expect(eventFor(stateOf(1), stateOf(2)).type).toBe("STATE_SNAPSHOT");
});
