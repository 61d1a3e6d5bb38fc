import type { UIMessage } from "ai";
import type { Command, CommandResults, Query, QueryResults } from "../core/commands/table.ts";
import type { StetError } from "../core/protocol/errors.ts";
import type { Chunk, View } from "../core/protocol/types.ts";
import type { ConnectionStatus } from "./connection.ts";
import type { PendingSend, SendInput } from "./pending.ts";
import type { Live } from "./store.ts";
import type { LiveWorkspace } from "./workspace.ts";

export interface SessionOptions {
  /** Creates the session if it does not exist. */
  create?: boolean;
}

export interface SessionValue<State = unknown, M extends UIMessage = UIMessage> {
  /** Null until the first one arrives. It stays, as last seen, while disconnected. */
  view: View<State, M> | null;
  pending: PendingSend[];
  connection: ConnectionStatus;
  /** Why the connection ended for good: `not_found` if the session or the access to it is gone. */
  error: StetError | null;
}

export type DataChunk = Extract<Chunk, { type: `data-${string}` }>;

/** Refusals reject with a `StetError`. */
export interface SessionActions<State = unknown, M extends UIMessage = UIMessage> {
  /** Shows in `pending` at once, and so does its refusal: the promise may be ignored. */
  send(input: string | SendInput): Promise<CommandResults["send"]>;
  /**
   * Gives a command. It waits while offline, keeps its order, and runs once. An abort takes back
   * one that is still waiting, and rejects. One that had already left may still run.
   */
  command<T extends keyof CommandResults>(
    command: Command<T> & { type: T },
    options?: { signal?: AbortSignal },
  ): Promise<CommandResults<State, M>[T]>;

  /** Makes a read, over HTTP. */
  query<T extends keyof QueryResults>(
    query: Query<T> & { type: T },
  ): Promise<QueryResults<State, M>[T]>;
  /** Puts the previous page in front of `view.messages`, if `view.hasMore`. */
  loadOlder(): Promise<void>;
  /** Sends a refused send again. */
  retry(pendingId: string): void;
  /** Takes a refused send out of `pending`. */
  dismiss(pendingId: string): void;
}

export interface LiveSession<State = unknown, M extends UIMessage = UIMessage>
  extends Live<SessionValue<State, M>>,
    SessionActions<State, M> {
  readonly workspace: LiveWorkspace;
  /** Hears each transient data chunk, which no message keeps. Returns a function that stops. */
  onData(listener: (chunk: DataChunk) => void): () => void;
}

export const UNOPENED_SESSION: SessionValue<never, never> = {
  view: null,
  pending: [],
  connection: "connecting",
  error: null,
};
