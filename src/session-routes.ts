import type { Hono } from "hono";
import { cors } from "hono/cors";
import * as z from "zod";
import { addAguiRoute } from "./adapters/ag-ui/routes.ts";
import { addChatRoutes } from "./adapters/ai-sdk/routes.ts";
import { TURN_HEADER } from "./adapters/conversation/follow.ts";
import { addImportRoute } from "./adapters/import/routes.ts";
import { checkOptions } from "./core/protocol/parse.ts";
import { callbackSchema, limitsSchema, withDefaultLimits } from "./engine/options.ts";
import { Api, errorResponse, type RouteDescription, type RouteOptions } from "./routes/api.ts";
import { addCommandRoutes } from "./routes/commands.ts";
import { addDirectoryRoutes } from "./routes/directory.ts";
import { addEventsRoute } from "./routes/events.ts";
import { addExportRoute } from "./routes/export.ts";
import { addFileRoutes } from "./routes/files.ts";
import { addOpenApiRoute } from "./routes/openapi.ts";
import { addRunnerRoutes } from "./routes/runner.ts";
import { addSocketRoutes } from "./routes/sockets.ts";
import { addWorkspaceRoutes } from "./routes/workspace.ts";

const optionsSchema = z.strictObject({
  sessions: callbackSchema,
  authenticate: callbackSchema,
  directory: callbackSchema.optional(),
  teams: callbackSchema.optional(),
  allowedOrigins: z.union([z.array(z.string()), callbackSchema]).optional(),
  limits: limitsSchema.optional(),
});

const HEALTH: RouteDescription = {
  route: "GET /health",
  name: "health",
  summary: "Check that the Worker is up",
  gives: z.object({ ok: z.literal(true) }),
  bearer: "none",
};

/** Stet's own routes and the adapters', as a Hono app to mount anywhere. */
export function sessionRoutes<Env extends object>(
  options: RouteOptions<Env>,
): Hono<{ Bindings: Env }> {
  checkOptions("sessionRoutes", optionsSchema, options);
  const api = new Api(options as unknown as RouteOptions, withDefaultLimits(options.limits));
  const { app } = api;
  const allowOrigins = cors({
    origin: (origin, c) => (api.origins(c).includes(origin) ? origin : null),
    allowMethods: ["GET", "PUT", "POST", "PATCH", "DELETE"],
    exposeHeaders: ["Retry-After", "ETag", TURN_HEADER],
    credentials: true,
    maxAge: 600,
  });
  // Named one by one, so that the routes which an application mounts beside these are left alone.
  for (const path of [
    "/sessions/*",
    "/directory/*",
    "/team/sessions",
    "/team/ticket",
    "/chat/*",
    "/agui",
    "/health",
    "/openapi.json",
  ]) {
    app.use(path, (c, next) => (c.req.header("Upgrade") ? next() : allowOrigins(c, next)));
  }
  app.onError(errorResponse);
  api.add(HEALTH, (c) => c.json({ ok: true }));
  addCommandRoutes(api);
  addSocketRoutes(api);
  addDirectoryRoutes(api);
  addEventsRoute(api);
  addRunnerRoutes(api);
  addExportRoute(api);
  addFileRoutes(api);
  addWorkspaceRoutes(api);
  addOpenApiRoute(api);
  addImportRoute(api);
  addChatRoutes(api);
  addAguiRoute(api);
  return app as unknown as Hono<{ Bindings: Env }>;
}
