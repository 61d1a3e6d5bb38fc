import { tool } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { testSession } from "stet/testing";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { type Env, shop } from "./agent.ts";

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

/** It asks for the same charge whenever its prompt does not end in a result. */
const model = new MockLanguageModelV4({
  async doStream({ prompt }) {
    const call = {
      type: "tool-call",
      toolCallId: "c",
      toolName: "charge",
      input: '{"cents":500}',
    } as const;
    const asks = prompt.at(-1)?.role !== "tool";
    const finishReason = { unified: asks ? "tool-calls" : "stop", raw: undefined } as const;
    const chunks = [...(asks ? [call] : []), { type: "finish", finishReason, usage } as const];
    return { stream: simulateReadableStream({ chunks }) };
  },
});

async function approvedCharge(charge: Env["charge"]) {
  const user = { id: "ann", role: "manager" };
  const session = await testSession(shop, { env: { model, charge }, user });
  const { messageId } = await session.command({ type: "send", text: "Pay" });
  const { approvals } = await session.until(({ status }) => status === "waiting");
  await session.command({ type: "approve", approvalId: approvals[0]?.id ?? "", approved: true });
  return { session, messageId };
}

test("a revert restores the state, and its receipt lists the charge", async () => {
  const { session } = await approvedCharge(async () => ({ id: "ch_1" }));
  const { messages, snapshots, state } = await session.until(({ status }) => status === "idle");
  const call = messages[1]?.parts.find((part) => part.type === "tool-charge");
  expect([call?.output?.chargeId, state]).toEqual(["ch_1", { paidCents: 500 }]);
  // @ts-expect-error There is no such tool.
  expect(messages[1]?.parts.find((part) => part.type === "tool-chrage")).toBeUndefined();

  const receipt = await session.command({ type: "revert", snapshotId: snapshots[0]?.id });
  expect(receipt).toMatchObject({ state: { paidCents: 0 }, effects: [{ status: "done" }] });
});

test("after a crash in mid-charge, a retry warns before it charges again", async () => {
  const charge = vi.fn(() => new Promise<never>(() => {}));
  const { session, messageId } = await approvedCharge(charge);
  await session.until(({ effects }) => effects.length > 0);
  await session.crash();

  await session.command({ type: "regenerate", messageId });
  const { messages } = await session.until(({ status }) => status === "waiting");
  const call = messages.at(-1)?.parts.find((part) => part.type === "tool-charge");
  expect(call?.approval?.requestReason).toContain("may have happened");
  expect(charge).toHaveBeenCalledOnce();
});

/** The message type holds `reply` to its tools. The compiler checks this, and nothing runs it. */
export function misfits(turn: Parameters<NonNullable<typeof shop.reply>>[0]) {
  const inputSchema = z.object({ cents: z.int() });
  // @ts-expect-error Its output is not a charge's.
  turn.tools({ charge: tool({ inputSchema, execute: () => ({ id: 1 }) }) });
  // @ts-expect-error There is no such tool.
  turn.tools({ chrage: tool({ inputSchema, execute: () => ({ chargeId: "" }) }) });
}
