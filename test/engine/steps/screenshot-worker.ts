import { streamText, tool } from "ai";
import { Hono } from "hono";
import * as z from "zod";
import { defineSession, jwtAuth, sessionRoutes } from "../../../src/index.ts";
import { modelOf } from "../../support/provider-models.ts";

/** An agent whose one tool fetches a screenshot, in base64, and shows it to the model. */
export class Session extends defineSession({
  contextTokens: 150_000,
  reply(turn) {
    const screenshot = tool({
      inputSchema: z.object({ page: z.string() }),
      async execute({ page }) {
        const taken = await fetch(turn.env.BROWSER_URL, { method: "POST", body: page });
        return { data: await taken.text() };
      },
      toModelOutput: ({ output: { data } }) => ({
        type: "content",
        value: [{ type: "file", mediaType: "image/png", data: { type: "data", data } }],
      }),
    });
    return streamText({
      model: turn.model(modelOf("anthropic", turn.env.MODEL_URL)),
      messages: turn.prompt,
      tools: turn.tools({ screenshot }, "pure"),
      stopWhen: () => false,
      onError() {},
    });
  },
}) {}

export default new Hono().route(
  "/api",
  sessionRoutes({
    sessions: (env) => env.SESSIONS,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  }),
);
