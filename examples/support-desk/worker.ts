import { createAnthropic } from "@ai-sdk/anthropic";
import { Hono } from "hono";
import { type Directory, defineSession, jwtAuth, sessionRoutes } from "stet";
import { desk, type Services, teams } from "./desk.ts";

export { Directory } from "stet";

interface Env {
  DESK: DurableObjectNamespace<Desk>;
  DIRECTORY: DurableObjectNamespace<Directory>;
  AUTH_SECRET: string;
  ANTHROPIC_API_KEY: string;
  /** Your service. It answers `GET /orders/:id` and `POST /orders/:id/refund`. */
  SHOP_URL: string;
}

function servicesOf(env: Env): Services {
  const orderUrl = (id: string): string => `${env.SHOP_URL}/orders/${encodeURIComponent(id)}`;
  return {
    model: createAnthropic({ apiKey: env.ANTHROPIC_API_KEY })("claude-sonnet-5-5"),
    async findOrder(orderId) {
      const response = await fetch(orderUrl(orderId));
      if (response.status === 404) return undefined;
      if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
      return response.json();
    },
    async refund(orderId, idempotencyKey) {
      const headers = { "Idempotency-Key": idempotencyKey };
      const response = await fetch(`${orderUrl(orderId)}/refund`, { method: "POST", headers });
      if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
    },
  };
}

export class Desk extends defineSession<Env>((env) => ({
  ...desk(servicesOf(env)),
  directory: () => env.DIRECTORY,
})) {}

export default new Hono<{ Bindings: Env }>().route(
  "/api",
  sessionRoutes<Env>({
    sessions: (env) => env.DESK,
    directory: (env) => env.DIRECTORY,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
    teams,
  }),
);
