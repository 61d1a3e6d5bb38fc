// A shop's support agent. Customers get the conversation, and staff decide each refund.
import { isStepCount, type LanguageModel, streamText, tool } from "ai";
import { type ReplyTurn, type SessionOptions, StetError, type TeamPlace, type User } from "stet";
import * as z from "zod";

export interface Order {
  customer: string;
  status: string;
  cents: number;
  fraudScore: number;
}

/** What the agent can reach. A test gives its own. */
export interface Services {
  model: Exclude<LanguageModel, string>;
  findOrder(orderId: string): Promise<Order | undefined>;
  refund(orderId: string, idempotencyKey: string): Promise<void>;
}

const DAY_MS = 86_400_000;

/** Your backend signs `shop` into every token, and `staff: true` into those of its staff. */
export function teams(user: User): TeamPlace {
  return { team: typeof user.shop === "string" ? user.shop : null, operator: user.staff === true };
}

export function desk(services: Services): SessionOptions {
  return {
    teams,
    approvalTimeoutMs: 3 * DAY_MS,
    retentionMs: 90 * DAY_MS,
    reply: (turn) =>
      streamText({
        model: turn.model(services.model),
        instructions: "You help a shop's customers with their orders. Never mention a fraud score.",
        messages: turn.prompt,
        tools: turn.tools(toolsOf(turn, services), { lookup: "pure", ask_for_human: "pure" }),
        toolApproval: { refund: "user-approval" },
        stopWhen: isStepCount(10),
        abortSignal: turn.signal,
      }),
  };
}

function toolsOf(turn: ReplyTurn, { findOrder, refund }: Services) {
  const inputSchema = z.object({ orderId: z.string() });

  // The model chooses the id, and a customer can talk it into any id.
  async function ownOrder(orderId: string): Promise<Order> {
    const order = await findOrder(orderId);
    if (order && (order.customer === turn.user.id || teams(turn.user).operator)) return order;
    throw new StetError("not_found", "This customer has no such order.");
  }

  return {
    lookup: tool({
      description: "Read one of the customer's orders.",
      inputSchema,
      execute: ({ orderId }) => ownOrder(orderId),
    }),
    refund: tool({
      description: "Refund an order in full. Staff approve it first.",
      inputSchema,
      async execute({ orderId }, options) {
        const { cents } = await ownOrder(orderId);
        await refund(orderId, turn.call(options).idempotencyKey);
        return { refundedCents: cents };
      },
    }),
    ask_for_human: tool({
      description: "Hand the conversation to a member of staff. Only they read the reason.",
      inputSchema: z.object({ reason: z.string() }),
      async execute({ reason }, options) {
        await turn.call(options).askForHuman(reason);
        return { asked: true };
      },
    }),
  };
}
