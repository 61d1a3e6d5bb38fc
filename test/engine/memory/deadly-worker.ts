import { Hono } from "hono";
import { defineSession, sessionRoutes } from "../../../src/index.ts";

/** Its reply never lets go of the isolate, as one that exhausts the heap does not. */
export class Session extends defineSession({
  recovery: "continue",
  watchIntervalMs: 100,
  limits: { retries: 1 },
  reply({ attempt }) {
    console.log(`Attempt ${attempt} has begun.`);
    for (;;);
  },
}) {}

export default new Hono().route(
  "/api",
  sessionRoutes({ sessions: (env) => env.SESSIONS, authenticate: () => ({ id: "ann" }) }),
);
