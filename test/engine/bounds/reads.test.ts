import { expect, test } from "vitest";

import { ann, call, ended, LARGEST, LONG, MB, send } from "./capped.ts";

test(
  "F4: a large answer waits for one that is unread, and a small one does not",
  LONG,
  async () => {
    const { turnId } = await send("Go", { metadata: { replyBytes: 15 * MB } });
    await ended({ turnId });
    const unread = await ann.fetch("/sessions/s");
    let hasBegun = false;
    const next = ann.fetch("/sessions/s").finally(() => (hasBegun = true));
    for (let n = 0; n < 3; n++) await call("GET", "/search?q=nothing");
    expect(hasBegun).toBe(false);
    expect(await unread.text()).toBe(await (await next).text());
  },
);

test("F4: a search reads the largest inputs, whatever folding makes of them", LONG, async () => {
  // This one character folds to eighteen.
  await send(`${"ﷺ".repeat(2.6 * MB)} Needle`, { reply: false });
  for (let n = 0; n < 8; n++) await send(`${LARGEST.slice(0, -6)}NEEDLE`, { reply: false });
  const { hits } = await call("GET", "/search?q=needle");
  expect(hits.map(({ snippet }) => snippet.slice(-6))).toEqual([
    ...Array(8).fill("NEEDLE"),
    "Needle",
  ]);
});
