import { expect, test } from "vitest";

import { ann, call, ended, LONG, MB, send } from "./capped.ts";

test(
  "F4: a large answer waits for one that is unread, and a small one does not",
  LONG,
  async () => {
    const { turnId } = await send("Go", { metadata: { replyBytes: 15 * MB } });
    await ended({ turnId });
    const { order, bytes } = (await ann.get("/test/s/overlap")).body;
    expect(order).toEqual(["small", "read", "next"]);
    expect(bytes.map((count) => Math.floor(count / MB))).toEqual([15, 15]);
  },
);

test("O6: a search finds words that lie across two of its windows", async () => {
  await send(`${"x".repeat(31_995)} Two   words ${"y".repeat(40_000)}`, { reply: false });
  const { hits } = await call("GET", "/search?q=two%20words");
  expect(hits.map(({ snippet }) => snippet)).toEqual([
    expect.stringMatching(/^…x+ Two words y+…$/),
  ]);
});

test("L2: a large frame is one whole server-sent event, with its cursor", async () => {
  // In one of the two, a stretch would end inside a character.
  for (const start of ["", "x"]) {
    const [id, text] = [`large-${start.length}`, start + "😀".repeat(400_000)];
    await call("PUT", "", undefined, id);
    await call("PATCH", "", { title: "Large" }, id);
    await send(text, { reply: false }, id);
    let events = "";
    const { body } = await ann.fetch(`/sessions/${id}/events`);
    for await (const more of body.pipeThrough(new TextDecoderStream())) {
      events += more;
      if (events.includes('"ready"')) break;
    }
    const [, data, cursor] = /^data: (.*)\nid: (.*)\n\n/.exec(events);
    const { view } = JSON.parse(data);
    expect([view.messages[0].parts[0].text === text, cursor]).toEqual([
      true,
      `${view.log}:${view.seq}`,
    ]);
  }
});
