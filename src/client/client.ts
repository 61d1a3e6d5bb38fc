import type { FileUIPart, UIMessage } from "ai";
import { ask } from "../core/commands/ask.ts";
import type { Command, CommandResults, Query, QueryResults } from "../core/commands/table.ts";
import type { TurnAnswer, View } from "../core/protocol/types.ts";
import { type ClientOptions, Endpoint, sessionPath } from "./endpoint.ts";
import { type FileSource, fileUrl, type UploadOptions, upload } from "./files.ts";
import type { LiveSession, SessionOptions } from "./live-session.ts";
import { Outbox } from "./outbox.ts";
import type { SendInput } from "./pending.ts";
import { SessionClient } from "./session.ts";
import { type ListOptions, type LiveSessionList, SessionList } from "./session-list.ts";

/** A session that was just imported, with the format that was found and what had no place in it. */
export type Imported<State = unknown, M extends UIMessage = UIMessage> = View<State, M> & {
  imported: { format: string; leftOut: string[] };
};

/** One server, as one caller. `State` and `M` are the types of its sessions' state and messages. */
export interface Client<State = unknown, M extends UIMessage = UIMessage> {
  /** Connects to a session, until `close()`. Each call makes a connection of its own. */
  session(id: string, options?: SessionOptions): LiveSession<State, M>;
  /** Connects to the caller's list of sessions, or to their team's, until `close()`. */
  sessions(options?: ListOptions): LiveSessionList;
  /** Sends over HTTP, and waits until the turn has ended or needs a person. */
  ask(sessionId: string, input: string | SendInput): Promise<TurnAnswer<M>>;
  /** Gives one command over HTTP, with no connection. Give it an `id` to make your retry safe. */
  command<T extends keyof CommandResults>(
    sessionId: string,
    command: Command<T> & { type: T },
  ): Promise<CommandResults<State, M>[T]>;
  /** Makes one read over HTTP, with no connection. */
  query<T extends keyof QueryResults>(
    sessionId: string,
    query: Query<T> & { type: T },
  ): Promise<QueryResults<State, M>[T]>;
  /** Stores a file in a session that exists, and gives the part to send. */
  upload(sessionId: string, file: Blob, options?: UploadOptions): Promise<FileUIPart>;
  /**
   * A URL for an `<img>` or a link. A stored file is downloaded, and stays in memory until `signal`
   * aborts. Any other file's `url` is given back as it is.
   */
  fileUrl(sessionId: string, source: FileSource, signal?: AbortSignal): Promise<string>;
  /** Downloads a session, as a file that `import` takes. */
  export(sessionId: string): Promise<Blob>;
  /**
   * Creates a session from an export, or from one conversation of another system. Give it an `id`
   * to make your retry safe. For a file of many, use `importConversations` from `stet/import`.
   */
  import(
    sessionId: string,
    file: Blob,
    options?: { id?: string; signal?: AbortSignal },
  ): Promise<Imported<State, M>>;
  /** Removes this user's unsent messages from storage. Call it when they sign out. */
  discardUnsent(): void;
}

/** Makes a client. It touches the network only when it is used. */
export function createClient<State = unknown, M extends UIMessage = UIMessage>(
  options: ClientOptions,
): Client<State, M> {
  const endpoint = new Endpoint(options);
  const opened = new Set<string>();
  let hasResumed = false;

  /** Once a connection works, sends what earlier pages left in sessions that this one has not opened. */
  function resume({ connection }: { connection: string }): void {
    if (hasResumed || connection !== "live") return;
    hasResumed = true;
    for (const { sessionId, error } of Outbox.of(endpoint)?.list() ?? []) {
      if (error || opened.has(sessionId)) continue;
      const session = open(sessionId);
      session.subscribe(({ pending }) => pending.every((send) => send.error) && session.close());
    }
  }

  function open(id: string, sessionOptions?: SessionOptions): LiveSession<State, M> {
    const session = new SessionClient<State, M>(endpoint, id, sessionOptions);
    opened.add(id);
    session.subscribe(resume);
    return session;
  }

  return {
    session: open,
    ask(sessionId, input) {
      const call = (given: unknown): Promise<never> => endpoint.call(sessionId, given as Command);
      return ask<State, M>({ command: call, query: call }, input);
    },
    sessions(listOptions) {
      const list = new SessionList(endpoint, listOptions);
      list.subscribe(resume);
      return list;
    },
    export: async (sessionId) =>
      endpoint.exchange({
        method: "GET",
        url: endpoint.url(`${sessionPath(sessionId)}/export`),
        isDownload: true,
      }),
    import: async (sessionId, body, options) =>
      endpoint.exchange({
        ...options,
        method: "POST",
        url: endpoint.url(`${sessionPath(sessionId)}/import`),
        body,
      }),
    discardUnsent() {
      const outbox = Outbox.of(endpoint);
      for (const { sessionId, command } of outbox?.list() ?? []) {
        outbox?.remove(sessionId, command.id);
      }
    },
    command: (sessionId, command) => endpoint.call(sessionId, command as Command),
    query: (sessionId, query) => endpoint.call(sessionId, query as Query),
    upload: (...given) => upload(endpoint, ...given),
    fileUrl: (...given) => fileUrl(endpoint, ...given),
  };
}
