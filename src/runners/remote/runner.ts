import type { UIMessage } from "ai";
import { Hono } from "hono";
import { getRuntimeKey } from "hono/adapter";
import { bodyLimit } from "hono/body-limit";
import * as z from "zod";
import { StetError } from "../../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../../core/protocol/limits.ts";
import { checkOptions } from "../../core/protocol/parse.ts";
import { causeOf, logOf } from "../../system/log.ts";
import { type Dispatch, dispatchSchema } from "../dispatch.ts";
import type { Reply } from "../turn.ts";
import { webhookOf } from "../webhook.ts";
import { holdLease, type RunnerSettings } from "./lease.ts";

export interface RunnerOptions<
  Env = Record<string, string | undefined>,
  State = unknown,
  M extends UIMessage = UIMessage,
> {
  /** The key that Stet signs dispatches with. */
  secret: string;
  /** The same function that `defineSession` takes. */
  reply: Reply<Env, State, M>;
  /** Becomes `turn.env`. `process.env` by default. */
  env?: Env;
  /**
   * Makes the runner resident: it keeps a session for this long after each turn, and gets that
   * session's next turns. 0 by default; `Infinity` keeps it until `close`.
   */
  residentMs?: number;
  /** How long deltas are merged before they are sent. 100 by default. */
  commitIntervalMs?: number;
}

export interface Runner {
  /** Serves the dispatch URL. It answers at once, and the turn runs on in this process or Worker. */
  fetch(request: Request): Promise<Response>;
  /** Refuses new dispatches, lets running turns finish, and gives up resident leases. */
  close(): Promise<void>;
}

const optionsSchema = z.strictObject({
  secret: z.string().min(1),
  reply: z.function(),
  env: z.unknown().optional(),
  residentMs: z.union([z.number().min(0), z.literal(Infinity)]).optional(),
  commitIntervalMs: z.int().min(0).optional(),
});

/** Answers a session's turns from a process outside the Worker. */
export function createRunner<
  Env = Record<string, string | undefined>,
  State = unknown,
  M extends UIMessage = UIMessage,
>(options: RunnerOptions<Env, State, M>): Runner {
  checkOptions("createRunner", optionsSchema, options);
  const webhook = webhookOf(options.secret);
  const env = options.env ?? (globalThis as { process?: { env: unknown } }).process?.env;
  // A Worker may make neither an id nor an `AbortController` outside a request.
  let runnerId: string | undefined;
  let isClosing = false;

  // By token. Dispatches repeat until the claim, and one that comes after the end is fenced.
  const leases = new Map<string, { ended: Promise<void>; closing: AbortController }>();
  function accept(dispatch: Dispatch): Promise<void> | undefined {
    const { token, sessionId } = dispatch;
    if (leases.has(token)) return undefined;
    const closing = new AbortController();
    runnerId ??= crypto.randomUUID();
    const settings: RunnerSettings = {
      runnerId,
      reply: options.reply as unknown as Reply,
      env,
      residentMs: options.residentMs ?? 0,
      commitIntervalMs: options.commitIntervalMs ?? 100,
      closing: closing.signal,
    };
    const ended = holdLease(dispatch, settings)
      .catch((fault) => logOf(env)({ event: "lease-lost", sessionId, cause: causeOf(fault) }))
      .finally(() => leases.delete(token));
    leases.set(token, { ended, closing });
    return ended;
  }

  const app = new Hono().post(
    "*",
    bodyLimit({ maxSize: FIXED_LIMITS.envelopeBytes }),
    async (c) => {
      const body = await c.req.text();
      let dispatch: Dispatch;
      try {
        dispatch = dispatchSchema.parse(webhook.verify(body, c.req.header()));
      } catch {
        return c.json({ error: new StetError("unauthenticated", "Not a signed dispatch.") }, 401);
      }
      if (isClosing) {
        return c.json({ error: new StetError("unavailable", "This runner is closing.") }, 503);
      }
      const ended = accept(dispatch);
      if (!ended || getRuntimeKey() !== "workerd") return c.body(null, 202);
      // workerd ends a request's work once its response is over, so the body stays open for the run.
      return c.body(new ReadableStream({ start: (body) => ended.then(() => body.close()) }), 202);
    },
  );

  return {
    fetch: async (request) => app.fetch(request),
    async close() {
      isClosing = true;
      for (const { closing } of leases.values()) closing.abort();
      await Promise.all([...leases.values()].map(({ ended }) => ended));
    },
  };
}
