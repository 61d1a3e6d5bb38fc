import { Hono } from "hono";
import { defineSession, jwtAuth, sessionRoutes } from "../../src/index.ts";

export class Session extends defineSession({
  async *reply() {
    yield "Hi";
  },
}) {}

const api = sessionRoutes({
  sessions: (env) => env.SESSIONS,
  authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
});

// Middleware is registered for every method.
const routes = api.routes.filter(({ method }) => method !== "ALL");

export default new Hono()
  .route("/api", api)
  .get("/routes", (c) => c.json(routes.map(({ method, path }) => `${method} ${path}`)));
