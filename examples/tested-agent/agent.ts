import {
  type InferUITools,
  isStepCount,
  type LanguageModel,
  streamText,
  tool,
  type UIMessage,
} from "ai";
import { type ReplyTurn, type SessionOptions, StetError } from "stet";
import * as z from "zod";

/** A test gives its own model and its own bank. */
export interface Env {
  model: Exclude<LanguageModel, string>;
  charge(cents: number, key: string): Promise<{ id: string } | "declined">;
}

export interface State {
  paidCents: number;
}

function toolsOf(turn: Pick<ReplyTurn<Env, State>, "env" | "call">) {
  const charge = tool({
    description: "Charge the customer's card",
    inputSchema: z.object({ cents: z.int().positive() }),
    async execute({ cents }, options) {
      const call = turn.call(options);
      const answer = await turn.env.charge(cents, call.idempotencyKey);
      if (answer === "declined")
        throw new StetError("failed_precondition", "The card was declined.");
      call.update((state) => ({ paidCents: state.paidCents + cents }));
      return { chargeId: answer.id };
    },
  });
  return { charge };
}

/** Give it to `createClient` too, and the page's tool parts have these types. */
export type ShopMessage = UIMessage<unknown, never, InferUITools<ReturnType<typeof toolsOf>>>;

export const shop: SessionOptions<Env, State, ShopMessage> = {
  initialState: { paidCents: 0 },
  canApprove: (user) => user.role === "manager",
  reply: (turn) =>
    streamText({
      model: turn.model(turn.env.model),
      messages: turn.prompt,
      tools: turn.tools(toolsOf(turn)),
      toolApproval: { charge: "user-approval" },
      stopWhen: isStepCount(10),
      abortSignal: turn.signal,
    }),
};
