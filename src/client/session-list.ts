import type { StetError } from "../core/protocol/errors.ts";
import type { DirectoryFrame } from "../core/protocol/events.ts";
import type { SessionSummary } from "../core/protocol/types.ts";
import { Connection, type ConnectionStatus } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Live, Store } from "./store.ts";

export interface SessionListValue {
  /** Newest first. Null until the first page arrives. */
  sessions: SessionSummary[] | null;
  hasMore: boolean;
  connection: ConnectionStatus;
  /** Why the connection ended for good. */
  error: StetError | null;
}

export interface LiveSessionList extends Live<SessionListValue> {
  /** Adds the next page to `sessions`, if `hasMore`. */
  loadOlder(): Promise<void>;
}

export const UNOPENED_LIST: SessionListValue = {
  sessions: null,
  hasMore: false,
  connection: "connecting",
  error: null,
};

type ListPage = Omit<DirectoryFrame & { type: "sessions" }, "type">;

/** Follows the caller's list of sessions. */
export class SessionList implements LiveSessionList {
  readonly #endpoint: Endpoint;
  readonly #connection: Connection<DirectoryFrame>;
  readonly #store = new Store(UNOPENED_LIST, () => this.#read());
  /** Null marks a removed session, which a page still in flight must not bring back. */
  #known = new Map<string, SessionSummary | null>();
  /** What was listed before a reconnect. It stays on show until its pages have been read again. */
  #stale: SessionSummary[] = [];
  #sessions: SessionSummary[] | null = null;
  #next: string | undefined;
  #loading: Promise<void> | null = null;

  readonly subscribe = this.#store.subscribe;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#connection = new Connection(endpoint, {
      url: () => endpoint.url("/directory/ws"),
      ticket: () => endpoint.request("POST", "/directory/ticket", {}),
      receive: (frame) => this.#receive(frame),
      isExpecting: () => this.#connection.status !== "live",
      check: () => "ping",
      lost: () => this.#store.publish(),
    });
  }

  get current(): SessionListValue {
    return this.#store.current;
  }

  loadOlder(): Promise<void> {
    this.#loading ??= this.#readOlder().finally(() => {
      this.#loading = null;
    });
    return this.#loading;
  }

  close(): void {
    this.#connection.close();
  }

  #read(): SessionListValue {
    const { status: connection, error } = this.#connection;
    return { sessions: this.#sessions, hasMore: this.#next !== undefined, connection, error };
  }

  async #readOlder(): Promise<void> {
    if (this.#next === undefined) return;
    const known = this.#known;
    const page = await this.#endpoint.request<ListPage>("GET", "/sessions", { after: this.#next });
    if (this.#connection.status === "closed") return;
    if (known !== this.#known) return this.#readOlder();
    this.#addPage(page);
    this.#store.publish();
  }

  /** Older pages may have changed unseen while the socket was down. */
  async #refill(): Promise<void> {
    const known = this.#known;
    const isCurrent = (): boolean => known === this.#known && this.#connection.status !== "closed";
    try {
      while (isCurrent() && this.#next && known.size < this.#stale.length) await this.loadOlder();
    } catch {
      // What could not be read again is dropped, and `hasMore` offers it.
    }
    if (!isCurrent()) return;
    this.#stale = [];
    this.#sort();
    this.#store.publishSoon();
  }

  #receive(frame: DirectoryFrame): void {
    if (frame.type === "error") {
      this.#connection.dismissed(frame.error);
      return;
    }
    if (frame.type === "sessions") {
      this.#stale = this.#sessions ?? [];
      this.#known = new Map();
      this.#addPage(frame);
      void this.#refill();
      this.#connection.caughtUp();
    } else if (frame.type === "session") this.#change(frame.session.id, frame.session);
    else if (frame.type === "removed") this.#change(frame.id, null);
    this.#store.publishSoon();
  }

  /** What the socket has said of a session is never older than what a page says. */
  #addPage({ sessions, hasMore, next }: ListPage): void {
    for (const session of sessions) {
      if (!this.#known.has(session.id)) this.#known.set(session.id, session);
    }
    this.#next = hasMore ? next : undefined;
    this.#sort();
  }

  #change(id: string, session: SessionSummary | null): void {
    this.#known.set(id, session);
    this.#sort();
  }

  #sort(): void {
    this.#sessions = [
      ...this.#known.values(),
      ...this.#stale.filter(({ id }) => !this.#known.has(id)),
    ]
      .filter((session) => session !== null)
      .sort((a, b) => b.updatedAt - a.updatedAt || (a.id < b.id ? 1 : -1));
  }
}
