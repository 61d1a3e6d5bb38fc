import type { FileUIPart, UIMessage } from "ai";
import type { Command, CommandResults, Query, QueryResults } from "../core/commands/table.ts";
import { type ClientOptions, Endpoint } from "./endpoint.ts";
import { type FileSource, fileUrl, type UploadOptions, upload } from "./files.ts";
import type { LiveSession, SessionOptions } from "./live-session.ts";
import { SessionClient } from "./session.ts";
import { type LiveSessionList, SessionList } from "./session-list.ts";

/** One server, as one caller. `State` and `M` are the types of its sessions' state and messages. */
export interface Client<State = unknown, M extends UIMessage = UIMessage> {
  /** Connects to a session, until `close()`. Each call makes a connection of its own. */
  session(id: string, options?: SessionOptions): LiveSession<State, M>;
  /** Connects to the caller's list of sessions, until `close()`. */
  sessions(): LiveSessionList;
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
}

/** Makes a client. It touches the network only when it is used. */
export function createClient<State = unknown, M extends UIMessage = UIMessage>(
  options: ClientOptions,
): Client<State, M> {
  const endpoint = new Endpoint(options);
  return {
    session: (id, sessionOptions) => new SessionClient(endpoint, id, sessionOptions),
    sessions: () => new SessionList(endpoint),
    command: (sessionId, command) => endpoint.call(sessionId, command as Command),
    query: (sessionId, query) => endpoint.call(sessionId, query as Query),
    upload: (...given) => upload(endpoint, ...given),
    fileUrl: (...given) => fileUrl(endpoint, ...given),
  };
}
