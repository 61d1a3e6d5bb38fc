import { describe, expect, test } from "vitest";
import * as z from "zod";
import { hangsOnce, openTill } from "./till.ts";

const ids = z.object({ ids: z.array(z.string()).transform((list) => new Set(list)) });
const withRef = z.object({ cents: z.int(), ref: z.string().default(() => crypto.randomUUID()) });

const SCHEMAS = {
  "a random default": [withRef, { cents: 5 }, { cents: 5, ref: expect.any(String) }],
  "a product": [
    z.object({ cents: z.int().transform((n) => n * 100) }),
    { cents: 5 },
    { cents: 500 },
  ],
  "a new name": [
    z.object({ d: z.int() }).transform(({ d }) => ({ cents: d })),
    { d: 5 },
    { cents: 5 },
  ],
  "a date": [
    z.object({ at: z.string().transform((day) => new Date(day)) }),
    { at: "1970-01-01" },
    { at: new Date(0) },
  ],
  "a bigint": [z.object({ cents: z.int().transform(BigInt) }), { cents: 5 }, { cents: 5n }],
  "a set": [ids, { ids: ["a"] }, { ids: new Set(["a"]) }],
};

describe.for(Object.entries(SCHEMAS))("a schema that makes %s", ([, [schema, input, parsed]]) => {
  test.for([false, true])(
    "E6: holds a repeat, and runs it once approved (own approval: %s)",
    async (asks) => {
      const call = asks ? { toolApproval: { charge: "user-approval" } } : {};
      const till = await openTill({ schema, inputs: () => [input], execute: hangsOnce, call });
      const { messageId } = await till.session.command({ type: "send", text: "Pay" });
      if (asks) {
        const { approvals } = await till.atRest();
        await till.session.command({
          type: "approve",
          approvalId: approvals[0].id,
          approved: true,
        });
      }
      await till.session.until(() => till.charges.length > 0);
      await till.session.crash();
      await till.give({ type: "regenerate", messageId });
      expect((await till.calls())[0].approval.requestReason).toContain("may have happened");
      expect(till.charges).toEqual([parsed]);
      await till.approve();
      expect(till.charges).toEqual([parsed, parsed]);
      expect(await till.effects()).toMatchObject([{ status: "done" }]);
    },
  );

  test("E7: gives a regeneration the stored result", async () => {
    const till = await openTill({ schema, inputs: () => [input], execute: () => "Paid." });
    const { messageId } = await till.give({ type: "send", text: "Pay" });
    await till.give({ type: "regenerate", messageId });
    expect([till.charges.length, (await till.calls())[0].output]).toEqual([1, "Paid."]);
  });
});

test("E4: an approved call runs with the random default that its approver saw", async () => {
  const call = { toolApproval: { charge: "user-approval" } };
  const till = await openTill({ schema: withRef, execute: () => "Paid.", call });
  await till.give({ type: "send", text: "Pay" });
  const [{ input }] = await till.calls();
  await till.approve();
  expect(till.charges).toEqual([input]);
});

test("E7: inputs that JSON would make alike are different calls", async () => {
  const inputs = (step) => [{ ids: [step === 1 ? "a" : "b"] }];
  const till = await openTill({ schema: ids, inputs, execute: () => "Paid." });
  const { messageId } = await till.give({ type: "send", text: "Pay" });
  await till.give({ type: "regenerate", messageId });
  expect((await till.effects()).map(({ input }) => input.ids).sort()).toEqual([["a"], ["b"]]);
});

test("E6: a call that spells out a default is the same call", async () => {
  const schema = z.object({ cents: z.int(), currency: z.string().default("usd") });
  const inputs = (step) => [{ cents: 5, ...(step > 1 && { currency: "usd" }) }];
  const till = await openTill({ schema, inputs, execute: hangsOnce });
  const messageId = await till.start();
  await till.session.crash();
  await till.give({ type: "regenerate", messageId });
  expect([(await till.view()).status, till.charges.length]).toEqual(["waiting", 1]);
});

test("E6: with an approval secret an approved repeat does not run, and the error says why", async () => {
  const call = { experimental_toolApprovalSecret: "s".repeat(32), onError() {} };
  const till = await openTill({ execute: hangsOnce, call });
  const messageId = await till.start();
  await till.session.crash();
  await till.give({ type: "regenerate", messageId });
  await till.approve();
  expect((await till.view()).turns.at(-1).error.message).toMatch(/toolApprovalSecret. Remove it/);
  expect(till.charges).toHaveLength(1);
});
