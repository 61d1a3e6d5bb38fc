import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { openAgent } from "../../support/agent.ts";

// The release of format 2 stored this: "one" was sent and regenerated, "more" was sent, and "one" was
// edited to "two". Each reply put its number in the state.
const restore = JSON.parse(
  gunzipSync(readFileSync(new URL("format-2.json.gz", import.meta.url))).toString(),
);

test("B1, L7: the edits and regenerations of a format 2 session are versions, and can be switched to", async () => {
  const { view, give } = await openAgent({ start: { restore } });
  const { messages, recovery } = await view();
  const [inputs, replies] = [
    ["first", "second"],
    [messages[1].id, messages[2].id],
  ];
  expect(messages.map(({ versions }) => versions)).toEqual([
    inputs,
    replies,
    replies,
    undefined,
    undefined,
    inputs,
    undefined,
  ]);
  expect(recovery.lastRevert).toMatchObject({ undoSnapshotId: null, files: [] });

  const states = [];
  for (const messageId of ["first", replies[0], "second"])
    states.push((await give({ type: "switch", messageId })).state.reply);
  expect(states).toEqual([3, 1, 4]);
});
