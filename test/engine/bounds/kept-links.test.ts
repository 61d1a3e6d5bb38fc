import { expect, test } from "vitest";
import { Chains } from "../../../src/storage/links.ts";

const LINKS = 1_000;

/** A session's chain, on storage that counts its queries. */
function openChain() {
  let queries = 0;
  const rows = Array.from({ length: LINKS }, (_, index) => ({
    position: LINKS - index,
    parent: LINKS - index - 1,
    size: "{}",
  }));
  const all = () => {
    queries++;
    return rows;
  };
  const chains = new Chains({ all });
  return {
    /** Walks the chain, and returns how many queries that took. */
    walk() {
      const before = queries;
      expect(chains.read(LINKS, 1, LINKS)).toHaveLength(LINKS);
      return queries - before;
    },
  };
}

test("F4: the sessions of an isolate share one bound on the links that they keep", () => {
  const sessions = Array.from({ length: 100 }, openChain);
  for (const session of sessions) expect(session.walk()).toBe(1);
  expect(sessions.at(-1).walk()).toBe(0);
  expect(sessions[0].walk()).toBe(1);
});
