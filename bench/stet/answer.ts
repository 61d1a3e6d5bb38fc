import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText, type ToolSet } from "ai";
import type { ReplyTurn } from "stet";
import type { Env } from "./worker.ts";

/** The minimal Worker's reply, with tools. By default it goes on for as long as the model calls one. */
export function answer(turn: ReplyTurn<Env>, tools: ToolSet = {}, { isOneStep = false } = {}) {
  const provider = createOpenAICompatible({
    name: "bench",
    baseURL: turn.env.MODEL_URL,
    fetch: turn.fetch,
  });
  return streamText({
    model: turn.model(provider("bench")),
    messages: turn.prompt,
    tools: turn.tools(tools),
    stopWhen: () => isOneStep,
    abortSignal: turn.signal,
  });
}
