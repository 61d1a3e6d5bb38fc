import { expect, test } from "vitest";
import { pushChunk } from "../../src/runners/merge.ts";

test("E13: of tools that yield at once, only each one's newest progress is kept", () => {
  const chunks = [];
  const progress = (toolCallId, output) => ({
    type: "tool-output-available",
    toolCallId,
    output,
    preliminary: true,
  });
  for (let step = 1; step <= 100; step++)
    for (const id of "abc") pushChunk(chunks, progress(id, step));
  expect(chunks).toEqual([..."abc"].map((id) => progress(id, 100)));
});
