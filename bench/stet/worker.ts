import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText } from "ai";
import { defineSession, sessionRoutes } from "stet";

export interface Env {
  Chat: DurableObjectNamespace;
  MODEL_URL: string;
}

export class Chat extends defineSession<Env>({
  reply(turn) {
    const provider = createOpenAICompatible({
      name: "bench",
      baseURL: turn.env.MODEL_URL,
      fetch: turn.fetch,
    });
    return streamText({
      model: turn.model(provider("bench")),
      messages: turn.prompt,
      abortSignal: turn.signal,
    });
  },
}) {}

// The peer's Worker checks no token, so neither does this one.
export default sessionRoutes<Env>({
  sessions: (env) => env.Chat,
  authenticate: () => ({ id: "bench" }),
});
