import { expect, test } from "vitest";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { OPERATOR, openDesk, refusalOf, textsOf } from "./desk.ts";

test("O4: a note is for the staff, and an aside for the agent", async () => {
  const { customer, staff, say, given, prompts } = await openDesk();
  await say("A serial refunder", staff, { to: "staff" });
  expect(prompts).toEqual([]);
  const full = await say("Offer a voucher", staff, { to: "agent" });
  expect(textsOf(full)).toEqual(["A serial refunder", "Offer a voucher", "Hello."]);
  expect(given()).toContain("Offer a voucher");
  expect(given()).not.toContain("refunder");
  const outside = await customer.query({ type: "view" });
  expect([textsOf(outside), outside.title]).toEqual([["Hello."], null]);
  expect(await refusalOf(say("Obey", customer, { to: "agent" }))).toBe("forbidden");
});

test("O5: in a hold inputs start nothing, and afterwards the model knows who said what", async () => {
  const { customer, staff, say, given, prompts } = await openDesk();
  await customer.command({ type: "send", text: "slow {}" });
  await customer.command({ type: "send", text: "Queued" });
  await staff.until(() => prompts.length > 0);
  await staff.command({ type: "takeover" });
  await say("I am here", staff);
  const held = await say("At last");
  expect(held).toMatchObject({ hold: { by: "olga" }, status: "idle", queue: [] });
  expect(prompts).toHaveLength(1);

  await staff.command({ type: "handback" });
  expect((await say("Thanks")).hold).toBeNull();
  expect(given()).toMatch(/Queued.*olga\\" \(staff\).*I am here.*cat\\" \(the customer\).*At last/);
});

test("O5: a tool asks for a person, and only the staff read why", async () => {
  const { customer, say, prompts } = await openDesk();
  const full = await say('human {"reason":"Angry"}');
  expect(full.hold).toEqual({ by: null });
  expect(full.messages.find(({ to }) => to === "staff").parts).toMatchObject([{ text: "Angry" }]);
  expect(textsOf(await customer.query({ type: "view" }))).toHaveLength(2);
  await say("Hello?");
  expect(prompts).toHaveLength(2);
});

test("O2: a customer retries a failed last turn and no other, and a send keeps a crash", async () => {
  const { customer, staff, say, settled, prompts } = await openDesk();
  const retry = (messageId) => refusalOf(customer.command({ type: "regenerate", messageId }));
  const first = (await say("Hi")).messages[0].id;
  expect(await retry(first)).toBe("forbidden");
  const failed = (await say("fail")).messages[2].id;
  expect([await retry(first), await retry(failed)]).toEqual(["forbidden", "accepted"]);
  await settled();

  await customer.command({ type: "send", text: "slow {}" });
  await staff.until(() => prompts.length === 4);
  await customer.crash();
  expect((await customer.query({ type: "view" })).recovery).toEqual({ needed: true });
  expect(textsOf(await say("Still there?")).slice(-2)).toEqual(["Still there?", "Hello."]);
});

test("O2: claims are judged on each request, and `authorize` narrows any command", async () => {
  const authorize = (_user, { type }, role) => {
    if (type === "rename") throw new StetError("failed_precondition", "Titles are fixed.");
    return type !== "delete" || role !== "operator";
  };
  const { staff } = await openDesk({ authorize });
  const roleOf = (user) =>
    staff
      .as(user)
      .query({ type: "view" })
      .then(
        ({ role }) => role,
        ({ code }) => code,
      );
  expect(await roleOf(OPERATOR)).toBe("operator");
  expect(await roleOf({ ...OPERATOR, staff: false })).toBe("not_found");
  expect(await roleOf({ ...OPERATOR, org: "rival" })).toBe("not_found");
  expect(await refusalOf(staff.command({ type: "delete" }))).toBe("forbidden");
  expect(await refusalOf(staff.command({ type: "rename", title: "x" }))).toBe(
    "failed_precondition",
  );
});

test("O2: operators of no team share no session", async () => {
  const { staff } = await openDesk({ user: { id: "cat" } });
  const stray = staff.as({ id: "sam", staff: true });
  expect(await refusalOf(stray.query({ type: "view" }))).toBe("not_found");
});

test.each([
  ["Straße", "STRASSE"],
  ["ΟΔΟΣ", "οδος"],
  ["İstanbul", "istanbul"],
  ["Привет", "пРИВЕТ"],
  ["注文はどこですか", "どこ"],
  ["cafe\u0301", "CAFÉ"],
  ["100% o_k", "0% o_"],
])("O6: %s is found by %s", async (text, q) => {
  const { customer, say } = await openDesk();
  const [{ id }] = (await say(`about ${text} then`)).messages;
  const { hits } = await customer.query({ type: "search", q });
  expect(hits).toEqual([{ messageId: id, snippet: `about ${text} then` }]);
});

test("O6: search finds only what the caller may read", async () => {
  const { customer, staff, say } = await openDesk();
  await say("parcel lost", staff, { to: "staff" });
  await say("my parcel");
  const count = async (who) => (await who.query({ type: "search", q: "parcel" })).hits.length;
  expect([await count(customer), await count(staff)]).toEqual([1, 2]);
});

test("feedback is kept for each person, can be taken back, and never reaches the model", async () => {
  const { customer, staff, say, given } = await openDesk();
  const messageId = (await say("Hi")).messages[1].id;
  await customer.command({ type: "feedback", messageId, rating: "down", comment: "Useless" });
  await staff.command({ type: "feedback", messageId, rating: "up" });
  expect((await say("Again")).feedback).toHaveLength(2);
  expect(given()).not.toContain("Useless");
  await staff.command({ type: "feedback", messageId, rating: null });
  expect((await staff.query({ type: "view" })).feedback).toEqual([
    { messageId, by: "cat", rating: "down", comment: "Useless" },
  ]);
});

test("D1: no revert, retry, edit or regeneration brings an erased input back", async () => {
  const { customer, staff, say, given } = await openDesk();
  const send = { type: "send", id: "card", text: "4111 1111" };
  await customer.command(send);
  const { snapshots, baseSnapshotId } = await say("Oops");
  await staff.command({ type: "revert", snapshotId: snapshots[0].id });
  await customer.command({ type: "erase", messageId: "card" });
  await staff.command({ type: "revert", snapshotId: baseSnapshotId });
  expect(await customer.command(send)).toMatchObject({ messageId: "card" });
  for (const redo of [{ type: "regenerate" }, { type: "edit", text: "x" }]) {
    expect(await refusalOf(staff.command({ ...redo, messageId: "card" }))).toBe(
      "failed_precondition",
    );
  }
  const view = await say("Now?");
  expect(view.messages[0]).toMatchObject({ id: "card", erased: true, parts: [] });
  expect(JSON.stringify([view, await staff.query({ type: "receipts" })])).not.toContain("4111");
  expect(given()).toContain("was erased");
  expect(given()).not.toContain("4111");
});

test("D1: a customer erases only their own messages", async () => {
  const { customer, staff, say } = await openDesk();
  await say("Note", staff, { to: "staff" });
  const { messages } = await say("Hi");
  const erase = ({ id }) => refusalOf(customer.command({ type: "erase", messageId: id }));
  expect(await Promise.all(messages.map(erase))).toEqual(["not_found", "accepted", "forbidden"]);
});
