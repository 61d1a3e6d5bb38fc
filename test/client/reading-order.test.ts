import { expect, test } from "vitest";
import { inReadingOrder } from "../../src/client/index.ts";

const input = (id, createdAt) => ({ id, createdAt, role: "user", author: "cem", turnId: id });
const note = (id, createdAt) => ({ ...input(id, createdAt), author: "olga", turnId: null });
const reply = (id, createdAt) => ({ ...input(id, createdAt), role: "assistant", author: null });
const idsOf = (messages) => inReadingOrder(messages).map(({ id }) => id);

test("a reply goes before what people wrote while it streamed, and after what they wrote earlier", () => {
  const stored = [input("ask", 1), note("early", 2), note("a", 4), note("b", 5), reply("reply", 3)];
  expect(idsOf([...stored, note("late", 6)])).toEqual(["ask", "early", "reply", "a", "b", "late"]);
  expect(stored.at(-1).id).toBe("reply");
});

test("a reply stays after its input, and imported messages keep their order, whatever their times", () => {
  const imported = { ...reply("imported", 1), turnId: null };
  expect(idsOf([note("old", 2), imported, input("ask", 9), reply("reply", 8)])).toEqual([
    "old",
    "imported",
    "ask",
    "reply",
  ]);
});
