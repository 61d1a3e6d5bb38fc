import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { AIChatAgent } from "@cloudflare/ai-chat";
import { convertToModelMessages, jsonSchema, streamText, tool } from "ai";
import { WORK_RESULT } from "../harness/script.ts";
import type { Env } from "./worker.ts";

export { default } from "./worker.ts";

const work = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => WORK_RESULT });

/** The minimal Worker with one tool. It goes on for as long as the model calls it. */
export class Chat extends AIChatAgent<Env> {
  override async onChatMessage(): Promise<Response> {
    const provider = createOpenAICompatible({ name: "bench", baseURL: this.env.MODEL_URL });
    return streamText({
      model: provider("bench"),
      messages: await convertToModelMessages(this.messages),
      tools: { work },
      stopWhen: () => false,
    }).toUIMessageStreamResponse();
  }
}
