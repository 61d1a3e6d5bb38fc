// A Worker of your own: a shop's assistant, with a tool that refunds an order once and only once.
import { createAnthropic } from "@ai-sdk/anthropic";
import { isStepCount, streamText, tool } from "ai";
import { Hono } from "hono";
import { defineSession, jwtAuth, type ReplyTurn, sessionRoutes } from "stet";
import * as z from "zod";

interface Env {
  CHAT: DurableObjectNamespace<Chat>;
  AUTH_SECRET: string;
  ANTHROPIC_API_KEY: string;
  /** Your service. It gets `{ orderId, customer }` and an `Idempotency-Key`. */
  REFUND_URL: string;
}

interface State {
  refunded: string[];
}

function refundTool(turn: ReplyTurn<Env, State>) {
  return tool({
    description: "Refunds one of the customer's orders in full.",
    inputSchema: z.object({ orderId: z.string() }),
    async execute({ orderId }, options) {
      const call = turn.call(options);
      const response = await fetch(turn.env.REFUND_URL, {
        method: "POST",
        headers: { "Content-Type": "application/json", "Idempotency-Key": call.idempotencyKey },
        body: JSON.stringify({ orderId, customer: turn.user.id }),
        signal: options.abortSignal,
      });
      if (!response.ok) throw new Error(`The refund was refused with status ${response.status}.`);
      call.update((state) => ({ refunded: [...state.refunded, orderId] }));
      return { refunded: true };
    },
  });
}

export class Chat extends defineSession<Env, State>({
  initialState: { refunded: [] },
  reply: (turn) =>
    streamText({
      model: turn.model(
        createAnthropic({ apiKey: turn.env.ANTHROPIC_API_KEY })("claude-sonnet-5-5"),
      ),
      instructions: "You help a shop's customers with their orders.",
      messages: turn.prompt,
      tools: turn.tools({ refund: refundTool(turn) }),
      toolApproval: { refund: "user-approval" },
      stopWhen: isStepCount(5),
      abortSignal: turn.signal,
    }),
}) {}

export default new Hono<{ Bindings: Env }>().route(
  "/api",
  sessionRoutes<Env>({
    sessions: (env) => env.CHAT,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  }),
);
