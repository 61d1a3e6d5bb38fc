import { createAnthropic } from "@ai-sdk/anthropic";
import { streamText, tool } from "ai";
import { Hono } from "hono";
import * as z from "zod";
import type { ReplyTurn } from "../../src/index.ts";
import { defineSession, jwtAuth, sessionRoutes } from "../../src/index.ts";

interface Env {
  SESSIONS: DurableObjectNamespace;
  AUTH_SECRET: string;
  MODEL_URL: string;
  RECEIVER_URL: string;
}

const modelOf = ({ MODEL_URL }: Env, id: string) =>
  createAnthropic({ baseURL: MODEL_URL, apiKey: "loopback-key" })(id);

/** An ordinary agent. The loopback model decides what it does. */
function reply(turn: ReplyTurn<Env>) {
  const tools = {
    act: tool({
      inputSchema: z.object({ order: z.string() }),
      async execute({ order }, options) {
        const headers = { "Idempotency-Key": turn.call(options).idempotencyKey };
        const done = await fetch(turn.env.RECEIVER_URL, { method: "POST", headers, body: order });
        return done.text();
      },
    }),
    delegate: tool({
      inputSchema: z.object({ task: z.string() }),
      execute: ({ task }, options) => turn.call(options).delegate("worker", { text: task }),
    }),
  };
  return streamText({
    model: turn.model(modelOf(turn.env, "claude-sonnet-4-5")),
    messages: turn.prompt,
    // As an effect, a delegation that a kill cut short would need a person's approval to be made again.
    tools: turn.tools(tools, { delegate: "pure" }),
    stopWhen: () => false,
    onError() {},
  });
}

export class Session extends defineSession<Env>((env) => ({
  reply,
  agents: { worker: { reply, contextTokens: 200_000 } },
  recovery: "continue",
  contextTokens: 14_000,
  summarize: modelOf(env, "claude-haiku-4-5"),
  // The defaults give up on a turn that crashes this often, or on a tree that makes this many steps.
  limits: { attempts: 100, retries: 100, steps: 20_000 },
})) {}

export default new Hono<{ Bindings: Env }>().route(
  "/api",
  sessionRoutes<Env>({
    sessions: (env) => env.SESSIONS,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  }),
);
