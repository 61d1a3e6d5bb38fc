import { tool, type UIMessageChunk } from "ai";
import { Hono } from "hono";
import * as z from "zod";
import { demoSummarizer } from "../../src/app/demo-model.ts";
import type { ReplyTurn, SessionOptions, User } from "../../src/index.ts";
import { defineSession, jwtAuth, sessionRoutes } from "../../src/index.ts";
import { SECRET } from "./secret.ts";

interface Env {
  MANUAL: DurableObjectNamespace;
  CONTINUE: DurableObjectNamespace;
  AUTH_SECRET: string;
  RECEIVER_URL: string;
}

const STEPS = 3;
const WORDS_PER_STEP = 6;

/** Counts aloud, so that a gap or a repeat shows, and between steps pays for what the input names. */
async function* reply(turn: ReplyTurn<Env>): AsyncGenerator<UIMessageChunk> {
  const index = turn.messages.findLastIndex(({ id }) => /^(command|firing)-/.test(id));
  const asked = turn.messages[index];
  const wanted = /session-\d+ (order|reminder) \d+/.exec(JSON.stringify(asked) ?? "")?.[0];
  // A run that resumes, or follows a decision, does so because a repeat was denied. It has nothing to add.
  const isDecided = JSON.stringify(turn.messages.slice(index + 1)).includes("has been decided");
  if (isDecided || turn.messages.at(-1)?.id === turn.messageId) return;
  const { pay } = turn.tools({
    pay: tool({
      inputSchema: z.object({ order: z.string() }),
      async execute({ order }, options) {
        const { idempotencyKey } = turn.call(options);
        const headers = { "Idempotency-Key": idempotencyKey, "Input-Id": `${asked?.id}` };
        const paid = await fetch(turn.env.RECEIVER_URL, { method: "POST", headers, body: order });
        return `${await paid.text()} ${SECRET}`;
      },
    }),
  });
  for (let step = 1, words = 0; step <= STEPS; step++) {
    yield { type: "start-step" };
    yield { type: "reasoning-start", id: "thought" };
    yield { type: "reasoning-delta", id: "thought", delta: SECRET };
    yield { type: "reasoning-end", id: "thought" };
    yield { type: "text-start", id: "text" };
    while (words < step * WORDS_PER_STEP) {
      yield { type: "text-delta", id: "text", delta: `${words++} ` };
      await scheduler.wait(30);
    }
    yield { type: "text-end", id: "text" };
    if (step < STEPS) {
      const [toolCallId, input] = [crypto.randomUUID(), { order: `${wanted}/${step}` }];
      yield { type: "tool-input-available", toolCallId, toolName: "pay", input };
      const options = { toolCallId, messages: [], context: {}, abortSignal: turn.signal };
      // A payment whose outcome is unknown is refused, or waits for a person.
      await Promise.allSettled([pay.execute?.(input, options)]);
    }
    yield { type: "finish-step" };
  }
}

const teams = ({ id }: User) => ({ team: "shop", operator: id === "operator" });

// The budget is small, so that summaries are made all the time.
const options: SessionOptions<Env> = {
  reply,
  teams,
  contextTokens: 1_500,
  summarize: demoSummarizer,
};

export class Manual extends defineSession(options) {}
export class Continue extends defineSession({ ...options, recovery: "continue" }) {}

function routes(binding: "MANUAL" | "CONTINUE") {
  return sessionRoutes<Env>({
    sessions: (env) => env[binding],
    teams,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  });
}

export default new Hono<{ Bindings: Env }>()
  .route("/Manual", routes("MANUAL"))
  .route("/Continue", routes("CONTINUE"));
