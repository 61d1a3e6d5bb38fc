import { DurableObject } from "cloudflare:workers";
import type { UIMessage } from "ai";
import type { Answer } from "../core/protocol/errors.ts";
import { parseJson } from "../core/protocol/json.ts";
import type { Limits } from "../core/protocol/limits.ts";
import type { Caller } from "../core/session/access.ts";
import { type Configuration, configure } from "../engine/configuration.ts";
import { Engine } from "../engine/engine.ts";
import { openFile, upload } from "../engine/files.ts";
import { join, leave, receive, requireCommandSize } from "../engine/frames.ts";
import { checkSessionOptions, type SessionDefinition } from "../engine/options.ts";
import { answerReport } from "../engine/remote-answers.ts";
import { closeSocket } from "../engine/sockets.ts";
import { fillSession, startExport } from "../engine/transfer.ts";
import { openDownload } from "../engine/workspace.ts";
import { migrateBatch } from "../storage/migrate.ts";
import { logOf } from "../system/log.ts";
import { durablePlatform } from "./durable-platform.ts";
import { durableSql } from "./durable-sql.ts";
import { answerRead } from "./reads.ts";
import { answerOf, packText, type RpcText, textOf, toAnswer, unpack } from "./rpc.ts";
import type { SessionRpc } from "./stubs.ts";
import { answerPings, answerUpgrade, openSockets } from "./upgrade.ts";

/** How long the alarm waits to try again when the session cannot even be loaded. */
const WAKE_RETRY_MS = 5_000;

declare const types: unique symbol;

/** An instance of the class that `defineSession` makes. */
export interface SessionObject<Env = unknown, State = unknown, M extends UIMessage = UIMessage>
  extends DurableObject<Env> {
  readonly [types]?: { state: State; message: M };
}

/**
 * Makes the Durable Object class of a kind of session. Pass a function if the options depend on
 * the environment.
 */
export function defineSession<Env = unknown, State = unknown, M extends UIMessage = UIMessage>(
  definition: SessionDefinition<Env, State, M>,
): new (
  ctx: DurableObjectState,
  env: Env,
) => SessionObject<Env, State, M> {
  if (typeof definition !== "function") checkSessionOptions(definition);

  return class extends DurableObject<Env> implements SessionRpc {
    readonly #log = logOf(this.env);
    #awake: Engine | undefined;

    constructor(ctx: DurableObjectState, env: Env) {
      super(ctx, env);
      void ctx.blockConcurrencyWhile(() => answerOf(() => migrateDurably(ctx.storage), this.#log));
    }

    // Not made in the constructor: setting the alarm there cancels the one that woke the object.
    get #engine(): Engine {
      this.#awake ??= wake(this.ctx, this.env, configure(definition, this.env));
      return this.#awake;
    }

    stetCommand(sessionId: string, caller: Caller, command: RpcText): Promise<Answer<RpcText>> {
      const parse = (text: string): unknown => {
        requireCommandSize(text, this.#engine.path.session.settings.limits);
        return parseJson(text);
      };
      return toAnswer(
        () =>
          typeof command === "string"
            ? this.#engine.command(sessionId, caller, parse(command))
            : this.#engine.largeCommand(sessionId, caller, () => unpack(command).then(parse)),
        this.#log,
      );
    }

    stetQuery(caller: Caller, query: string): Promise<Answer<RpcText>> {
      return answerOf(() => answerRead(this.#engine, caller, parseJson(query)), this.#log);
    }

    stetTicket(caller: Caller): Promise<Answer<RpcText>> {
      return toAnswer(() => this.#engine.ticket(caller), this.#log);
    }

    stetReport(token: string, report: RpcText): Promise<Answer<RpcText>> {
      return answerOf(async () => {
        const given = parseJson(await unpack(report));
        return packText(await answerReport(this.#engine, token, given));
      }, this.#log);
    }

    stetTell(message: RpcText): Promise<Answer<RpcText>> {
      return toAnswer(async () => this.#engine.hear(JSON.parse(await unpack(message))), this.#log);
    }

    stetFill(...[source, next]: Parameters<SessionRpc["stetFill"]>): Promise<Answer<RpcText>> {
      const nextPage = async (limits: Limits) => {
        // Calls within one process go before timers, so without this the neighbours' would starve.
        await scheduler.wait(0);
        return JSON.parse(await textOf(await next(limits)));
      };
      return toAnswer(() => fillSession(this.#engine, { ...source, nextPage }), this.#log);
    }

    stetExport(caller: Caller): ReturnType<SessionRpc["stetExport"]> {
      return answerOf(() => {
        const nextPiece = startExport(this.#engine, caller);
        return () => answerOf(nextPiece, this.#log);
      }, this.#log);
    }

    stetUpload(
      ...given: Parameters<SessionRpc["stetUpload"]>
    ): ReturnType<SessionRpc["stetUpload"]> {
      return answerOf(() => upload(this.#engine, ...given), this.#log);
    }

    stetFile(caller: Caller, fileId: string): ReturnType<SessionRpc["stetFile"]> {
      return answerOf(() => {
        const { mediaType, nextPiece } = openFile(this.#engine, caller, fileId);
        return { mediaType, nextPiece: () => answerOf(nextPiece, this.#log) };
      }, this.#log);
    }

    stetDownload(
      ...given: Parameters<SessionRpc["stetDownload"]>
    ): ReturnType<SessionRpc["stetDownload"]> {
      return answerOf(() => {
        const { nextPiece, ...details } = openDownload(this.#engine, ...given);
        return { ...details, nextPiece: () => answerOf(nextPiece, this.#log) };
      }, this.#log);
    }

    override fetch(request: Request): Response {
      const needs = { log: this.#log, tickets: () => this.#engine.tickets };
      return answerUpgrade(this.ctx, request, needs, (caller, cursor, accept) => {
        answerPings(this.ctx);
        join(this.#engine, caller, cursor, accept);
      });
    }

    override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): Promise<void> {
      return receive(this.#engine, socket, data);
    }

    override webSocketClose(socket: WebSocket): void {
      closeSocket(socket, 1000);
      leave(this.#engine, socket);
    }

    override webSocketError(socket: WebSocket): void {
      this.webSocketClose(socket);
    }

    override async alarm(): Promise<void> {
      const woke = await answerOf(() => this.#engine.alarm(), this.#log);
      if (!woke.ok) await this.ctx.storage.setAlarm(Date.now() + WAKE_RETRY_MS);
    }
  };
}

/** workerd commits only when the code yields, so each step is waited for (L7). */
async function migrateDurably(storage: DurableObjectStorage): Promise<void> {
  const sql = durableSql(storage);
  while (migrateBatch(sql)) await storage.sync();
}

function wake(ctx: DurableObjectState, env: unknown, configuration: Configuration): Engine {
  const platform = durablePlatform(ctx, env, configuration, () => engine.path.session.head.id);
  const engine: Engine = new Engine(platform, configuration);
  const { readers, session } = engine.path;
  for (const [socket, caller] of openSockets(ctx)) readers.add(session, socket, caller);
  return engine;
}
