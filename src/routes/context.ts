import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type { Directory } from "../actors/directory.ts";
import { errorBodyOf } from "../actors/faults.ts";
import { Line, requireUser } from "../actors/handle.ts";
import type { SessionNamespace } from "../actors/session.ts";
import type { Caller } from "../core/access.ts";
import { type ErrorCode, HTTP_STATUS, refuse, StetError } from "../core/errors.ts";
import { SHARE_TOKEN_PREFIX } from "../core/events.ts";
import { parseJson, requireDepth } from "../core/json.ts";
import { commandBytes, FIXED_LIMITS, type Limits } from "../core/limits.ts";
import { requireObject } from "../core/parse.ts";
import type { User } from "../core/types.ts";
import { logOf } from "../runners/log.ts";
import { bearerToken, wasVerifiedByBearer } from "./auth.ts";

export interface RouteOptions<Env extends object = object> {
  /** The binding of the class that `defineSession` made. */
  sessions: (env: Env) => SessionNamespace;
  /** Returns the caller, or null to refuse. It may throw a `StetError` to say why. */
  authenticate: (c: Context<{ Bindings: Env }>) => User | null | Promise<User | null>;
  /** The binding of `Directory`. Without it there is no list of sessions. */
  directory?: (env: Env) => DurableObjectNamespace<Directory>;
  /** Origins, besides the Worker's own, whose pages may call these routes. */
  allowedOrigins?: string[] | ((env: Env) => string[]);
  /** Give the same as to `defineSession`, so that a large request never reaches the session. */
  limits?: Partial<Limits>;
}

/** What every route needs: who is calling, the way to their session, and the request's body. */
export class Api {
  readonly options: RouteOptions;
  readonly limits: Limits;

  constructor(options: RouteOptions, limits: Limits) {
    this.options = options;
    this.limits = limits;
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
    // A2. A browser sends cookies for any site's page, a proxy adds its header likewise, and CORS
    // does not hold back a socket. Any page can offer a socket a made-up token, so a token excuses
    // a socket only if it is known to be what named the user.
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

  line(c: Context, caller: Caller, sessionId = c.req.param("id") ?? ""): Line {
    return new Line(this.options.sessions(c.env), sessionId, caller);
  }

  /** The body as text, refused without being kept if it is too large. */
  async text(c: Context, maxSize: number): Promise<string> {
    const onError = async (): Promise<never> => {
      // A client that is cut off while it still sends sees a broken pipe, and not the refusal.
      const signal = AbortSignal.timeout(FIXED_LIMITS.discardMs);
      await c.req.raw.body?.pipeTo(new WritableStream(), { signal }).catch(() => {});
      return refuse("too_large", `The body is over the limit of ${maxSize} bytes.`);
    };
    await bodyLimit({ maxSize, onError })(c, async () => {});
    const bytes = await c.req.arrayBuffer();
    try {
      return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes);
    } catch {
      return refuse("invalid", "The body is not UTF-8 text. Save it as UTF-8.");
    }
  }

  /** An empty body is `{}`. */
  async body(
    c: Context,
    maxBytes = commandBytes(this.limits),
    maxDepth = this.limits.jsonDepth,
  ): Promise<Record<string, unknown>> {
    const body = parseJson((await this.text(c, maxBytes)).trim() || "{}");
    requireDepth(body, maxDepth);
    return requireObject(body);
  }
}

export function jsonText(c: Context, text: string): Response {
  return c.body(text, 200, { "Content-Type": "application/json", "Cache-Control": "no-store" });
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
