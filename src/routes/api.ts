import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type * as z from "zod";
import type { Directory } from "../actors/directory.ts";
import { requireUser, SessionCaller } from "../actors/handle.ts";
import { type ErrorCode, HTTP_STATUS, refuse, StetError } from "../core/protocol/errors.ts";
import { SHARE_TOKEN_PREFIX } from "../core/protocol/events.ts";
import { parseJson, requireDepth } from "../core/protocol/json.ts";
import { commandBytes, type Limits } from "../core/protocol/limits.ts";
import { requireObject } from "../core/protocol/parse.ts";
import type { TeamPlace, User } from "../core/protocol/types.ts";
import type { Caller } from "../core/session/access.ts";
import { errorBodyOf } from "../engine/faults.ts";
import type { Namespace } from "../engine/options.ts";
import { logOf } from "../system/log.ts";
import { bearerToken, wasVerifiedByBearer } from "./auth.ts";
import { RequestBody } from "./body.ts";

export interface RouteOptions<Env extends object = object> {
  /** The binding of the class that `defineSession` made. */
  sessions: (env: Env) => Namespace;
  /** Returns the caller, or null to refuse. It may throw a `StetError` to say why. */
  authenticate: (c: Context<{ Bindings: Env }>) => User | null | Promise<User | null>;
  /** The binding of `Directory`. Without it there is no list of sessions. */
  directory?: (env: Env) => DurableObjectNamespace<Directory>;
  /** Give the same as to `defineSession`. Without it there is no team's list. */
  teams?: (user: User, env: Env) => TeamPlace;
  /** Origins, besides the Worker's own, whose pages may call these routes. */
  allowedOrigins?: string[] | ((env: Env) => string[]);
  /** Give the same as to `defineSession`, so that a large request never reaches the session. */
  limits?: Partial<Limits>;
}

/** What OpenAPI says of a route. */
export interface RouteDescription {
  /** The method and the path, as in `GET /sessions/:id`. */
  route: string;
  name: string;
  summary: string;
  /** The body of a request or, for a GET, its query. Either may include the path's parameters. */
  takes?: z.ZodType;
  /** The body is a file of any type, and `takes` is the query. */
  takesBytes?: true;
  /** The answer: JSON of that shape, or what the words describe. */
  gives: z.ZodType | { json: string } | { bytes: string } | { events: string } | { socket: string };
  /** The name of an optional request header. */
  header?: string;
  /** When it answers 204. */
  noContent?: string;
  /** Whose bearer token it takes. A user's by default. */
  bearer?: "runner" | "none";
}

export const KEY_HEADER = "Idempotency-Key";

/** What every route needs: who is calling, the way to their session, and the request's body. */
export class Api {
  readonly app = new Hono();
  readonly descriptions: RouteDescription[] = [];
  readonly options: RouteOptions;
  readonly limits: Limits;
  readonly #bodies = new WeakMap<Context, RequestBody>();

  constructor(options: RouteOptions, limits: Limits) {
    this.options = options;
    this.limits = limits;
  }

  /** The only way to add a route, so that OpenAPI lists each. */
  add(description: RouteDescription, handler: (c: Context) => Response | Promise<Response>): void {
    const [method = "", path = ""] = description.route.split(" ");
    this.descriptions.push(description);
    this.app.on(method, path, async (c) => {
      try {
        return await handler(c);
      } finally {
        await this.#bodies.get(c)?.close();
      }
    });
  }

  origins(c: Context): string[] {
    const { allowedOrigins = [] } = this.options;
    return typeof allowedOrigins === "function" ? allowedOrigins(c.env) : allowedOrigins;
  }

  async caller(c: Context): Promise<Caller> {
    const token = bearerToken(c.req.raw);
    if (token?.startsWith(SHARE_TOKEN_PREFIX)) return { shareToken: token };
    const user =
      (await this.options.authenticate(c)) ??
      refuse("unauthenticated", "Send a valid bearer token.");
    requireUser(user);
    // A browser sends cookies for any site's page, a proxy adds its header likewise, and CORS does not hold
    // back a socket. Any page can offer a socket a made-up token, so a token excuses a socket only if it is
    // known to be what named the user (A2).
    const origin = c.req.header("Origin");
    const isOwnProof = wasVerifiedByBearer(c.req.raw) && !c.req.header("Cookie");
    const ambient = token === null || (c.req.header("Upgrade") && !isOwnProof);
    if (
      ambient &&
      origin &&
      origin !== new URL(c.req.url).origin &&
      !this.origins(c).includes(origin)
    ) {
      refuse("forbidden", "Pages from that origin may not use this API.");
    }
    return { user };
  }

  async user(c: Context): Promise<User> {
    return (
      (await this.caller(c)).user ?? refuse("forbidden", "A share only lets you read its session.")
    );
  }

  session(c: Context, caller: Caller, sessionId = c.req.param("id") ?? ""): SessionCaller {
    return new SessionCaller(
      this.options.sessions(c.env),
      sessionId,
      caller,
      c.req.header("traceparent"),
    );
  }

  /** It can be read once, and only until the route has answered. */
  async bodyOf(c: Context): Promise<RequestBody> {
    // A middleware of the application's may have read it, and Hono then keeps a copy.
    const stream = c.req.raw.bodyUsed
      ? new Blob([await c.req.arrayBuffer()]).stream()
      : c.req.raw.body;
    const body = new RequestBody(c.req.raw.headers, stream);
    this.#bodies.set(c, body);
    return body;
  }

  /** An empty body is `{}`. */
  async body(
    c: Context,
    maxBytes = commandBytes(this.limits),
    maxDepth = this.limits.jsonDepth,
  ): Promise<Record<string, unknown>> {
    const body = parseJson((await (await this.bodyOf(c)).text(maxBytes)).trim() || "{}");
    requireDepth(body, maxDepth);
    return requireObject(body);
  }
}

export function jsonText(c: Context, text: string | ReadableStream): Response {
  return c.body(text, 200, { "Content-Type": "application/json", "Cache-Control": "no-store" });
}

/** A parameter with no value is one that was not given. */
export function givenQuery(c: Context): object {
  return Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ""));
}

/** Hono's own auth middleware, called from `authenticate`, refuses by throwing these. */
function fromMiddleware(thrown: unknown): StetError | undefined {
  if (!(thrown instanceof HTTPException)) return undefined;
  if (thrown.status === 401)
    return new StetError("unauthenticated", thrown.message || "Sign in first.");
  return thrown.status === 403
    ? new StetError("forbidden", thrown.message || "Not allowed.")
    : undefined;
}

export function errorResponse(thrown: unknown, c: Context): Response {
  const error = errorBodyOf(fromMiddleware(thrown) ?? thrown, logOf(c.env));
  if (error.code === "rate_limited")
    c.header("Retry-After", `${Math.ceil(error.retryAfterSeconds ?? 1)}`);
  if (error.code === "unauthenticated") c.header("WWW-Authenticate", "Bearer");
  return c.json({ error }, HTTP_STATUS[error.code as ErrorCode]);
}
