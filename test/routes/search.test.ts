import { afterAll, beforeAll, expect, test } from "vitest";
import { finderOf } from "../../src/core/view/search.ts";
import { type Server, startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";

test.each([
  ["cafe", "Meet at the Café Noir"],
  ["café", "the cafe"],
  ["cafe", "the cafe\u0301"],
  ["STRASSE", "Hauptstraße"],
  ["istanbul", "İSTANBUL"],
  ["lodz", "Łódź"],
  ["οδος", "ΟΔΌΣ"],
  ["كتب", "كَتَبَ"],
  ["don't", "don’t"],
  ["refund is due", "Your **refund** is _due_ today"],
  ["unbelievable", "un**believ**able"],
  ["call user_id now", "call `user_id` *now*"],
  ["read the docs first", "Read [the docs](https://example.com/a) first"],
  ["example.com/a", "Read [the docs](https://example.com/a) first"],
  ["2*3", "2*3 is six"],
  ["one two", "one\n  two"],
])("%j is found in %j", (q, text) => {
  expect(finderOf(q)(text)).not.toBeNull();
});

test.each([
  ["하", "한"],
  ["は", "ば"],
  ["user_id", "userid"],
  ["\u0301", "anything"],
])("%j is not found in %j", (q, text) => {
  expect(finderOf(q)(text)).toBeNull();
});

let server: Server;
beforeAll(async () => {
  server = await startServer({
    vars: { TEAM_CLAIM: "team", OPERATOR_CLAIM: "staff", TURNS_PER_MINUTE: "0" },
  });
});
afterAll(() => server.stop());

test("names are found through the whole list at once, and paging gives each match once", async () => {
  const staff = server.as({ sub: "olga", team: "shop", staff: true });
  await server.as({ sub: "Zoë Müller", team: "shop" }).put("/sessions/zoe");
  for (let n = 0; n < 60; n++) {
    const title = n < 3 ? `Café ${n}` : `Chat ${n}`;
    const content = [0, 4, 59].includes(n) ? "The **ca**fé is shut" : "Hello";
    await staff.post(`/sessions/s${n}/import`, { title, messages: [{ role: "user", content }] });
  }
  const page = async (query) => (await staff.get(`/team/sessions?${query}`)).body;
  const idsOf = ({ sessions }) => sessions.map(({ id }) => id);
  await eventually(async () => (await page("limit=100")).sessions.length === 61);

  expect(idsOf(await page("q=zoe+muller"))).toEqual(["zoe"]);
  expect(idsOf(await page("q=cafe"))).toEqual(["s2", "s1", "s0", "s59"]);
  for (const limit of [2, 3, 50]) {
    const ids: string[] = [];
    for (let next = ""; next !== undefined; ) {
      const found = await page(`q=cafe&limit=${limit}&after=${encodeURIComponent(next)}`);
      expect(found.sessions.length).toBeLessThanOrEqual(limit);
      ids.push(...idsOf(found));
      next = found.next;
    }
    expect(ids).toEqual(["s2", "s1", "s0", "s59", "s4"]);
  }
});
