import { createAnthropic } from "@ai-sdk/anthropic";
import { Hono } from "hono";
import { defineSession, jwtAuth, sessionRoutes } from "stet";
import { researchTeam, type Services } from "./research.ts";

interface Env {
  RESEARCH: DurableObjectNamespace<Research>;
  AUTH_SECRET: string;
  ANTHROPIC_API_KEY: string;
  /** This Worker's own origin. */
  PUBLIC_URL: string;
  /** Your service. It answers `GET /papers?q=`, `POST /purchases` and `POST /exports`. */
  LIBRARY_URL: string;
}

function servicesOf(env: Env): Services {
  async function request(path: string, init?: RequestInit): Promise<Response> {
    const response = await fetch(env.LIBRARY_URL + path, init);
    if (!response.ok) throw new Error(`The library answered ${response.status}.`);
    return response;
  }
  function post(path: string, body: object, idempotencyKey: string): Promise<Response> {
    const headers = { "Content-Type": "application/json", "Idempotency-Key": idempotencyKey };
    return request(path, { method: "POST", headers, body: JSON.stringify(body) });
  }
  return {
    model: createAnthropic({ apiKey: env.ANTHROPIC_API_KEY })("claude-sonnet-5-5"),
    apiUrl: `${env.PUBLIC_URL}/api`,
    search: async (q) => (await request(`/papers?${new URLSearchParams({ q })}`)).json(),
    buy: async (paperId, key) => (await post("/purchases", { paperId }, key)).text(),
    async startExport({ idempotencyKey, ...job }) {
      await post("/exports", job, idempotencyKey);
    },
  };
}

/** The lead and its researchers are all sessions of this one class. */
export class Research extends defineSession<Env>((env) => researchTeam(servicesOf(env))) {}

export default new Hono<{ Bindings: Env }>().route(
  "/api",
  sessionRoutes<Env>({
    sessions: (env) => env.RESEARCH,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  }),
);
