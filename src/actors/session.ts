import { DurableObject } from "cloudflare:workers";
import type { Caller } from "../core/access.ts";
import { type Answer, refuse } from "../core/errors.ts";
import { parseJson } from "../core/json.ts";
import type { Limits } from "../core/limits.ts";
import { logOf } from "../runners/log.ts";
import { dismiss } from "./audience.ts";
import type { Platform } from "./commit-path.ts";
import { startExport } from "./export.ts";
import { join, leave, receive, requireCommandSize } from "./frames.ts";
import { Host } from "./host.ts";
import { checkSessionOptions, type SessionOptions } from "./options.ts";
import { attempt, type Parcel, textOf, toAnswer, unpack } from "./rpc.ts";
import { durableSql } from "./sql.ts";
import { adopt, type Intake, type Neighbours } from "./transfer.ts";
import { answerPings, answerUpgrade, openSockets } from "./upgrade.ts";

/** How long the alarm waits to try again when the session cannot even be loaded. */
const WAKE_RETRY_MS = 5_000;

/** A session's RPC, which is private to Stet: use `sessionHandle`. */
interface SessionRpc {
  stetCommand(sessionId: string, caller: Caller, command: string): Promise<Answer<Parcel>>;
  stetQuery(caller: Caller, query: string): Promise<Answer<Parcel>>;
  stetTicket(caller: Caller): Promise<Answer<Parcel>>;
  stetReport(token: string, report: Parcel): Promise<Answer<Parcel>>;
  stetAdopt(
    intake: Omit<Intake, "nextPage">,
    nextPage: (limits: Limits) => Promise<Answer<Parcel>>,
  ): Promise<Answer<Parcel>>;
  /** Answers with a function that gives the export piece by piece, and then null. */
  stetExport(caller: Caller): Promise<Answer<() => Promise<Answer<Uint8Array | null>>>>;
}

declare const stateType: unique symbol;

/** An instance of the class that `defineSession` makes. */
export interface SessionObject<Env = unknown, State = unknown> extends DurableObject<Env> {
  readonly [stateType]?: State;
}

export type SessionStub = SessionRpc & Pick<Fetcher, "fetch">;

/** The binding of a session class. */
export interface SessionNamespace {
  getByName(name: string): unknown;
}

export function stubOf(sessions: SessionNamespace, sessionId: string): SessionStub {
  return sessions.getByName(sessionId) as SessionStub;
}

/**
 * Makes the Durable Object class of a kind of session. Pass a function if the options depend on
 * the environment.
 */
export function defineSession<Env = unknown, State = unknown>(
  definition: SessionOptions<Env, State> | ((env: Env) => SessionOptions<Env, State>),
): new (
  ctx: DurableObjectState,
  env: Env,
) => SessionObject<Env, State> {
  if (typeof definition !== "function") checkSessionOptions(definition);

  return class extends DurableObject<Env> implements SessionRpc {
    readonly #log = logOf(this.env);
    #awake: Host<Env, State> | undefined;

    // The constructor leaves storage alone: setting the alarm there cancels the one that woke it.
    get #host(): Host<Env, State> {
      this.#awake ??= wake(this.ctx, this.env, definition);
      return this.#awake;
    }

    stetCommand(sessionId: string, caller: Caller, command: string): Promise<Answer<Parcel>> {
      return toAnswer(() => {
        requireCommandSize(command, this.#host.path.session.settings.limits);
        return this.#host.command(sessionId, caller, parseJson(command));
      }, this.#log);
    }

    stetQuery(caller: Caller, query: string): Promise<Answer<Parcel>> {
      return toAnswer(() => this.#host.query(caller, parseJson(query)), this.#log);
    }

    stetTicket(caller: Caller): Promise<Answer<Parcel>> {
      return toAnswer(() => this.#host.ticket(caller), this.#log);
    }

    stetReport(token: string, report: Parcel): Promise<Answer<Parcel>> {
      return toAnswer(
        async () => this.#host.report(token, parseJson(await unpack(report))),
        this.#log,
      );
    }

    stetAdopt(...[intake, next]: Parameters<SessionRpc["stetAdopt"]>): Promise<Answer<Parcel>> {
      const nextPage = async (limits: Limits) => JSON.parse(await textOf(await next(limits)));
      return toAnswer(() => adopt(this.#host, { ...intake, nextPage }), this.#log);
    }

    stetExport(caller: Caller): ReturnType<SessionRpc["stetExport"]> {
      return attempt(() => {
        const nextPiece = startExport(this.#host, caller);
        return () => attempt(nextPiece, this.#log);
      }, this.#log);
    }

    override fetch(request: Request): Response {
      const needs = { log: this.#log, tickets: () => this.#host.tickets };
      return answerUpgrade(this.ctx, request, needs, (caller, cursor, accept) => {
        answerPings(this.ctx);
        join(this.#host, caller, cursor, accept);
      });
    }

    override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): Promise<void> {
      return receive(this.#host, socket, data);
    }

    override webSocketClose(socket: WebSocket): void {
      dismiss(socket, 1000);
      leave(this.#host, socket);
    }

    override webSocketError(socket: WebSocket): void {
      this.webSocketClose(socket);
    }

    override async alarm(): Promise<void> {
      const woke = await attempt(() => this.#host.alarm(), this.#log);
      if (!woke.ok) await this.ctx.storage.setAlarm(Date.now() + WAKE_RETRY_MS);
    }
  };
}

function wake<Env, State>(
  ctx: DurableObjectState,
  env: Env,
  definition: SessionOptions<Env, State> | ((env: Env) => SessionOptions<Env, State>),
): Host<Env, State> {
  const options = typeof definition === "function" ? definition(env) : definition;
  if (options !== definition) checkSessionOptions(options);
  const platform: Platform & Neighbours = {
    sql: durableSql(ctx.storage),
    now: () => Date.now(),
    newId: () => crypto.randomUUID(),
    setAlarm: (at) => void (at === null ? ctx.storage.deleteAlarm() : ctx.storage.setAlarm(at)),
    log: logOf(env),
    async tellDirectory({ userId, sessionId, number, summary }) {
      await options.directory?.(env).getByName(userId).stetRecord(sessionId, number, summary);
    },
    async handOver({ nextPage, ...intake }) {
      const sibling = stubOf(ownNamespace(ctx, env, host.path.session.head.id), intake.sessionId);
      const answer = await sibling.stetAdopt(intake, (limits) =>
        toAnswer(() => nextPage(limits), platform.log),
      );
      return JSON.parse(await textOf(answer));
    },
  };
  const host = new Host(platform, options, env);
  for (const [socket, caller] of openSockets(ctx))
    host.path.audience.add(host.path.session, socket, caller);
  return host;
}

/** An object is not told its own binding, but only that one makes its id from its name. */
function ownNamespace(ctx: DurableObjectState, env: unknown, sessionId: string): SessionNamespace {
  const { jurisdiction } = ctx.id as { jurisdiction?: DurableObjectJurisdiction };
  const own = Object.values(env as object)
    .filter((binding): binding is DurableObjectNamespace =>
      Object.prototype.toString.call(binding).endsWith("DurableObjectNamespace]"),
    )
    .map((namespace) => (jurisdiction ? namespace.jurisdiction(jurisdiction) : namespace))
    .find((namespace) => namespace.idFromName(sessionId).equals(ctx.id));
  return (
    own ?? refuse("unavailable", "Forking needs the session class to be bound in its own Worker.")
  );
}
