import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { upgradeEffect } from "../../../src/core/archive/format-1.ts";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { causeOf } from "../../../src/system/log.ts";
import { hangsOnce, never, openTill } from "./till.ts";

const PAY = { type: "send", text: "Pay" };
const twice = () => [{ cents: 5 }, { cents: 5 }];
const statuses = async (till) => (await till.effects()).map(({ status }) => status).sort();

test("E6: a late result that the model has yet to hear of does not let the call run again", async () => {
  const bank = Promise.withResolvers();
  const till = await openTill({
    execute: () => bank.promise,
    async inputs(step) {
      if (step !== 2) return undefined;
      bank.resolve("Receipt 1");
      await till.session.until(({ effects }) => effects[0].status === "done");
    },
  });
  const messageId = await till.start();
  await till.give({ type: "edit", messageId, text: "Pay!", whenBusy: "interrupt" });
  expect([till.charges.length, (await till.calls())[0].output]).toEqual([1, "Receipt 1"]);
  await till.give(PAY);
  expect(till.charges).toHaveLength(2);
});

test("E6: nor does it for a regeneration of a request that was sent while it was unknown", async () => {
  const bank = Promise.withResolvers();
  const till = await openTill({ execute: () => bank.promise });
  const edit = { type: "edit", messageId: await till.start(), text: "Pay!", whenBusy: "interrupt" };
  const { messageId } = await till.give(edit);
  await till.approve(false);
  bank.resolve("Receipt 1");
  await till.session.until(({ effects }) => effects[0].status === "done");
  await till.give({ type: "regenerate", messageId });
  expect([till.charges.length, (await till.calls())[0].output]).toEqual([1, "Receipt 1"]);
});

test.for([
  ["another session", ({ session }) => session.other("absent").command(PAY)],
  ["a schedule", ({ call }) => call.schedule({ text: "Later", cron: "never" })],
])("E8: a refusal by %s, after the tool has acted, leaves it unknown", async ([, execute]) => {
  const till = await openTill({ execute });
  await till.give(PAY);
  expect(await statuses(till)).toEqual(["unknown"]);
});

test("E7: a call that failed does not hide its twin that was done", async () => {
  const till = await openTill({
    inputs: (step) => (step === 1 ? twice() : [{ cents: 5 }]),
    async execute({ charges, session }) {
      if (charges.length > 1) return "Paid.";
      await session.until(({ effects }) => effects.some(({ status }) => status === "done"));
      throw new StetError("busy", "The account is locked.");
    },
  });
  const { messageId } = await till.give(PAY);
  expect(await statuses(till)).toEqual(["done", "failed"]);
  await till.give({ type: "regenerate", messageId });
  expect([till.charges.length, (await till.calls())[0].output]).toEqual([2, "Paid."]);
});

test("E9: a wrong verdict of failed can be corrected after the retry was declined", async () => {
  const declined = () => Promise.reject(new StetError("conflict", "Paid already."));
  const till = await openTill({
    execute: ({ charges }) => (charges.length > 1 ? declined() : never()),
  });
  const messageId = await till.start();
  await till.session.crash();
  const settle = async (status) =>
    till.give({ type: "resolve-effect", effectId: (await till.effects())[0].id, status });
  await settle("failed");
  await till.give({ type: "regenerate", messageId });
  expect([till.charges.length, await till.effects()]).toMatchObject([
    2,
    [{ status: "failed", settledBy: "user" }],
  ]);
  expect(await settle("done")).toMatchObject({ status: "done" });
});

test("E9: a verdict of done with no output is given to the model as that", async () => {
  const till = await openTill({ execute: hangsOnce });
  const messageId = await till.start();
  await till.session.crash();
  await till.give({
    type: "resolve-effect",
    effectId: (await till.effects())[0].id,
    status: "done",
  });
  await till.give({ type: "regenerate", messageId });
  expect(till.prompts.at(-1).at(-1).content[0].output.value).toContain(
    "confirmed that it was done",
  );
});

