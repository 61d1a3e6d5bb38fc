// The minimal Worker's `reply`, in a Node process of its own. The `interfaces` workload starts it.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { serve } from "@hono/node-server";
import { streamText } from "ai";
import { createRunner } from "../../src/runners/remote/index.ts";

const [baseURL = "", secret = ""] = process.argv.slice(2);

const runner = createRunner({
  secret,
  reply(turn) {
    const provider = createOpenAICompatible({ name: "bench", baseURL, fetch: turn.fetch });
    return streamText({
      model: turn.model(provider("bench")),
      messages: turn.prompt,
      abortSignal: turn.signal,
    });
  },
});

serve({ fetch: runner.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) => process.send?.(port));
process.on("disconnect", () => process.exit());
