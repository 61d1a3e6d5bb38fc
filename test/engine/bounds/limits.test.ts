import { expect, test } from "vitest";
import { DEFAULT_LIMITS, FIXED_LIMITS } from "../../../src/core/protocol/limits.ts";

import { ann, call, ended, LONG, parked, send, server } from "./capped.ts";

test("A3: schedules, searches, waits and comments, at their limits and past them", async () => {
  const { scheduleChars, scheduleAheadMs, searchChars, searchHits, turnWaitMs, reasonChars } =
    FIXED_LIMITS;
  const { turn, message } = await ended(await send("Go"));
  const at = "/sessions/s";
  const x = (count) => "x".repeat(count);
  const cases = [
    [scheduleChars, (n) => ann.post(`${at}/schedules`, { text: x(n), inSeconds: 1e6 })],
    [scheduleAheadMs / 1000, (n) => ann.post(`${at}/schedules`, { text: "x", inSeconds: n })],
    [searchChars, (n) => ann.get(`${at}/search?q=${x(n)}`)],
    [searchHits, (n) => ann.get(`${at}/search?q=x&limit=${n}`)],
    [turnWaitMs, (n) => ann.get(`${at}/turns/${turn.id}?waitMs=${n}`)],
    [
      reasonChars,
      (n) => ann.put(`${at}/messages/${message.id}/feedback`, { rating: "up", comment: x(n) }),
    ],
  ];
  for (const [limit, ask] of cases) {
    const answers = [await ask(limit), await ask(limit + 1)];
    expect(
      answers.map(({ body }) => body.error?.code),
      `${ask}`,
    ).toEqual([undefined, "invalid"]);
  }
});

test(
  "A3: a reply takes feedback from so many people, who can still change theirs",
  LONG,
  async () => {
    const staff = (n) => server.as(`staff-${n}`);
    await staff(0).put("/sessions/t");
    const { turnId } = (await staff(0).post("/sessions/t/messages", { text: "Go" })).body;
    const { message } = (await staff(0).get(`/sessions/t/turns/${turnId}?waitMs=100000`)).body;
    const comment = "’".repeat(FIXED_LIMITS.reasonChars);
    const rate = async (n, rating) =>
      (await staff(n).put(`/sessions/t/messages/${message.id}/feedback`, { rating, comment }))
        .status;
    for (let n = 0; n < FIXED_LIMITS.ratings; n++) expect(await rate(n, "up")).toBe(200);
    expect([
      await rate("late", "up"),
      await rate(1, "down"),
      await rate(2, null),
      await rate("late", "up"),
    ]).toEqual([413, 200, 200, 200]);
  },
);

test.each([
  ["number", DEFAULT_LIMITS.parkedApprovals + 1, 3],
  ["size", 3, FIXED_LIMITS.parkedBytes / 2 - 1_000],
])("A3: the approval that is past the %s of those parked is denied", async (_, asks, askBytes) => {
  await ended(await send("Ask", { metadata: { asks, askBytes } }));
  await call("POST", "/stop");
  expect(await parked()).toBe(asks - 1);
});