const growsTooLarge = ({ call }) => {
  call.update(() => ({ text: "x".repeat(2_000) }));
  return "Paid.";
};

test("E2: an effect whose change of state is refused is done, and the model is told of both", async () => {
  const till = await openTill({ execute: growsTooLarge, limits: { stateBytes: 1_000 } });
  await till.give(PAY);
  expect(await till.calls()).toMatchObject([{ state: "output-available", output: "Paid." }]);
  const told = till.prompts[1].at(-1);
  expect(told.content[0].output.value).toMatch(/^Paid\.\n.*state was refused \(too_large\)/);
  await till.give(PAY);
  expect([till.prompts[2][2].content[0].output, (await till.view()).state]).toEqual([
    told.content[0].output,
    {},
  ]);
});

test("E2: a pure call whose change of state is refused did nothing, and is an error", async () => {
  const till = await openTill({
    execute: growsTooLarge,
    limits: { stateBytes: 1_000 },
    kinds: "pure",
  });
  await till.give(PAY);
  expect(await till.calls()).toMatchObject([{ state: "output-error" }]);
});

test("E2: an update that throws only on a parallel call's state costs neither result", async () => {
  const both = Promise.withResolvers<void>();
  const till = await openTill({
    inputs: twice,
    async execute({ charges, call }) {
      call.update(({ paid }) => {
        if (paid) throw new Error("Over budget.");
        return { paid: true };
      });
      if (charges.length === 2) both.resolve();
      await both.promise;
      return "Paid.";
    },
  });
  await till.give(PAY);
  expect(await till.view()).toMatchObject({
    state: { paid: true },
    turns: [{ outcome: "completed" }],
  });
  expect(await statuses(till)).toEqual(["done", "done"]);
  expect(JSON.stringify(till.prompts[1])).toContain("Over budget.");
});

test("E10: a stop just after a stored result was promised leaves the reply with that result", async () => {
  let conversions = 0;
  const toModelOutput = () => (++conversions === 2 ? never() : { type: "text", value: "Ok." });
  const till = await openTill({ execute: () => "Paid.", toolFields: { toModelOutput } });
  const { messageId } = await till.give(PAY);
  await till.session.command({ type: "regenerate", messageId });
  await till.session.until(() => conversions === 2);
  await till.give({ type: "stop" });
  expect(await till.calls()).toMatchObject([{ state: "output-available", output: "Paid." }]);
});

test("L7, E8: what format 1 called a failure is unknown, unless someone settled it so", () => {
  const upgraded = (messageId) =>
    upgradeEffect({ effect: { turnId: "t", status: "failed" }, messageId, toolCallId: "" }, "in");
  expect([upgraded("reply").effect.status, upgraded("").effect.status]).toEqual([
    "unknown",
    "failed",
  ]);
});

test("A7: a conversion that the AI SDK would refuse and print is passed over", async () => {
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const toModelOutput = ({ output }) => ({ type: "txt", value: output });
  const till = await openTill({ execute: () => "Paid.", toolFields: { toModelOutput } });
  await till.give(PAY);
  expect(till.prompts[1].at(-1).content[0].output).toMatchObject({ type: "text", value: "Paid." });
  expect(inspect(printed.mock.calls)).toBe("[]");
});

test("A7: a cause holds no text that only looks like a name, a code or a frame", () => {
  expect(causeOf({ name: "Ann.Smith", code: "4242424242424242", statusCode: 402 })).toBe(
    "object 402",
  );
  const words = "Meet\n    at Ann's (room b 10:30:00)\n    at Annes 10:30:00";
  const reworded = (message) => {
    const error = new Error(words);
    // V8 may write the stack only when it is first read.
    return Object.assign(error, { stack: error.stack, message });
  };
  expect(causeOf(reworded("Wrapped."))).toBe("Error");
  expect(causeOf(reworded("Meet"))).not.toContain("Annes");
  const reset = Object.assign(new TypeError("No"), { code: "ECONNRESET" });
  expect(causeOf(reset)).toMatch(/^TypeError ECONNRESET at .*outcomes\.test\.ts:\d+/);
});
