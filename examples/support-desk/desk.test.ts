import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { testSession } from "stet/testing";
import { expect, test, vi } from "vitest";
import { desk } from "./desk.ts";

const DAY_MS = 86_400_000;
const ORDER = { customer: "customer", status: "lost", cents: 500, fraudScore: 0.8731 };

/** To "lookup 7" it calls that tool with that order. To anything else it says "Noted." */
const model = new MockLanguageModelV4({
  async doStream({ prompt }) {
    const last = prompt.at(-1);
    const said = last?.role === "user" ? last.content.findLast((part) => "text" in part)?.text : "";
    const [, toolName, orderId] = /^(lookup|refund) (\d+)$/.exec(said ?? "") ?? [];
    const input = JSON.stringify({ orderId });
    const chunks = toolName
      ? [{ type: "tool-call", toolCallId: "call", toolName, input } as const]
      : ([
          { type: "text-start", id: "text" },
          { type: "text-delta", id: "text", delta: "Noted." },
          { type: "text-end", id: "text" },
        ] as const);
    const finish = {
      type: "finish",
      finishReason: { unified: toolName ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 1, text: 1, reasoning: 0 },
      },
    } as const;
    return { stream: simulateReadableStream({ chunks: [...chunks, finish] }) };
  },
});

async function openDesk() {
  const refund = vi.fn(async () => {});
  const findOrder = async (id: string) => (id === "7" ? ORDER : { ...ORDER, customer: "other" });
  const user = { id: "customer", shop: "books" };
  const customer = await testSession(desk({ model, findOrder, refund }), { user });
  return { customer, staff: customer.as({ id: "staff", shop: "books", staff: true }), refund };
}

test("staff see what a lookup found, and the customer does not", async () => {
  const { customer, staff } = await openDesk();
  await customer.ask("lookup 7");
  expect(JSON.stringify(await staff.query({ type: "view" }))).toContain("fraudScore");
  expect(JSON.stringify(await customer.query({ type: "view" }))).not.toContain("fraudScore");
});

test("the agent cannot read another customer's order", async () => {
  const { customer, staff } = await openDesk();
  await customer.ask("lookup 8");
  const { messages } = await staff.query({ type: "view" });
  expect(messages[1]?.parts).toContainEqual(expect.objectContaining({ state: "output-error" }));
});

test("a refund waits for staff while the chat goes on, and is made once", async () => {
  const { customer, staff, refund } = await openDesk();
  await customer.ask("refund 7");
  const approvalId = (await staff.query({ type: "view" })).approvals[0]?.id ?? "";
  const decision = { type: "approve", approvalId, approved: true } as const;
  await expect(customer.command(decision)).rejects.toMatchObject({ code: "forbidden" });

  expect((await customer.ask("Any news?")).turn?.outcome).toBe("completed");
  await customer.crash({ downMs: DAY_MS });
  expect(refund).not.toHaveBeenCalled();

  await staff.command(decision);
  const { messages } = await customer.until(({ status }) => status === "idle");
  const outcome = { type: "tool-refund", state: "output-available" };
  expect(messages.at(-1)?.parts).toContainEqual(expect.objectContaining(outcome));
  expect(refund).toHaveBeenCalledOnce();
});

test("a refund that nobody decides in three days is denied", async () => {
  const { customer, refund } = await openDesk();
  await customer.ask("refund 7");
  await customer.advance(3 * DAY_MS);
  const { messages } = await customer.until(({ status }) => status === "idle");
  expect(messages[1]?.parts).toContainEqual(expect.objectContaining({ state: "output-denied" }));
  expect(refund).not.toHaveBeenCalled();
});

test("staff of another shop cannot tell that the session exists", async () => {
  const { customer } = await openDesk();
  const rival = customer.as({ id: "rival", shop: "toys", staff: true });
  await expect(rival.query({ type: "view" })).rejects.toMatchObject({ code: "not_found" });
});
