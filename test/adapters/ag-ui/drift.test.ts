import { readFileSync } from "node:fs";
import { EventType } from "@ag-ui/core";
import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { expect, test } from "vitest";
import { aguiSchema } from "../../../src/adapters/ag-ui/read-run.ts";

test("the fields of a run that Stet reads are AG-UI's", () => {
  const theirs = Object.keys(RunAgentInputSchema.shape);
  expect(theirs).toEqual(expect.arrayContaining(Object.keys(aguiSchema.shape)));
});

test.each(["read-events", "write-events"])("every type of event in %s.ts is AG-UI's", (name) => {
  const source = readFileSync(`src/adapters/ag-ui/${name}.ts`, "utf8");
  const named = source
    .match(/(?<=")[A-Z]+(_[A-Z]+)+(?=")/g)
    .filter((type) => !/_MESSAGE$/.test(type));
  expect(named.length).toBeGreaterThan(5);
  expect(Object.values(EventType)).toEqual(expect.arrayContaining(named));
});
