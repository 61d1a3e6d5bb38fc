import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Hono } from "hono";
import { defineSession, jwtAuth, sessionRoutes } from "../../../src/index.ts";

export class Session extends defineSession((env) => ({
  runners: {
    dispatchUrl: env.RUNNER_DISPATCH_URL,
    secret: env.RUNNER_SECRET,
    apiUrl: `${env.PUBLIC_URL}/api`,
    leaseMs: Number(env.LEASE_MS),
    claimMs: Number(env.CLAIM_MS ?? 60_000),
  },
  recovery: env.RECOVERY,
  snapshotEvery: Number(env.SNAPSHOT_EVERY ?? 1),
  watchIntervalMs: 500,
  ...(env.SUMMARY_URL && {
    contextTokens: 3_000,
    summarize: createOpenAICompatible({ name: "loopback", baseURL: env.SUMMARY_URL })("summariser"),
  }),
})) {}

export default new Hono().route(
  "/api",
  sessionRoutes({
    sessions: (env) => env.SESSIONS,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  }),
);
