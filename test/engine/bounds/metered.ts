import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText } from "ai";
import { Hono } from "hono";
import { metered, withReadings } from "../../../bench/harness/meter.ts";
import * as stet from "../../../src/index.ts";

const CHUNK = {
  choices: [{ index: 0, delta: { content: "Hello." }, finish_reason: "stop" }],
  usage: { prompt_tokens: 20, completion_tokens: 2 },
};

/** It answers in one piece, so the rows of a turn do not depend on the machine's speed. */
const provider = createOpenAICompatible({
  name: "canned",
  baseURL: "http://model.invalid",
  fetch: async () => new Response(`data: ${JSON.stringify(CHUNK)}\n\ndata: [DONE]\n\n`),
});

export class Session extends metered(
  stet.defineSession((env) => ({
    directory: env.LISTED ? () => env.DIRECTORY : undefined,
    ...(env.SUMMARIZED && { contextTokens: 3_000, summarize: provider("canned") }),
    reply: (turn) =>
      streamText({
        model: turn.model(provider("canned")),
        instructions: "Be brief.",
        messages: turn.prompt,
      }),
  })),
) {
  alarmAt() {
    return this.ctx.storage.getAlarm();
  }
}

export class Directory extends metered(stet.Directory) {}

export default withReadings(
  new Hono()
    .get("/api/alarm/:id", async (c) =>
      c.json(await c.env.SESSIONS.getByName(c.req.param("id")).alarmAt()),
    )
    .route(
      "/api",
      stet.sessionRoutes({
        sessions: (env) => env.SESSIONS,
        directory: (env) => env.DIRECTORY,
        authenticate: (c) => stet.jwtAuth({ secret: c.env.AUTH_SECRET })(c),
      }),
    ),
);
