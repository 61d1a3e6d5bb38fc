import type { UIMessage } from "ai";
import { ask } from "../core/commands/ask.ts";
import type { Command, SessionCalls } from "../core/commands/table.ts";
import { type Answer, unwrap } from "../core/protocol/errors.ts";
import type { ServerFrame } from "../core/protocol/events.ts";
import { idSchema, userSchema } from "../core/protocol/fields.ts";
import { copyJson, requireSize } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { parse } from "../core/protocol/parse.ts";
import type { TurnAnswer, User } from "../core/protocol/types.ts";
import type { Caller } from "../core/session/access.ts";
import { streamOf } from "../engine/byte-streams.ts";
import type { StoredFile, UploadDetails } from "../engine/files.ts";
import type { Namespace } from "../engine/options.ts";
import { packAgain, type RpcText, unpack } from "./rpc.ts";
import { type SessionStub, stubOf } from "./stubs.ts";
import { openSocket } from "./upgrade.ts";
import { framesOf } from "./watch.ts";

const RETRIES = 2;
const RETRY_MS = 100;

/** One session, as one user. A refusal is thrown as a `StetError`. */
export interface SessionHandle<State = unknown, M extends UIMessage = UIMessage>
  extends SessionCalls<State, M> {
  /** Sends, and waits until the turn ends or the session needs a person. During a hold, `turn` is null. */
  ask(input: string | Omit<Command<"send">, "type">): Promise<TurnAnswer<M>>;
  /** What a socket would get: a view or the commits after the cursor, `ready`, then each commit. */
  watch(cursor?: string): Promise<ReadableStream<ServerFrame>>;
}

/** Gives server code the same commands as HTTP, under the same access check. */
export function sessionHandle<State = unknown, M extends UIMessage = UIMessage>(
  sessions: Namespace,
  sessionId: string,
  user: User,
): SessionHandle<State, M> {
  return handleOf(new SessionCaller(sessions, sessionId, { user }));
}

export function handleOf<State, M extends UIMessage>(
  session: SessionCaller,
  watcher = session.caller,
): SessionHandle<State, M> {
  const calls: SessionCalls<State, M> = {
    command: async (command) => JSON.parse(await session.command(command)),
    query: async (query) => JSON.parse(await session.query(query)),
  };
  return {
    ...calls,
    ask: (input) => ask(calls, input),
    watch: async (cursor) => framesOf(await session.socket(cursor ?? null, watcher)),
  };
}

/** The way from a Worker to a session's object. It answers in JSON text, which a route passes on. */
export class SessionCaller {
  readonly sessionId: string;
  readonly caller: Caller;
  readonly #sessions: Namespace;
  /** That of the request which this serves. A turn that one of its commands starts joins that trace. */
  readonly #traceparent: string | undefined;

  constructor(sessions: Namespace, sessionId: string, caller: Caller, traceparent?: string) {
    this.#traceparent = traceparent;
    if (caller.user) requireUser(caller.user);
    this.#sessions = sessions;
    this.sessionId = parse(idSchema, sessionId);
    // RPC refuses an instance of a class, which is what some auth libraries give.
    this.caller = copyJson(caller);
  }

  /** The id is fixed before the first try, which makes every command safe to retry (L3). */
  command(command: { id?: unknown; type: string }): Promise<string> {
    const text = JSON.stringify({
      traceparent: this.#traceparent,
      ...command,
      id: command.id === undefined ? crypto.randomUUID() : command.id,
    });
    const packed = packAgain(text);
    return this.text((stub) => stub.stetCommand(this.sessionId, this.caller, packed()));
  }

  async query(query: object): Promise<string> {
    return unpack(await this.read(query));
  }

  /** Like `query`, but a large answer stays a stream. */
  read(query: object): Promise<RpcText> {
    return this.ask((stub) => stub.stetQuery(this.caller, JSON.stringify(query)));
  }

  /** A stream can be read only once, so this is not tried again. */
  async upload(details: UploadDetails, body: ReadableStream<Uint8Array>): Promise<StoredFile> {
    const stub = stubOf(this.#sessions, this.sessionId);
    return unwrap(await stub.stetUpload(this.caller, details, body));
  }

  async file(fileId: string): Promise<{ mediaType: string; body: ReadableStream<Uint8Array> }> {
    const { mediaType, nextPiece } = await this.ask((stub) => stub.stetFile(this.caller, fileId));
    return { mediaType, body: streamOf(async () => unwrap(await nextPiece())) };
  }

  socket(cursor: string | null, caller = this.caller): Promise<WebSocket> {
    return withRetries(() => openSocket(stubOf(this.#sessions, this.sessionId), caller, cursor));
  }

  async text(call: (stub: SessionStub) => Promise<Answer<RpcText>>): Promise<string> {
    return unpack(await this.ask(call));
  }

  async ask<T>(call: (stub: SessionStub) => Promise<Answer<T>>): Promise<T> {
    return unwrap(await withRetries(() => call(stubOf(this.#sessions, this.sessionId))));
  }
}

export function requireUser(user: User): void {
  parse(userSchema, user);
  requireSize("The user with its claims", user, FIXED_LIMITS.userBytes);
}

/** `call` must make a new stub each time: one that has thrown stays broken. */
export async function withRetries<T>(call: () => Promise<T>): Promise<T> {
  for (let retry = 0; ; retry++) {
    try {
      return await call();
    } catch (error) {
      const { retryable, durableObjectReset, overloaded } = error as Record<string, unknown>;
      if (retry === RETRIES || overloaded || !(retryable || durableObjectReset)) throw error;
      await scheduler.wait(RETRY_MS * 2 ** retry * Math.random());
    }
  }
}
