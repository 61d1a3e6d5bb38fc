import { createAnthropic } from "@ai-sdk/anthropic";
import { isStepCount, streamText, tool } from "ai";
import type { SessionOptions } from "stet";
import * as z from "zod";
import { scriptedModel } from "./scripted-model.ts";

export interface AgentEnv {
  ANTHROPIC_API_KEY?: string;
}

/** Any AI SDK provider works here. */
function claude({ ANTHROPIC_API_KEY: apiKey }: AgentEnv, fetch?: typeof globalThis.fetch) {
  return apiKey ? createAnthropic({ apiKey, fetch })("claude-sonnet-5-5") : undefined;
}

/** The Worker and the test both run these options. */
export function agent(env: AgentEnv): SessionOptions<AgentEnv> {
  return {
    // Summarises the history that no longer fits in the prompt.
    summarize: claude(env),
    reply(turn) {
      const sendEmail = tool({
        description: "Send an email",
        inputSchema: z.object({ to: z.email(), subject: z.string(), body: z.string() }),
        execute({ to }, options) {
          // Call your mail service here. Give it this key, so that a retry sends no second email.
          const { idempotencyKey } = turn.call(options);
          return {
            id: idempotencyKey,
            to,
            note: "No mail service is set up, so nothing was sent.",
          };
        },
      });

      return streamText({
        model: turn.model(claude(env, turn.fetch) ?? scriptedModel()),
        instructions: "You are a helpful assistant. Answer in Markdown.",
        messages: turn.prompt,
        tools: turn.tools({ sendEmail }),
        toolApproval: { sendEmail: "user-approval" },
        stopWhen: isStepCount(10),
        abortSignal: turn.signal,
      });
    },
  };
}
