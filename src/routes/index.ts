import { Hono } from "hono";
import { cors } from "hono/cors";
import * as z from "zod";
import {
  callbackSchema,
  checkOptions,
  limitsSchema,
  withDefaultLimits,
} from "../actors/options.ts";
import { mountAgui } from "./agui.ts";
import { mountChat } from "./chat.ts";
import { mountCommands } from "./commands.ts";
import { Api, errorResponse, type RouteOptions } from "./context.ts";
import { mountEvents } from "./events.ts";
import { TURN_HEADER } from "./follow.ts";
import { mountOpenApi } from "./openapi.ts";
import { mountRunner } from "./runner.ts";
import { mountDirectory, mountSessionSocket } from "./sockets.ts";
import { mountTransfer } from "./transfer.ts";

const optionsSchema = z.strictObject({
  sessions: callbackSchema,
  authenticate: callbackSchema,
  directory: callbackSchema.optional(),
  allowedOrigins: z.union([z.array(z.string()), callbackSchema]).optional(),
  limits: limitsSchema.optional(),
});

/** Stet's HTTP and WebSocket routes, as a Hono app to mount anywhere. */
export function sessionRoutes<Env extends object>(
  options: RouteOptions<Env>,
): Hono<{ Bindings: Env }> {
  checkOptions("sessionRoutes", optionsSchema, options);
  const api = new Api(options as unknown as RouteOptions, withDefaultLimits(options.limits));
  const app = new Hono();
  const allowOrigins = cors({
    origin: (origin, c) => (api.origins(c).includes(origin) ? origin : null),
    allowMethods: ["GET", "PUT", "POST", "PATCH", "DELETE"],
    exposeHeaders: ["Retry-After", TURN_HEADER],
    credentials: true,
    maxAge: 600,
  });
  // Named one by one, so that the routes which an application mounts beside these are left alone.
  for (const path of [
    "/sessions/*",
    "/directory/*",
    "/chat/*",
    "/agui",
    "/health",
    "/openapi.json",
  ]) {
    app.use(path, (c, next) => (c.req.header("Upgrade") ? next() : allowOrigins(c, next)));
  }
  app.onError(errorResponse);
  app.get("/health", (c) => c.json({ ok: true }));
  mountCommands(app, api);
  mountSessionSocket(app, api);
  mountDirectory(app, api);
  mountEvents(app, api);
  mountChat(app, api);
  mountAgui(app, api);
  mountRunner(app, api);
  mountTransfer(app, api);
  mountOpenApi(app);
  return app as unknown as Hono<{ Bindings: Env }>;
}
