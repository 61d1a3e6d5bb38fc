import { tool, type UIMessageChunk } from "ai";
import { Hono } from "hono";
import * as z from "zod";
import { defineSession, jwtAuth, type ReplyTurn, sessionRoutes } from "../../src/index.ts";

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
  // A run that resumes does so because a repeat was denied, and has nothing to add.
  if (turn.messages.at(-1)?.id === turn.messageId) return;
  const asked = turn.messages.findLast(({ id }) => id.startsWith("command-"));
  const wanted = asked?.parts.find((part) => part.type === "text")?.text;
  const { pay } = turn.tools({
    pay: tool({
      inputSchema: z.object({ order: z.string() }),
      async execute({ order }, options) {
        const { idempotencyKey } = turn.call(options);
        const headers = { "Idempotency-Key": idempotencyKey, "Input-Id": `${asked?.id}` };
        return (
          await fetch(turn.env.RECEIVER_URL, { method: "POST", headers, body: order })
        ).text();
      },
    }),
  });
  for (let step = 1, words = 0; step <= STEPS; step++) {
    yield { type: "start-step" };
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

export class Manual extends defineSession<Env>({ reply }) {}
export class Continue extends defineSession<Env>({ reply, recovery: "continue" }) {}

function routes(binding: "MANUAL" | "CONTINUE") {
  return sessionRoutes<Env>({
    sessions: (env) => env[binding],
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  });
}

export default new Hono<{ Bindings: Env }>()
  .route("/Manual", routes("MANUAL"))
  .route("/Continue", routes("CONTINUE"));
