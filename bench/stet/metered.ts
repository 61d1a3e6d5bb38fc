import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, streamText, tool } from "ai";
import { defineSession } from "stet";
import { metered, withReadings } from "../harness/meter.ts";
import routes, { type Env } from "./worker.ts";

const save = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "saved" });

/** The minimal Worker with a meter, a tool, and options that a workload chooses. */
export class Chat extends metered(
  defineSession<Env & { OPTIONS?: string }>((env) => ({
    ...JSON.parse(env.OPTIONS ?? "{}"),
    reply(turn) {
      const provider = createOpenAICompatible({
        name: "bench",
        baseURL: env.MODEL_URL,
        fetch: turn.fetch,
      });
      return streamText({
        model: turn.model(provider("bench")),
        messages: turn.prompt,
        tools: turn.tools({ save }),
        abortSignal: turn.signal,
      });
    },
  })),
) {}

export default withReadings(routes);
