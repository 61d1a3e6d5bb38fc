import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readParts } from "../../../src/core/archive/parts.ts";
import { foldChunks } from "../../../src/core/fold/fold.ts";
import { isSettled, isToolPart } from "../../../src/core/fold/tool-parts.ts";
import { DEFAULT_LIMITS } from "../../../src/core/protocol/limits.ts";
import { anyChunks, orderlyChunks } from "../chunks.ts";
import { EMPTY_DRAFT } from "../messages.ts";

const isOpen = (part) => (isToolPart(part) ? !isSettled(part) : part.state === "streaming");

test("an import keeps every closed part that a reply can hold as it is, and closes the rest", async () => {
  const comesBack = (chunks) => {
    const { parts } = JSON.parse(JSON.stringify(foldChunks(EMPTY_DRAFT, chunks)));
    const read = readParts("reply", { role: "assistant", parts }, DEFAULT_LIMITS);
    expect(read.filter(isOpen)).toEqual([]);
    expect(read).toEqual(parts.map((part, index) => (isOpen(part) ? read[index] : part)));
  };
  const replies = fc.oneof(anyChunks, orderlyChunks);
  await fc.assert(fc.asyncProperty(replies, comesBack), { seed: 3, numRuns: 1_000 });
});
