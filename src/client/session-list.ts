import type { StetError } from "../core/protocol/errors.ts";
import type { DirectoryFrame } from "../core/protocol/events.ts";
import type { SessionSummary } from "../core/protocol/types.ts";
import { Connection, type ConnectionStatus } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Live, Store } from "./store.ts";

/** Which list, and which of its rows. A row must equal each filter that is given. */
export interface ListOptions
  extends Partial<Pick<SessionSummary, "status" | "unread" | "needsAttention" | "user">> {
  /** The list of the caller's team, for an operator. Only this one takes `user`. */
  team?: boolean;
  /** Text that a title or a message must hold. What is found stays live, but nothing new joins it. */
  q?: string;
}

export interface SessionListValue {
  /** Newest first. Null until the first page arrives. */
  sessions: SessionSummary[] | null;
  hasMore: boolean;
  connection: ConnectionStatus;
  /** Why the connection ended for good. */
  error: StetError | null;
}

export interface LiveSessionList extends Live<SessionListValue> {
  /** Adds the next page to `sessions`, if `hasMore`. A page of a search may have no rows. */
  loadOlder(): Promise<void>;
}

export const UNOPENED_LIST: SessionListValue = {
  sessions: null,
  hasMore: false,
  connection: "connecting",
  error: null,
};

type ListPage = Omit<DirectoryFrame & { type: "sessions" }, "type">;

/** Follows a list of sessions. */
export class SessionList implements LiveSessionList {
  readonly #connection: Connection<DirectoryFrame>;
  readonly #readPage: (after: string) => Promise<ListPage>;
  /** In a search, the ids that its pages have named. The socket knows nothing of the text. */
  readonly #found: Set<string> | null;
  readonly #store = new Store(UNOPENED_LIST, () => this.#read());
  /** Null marks a removed session, which a page still in flight must not bring back. */
  #known = new Map<string, SessionSummary | null>();
  /** What was listed before a reconnect. It stays on show until its pages have been read again. */
  #stale: SessionSummary[] = [];
  #sessions: SessionSummary[] | null = null;
  /** The `after` of the next page. Empty while a search has yet to read its first. */
  #next: string | undefined;
  #loading: Promise<void> | null = null;
  /** How many pages have been read since the socket opened, and the most that ever were. */
  #pages = 0;
  #mostPages = 0;

  readonly subscribe = this.#store.subscribe;

  constructor(endpoint: Endpoint, { team, q, ...filters }: ListOptions = {}) {
    const prefix = team ? "/team" : "/directory";
    this.#found = q?.trim() ? new Set() : null;
    this.#readPage = (after) =>
      endpoint.request("GET", team ? "/team/sessions" : "/sessions", { ...filters, q, after });
    this.#connection = new Connection(endpoint, {
      url: () => endpoint.url(`${prefix}/ws`, filters),
      ticket: () =>
        endpoint.exchange({
          method: "POST",
          url: endpoint.url(`${prefix}/ticket`, { ...filters, q }),
        }),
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
    return { sessions: this.#sessions, hasMore: !!this.#next, connection, error };
  }

  async #readOlder(): Promise<void> {
    if (this.#next === undefined) return;
    const known = this.#known;
    const page = await this.#readPage(this.#next);
    if (this.#connection.status === "closed") return;
    if (known !== this.#known) return this.#readOlder();
    this.#addPage(page);
    this.#store.publish();
  }

  /** Older pages may have changed unseen while the socket was down. */
  async #refill(): Promise<void> {
    const known = this.#known;
    const isCurrent = (): boolean => known === this.#known && this.#connection.status !== "closed";
    const isShort = (): boolean =>
      this.#pages < this.#mostPages || (!this.#found && known.size < this.#stale.length);
    try {
      while (isCurrent() && (this.#next === "" || (this.#next && isShort())))
        await this.loadOlder();
    } catch {
      // A search without its first page has nothing to show, and starts again.
      if (isCurrent() && this.#next === "") return this.#connection.redial();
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
      this.#restart(frame);
      this.#connection.caughtUp();
    } else if (frame.type === "session") {
      if (this.#mayHaveLostMatch(frame.session)) this.#restart(null);
      this.#change(frame.session.id, frame.session);
    } else if (frame.type === "removed") this.#change(frame.id, null);
    this.#store.publishSoon();
  }

  /** Reads every page again. A search does not use the first page that the socket gives. */
  #restart(firstPage: ListPage | null): void {
    this.#stale = this.#sessions ?? [];
    this.#known = new Map();
    this.#pages = 0;
    this.#found?.clear();
    if (firstPage && !this.#found) this.#addPage(firstPage);
    else this.#next = "";
    void this.#refill();
  }

  /** An erasure or a new title sends a session's row again with no sign of activity. */
  #mayHaveLostMatch({ id, updatedAt, status, unread }: SessionSummary): boolean {
    const old = this.#found && this.#sessions?.find((session) => session.id === id);
    return old?.updatedAt === updatedAt && old.status === status && old.unread === unread;
  }

  /** What the socket has said of a session is never older than what a page says. */
  #addPage({ sessions, hasMore, next }: ListPage): void {
    for (const session of sessions) {
      this.#found?.add(session.id);
      if (!this.#known.has(session.id)) this.#known.set(session.id, session);
    }
    this.#next = hasMore ? next : undefined;
    this.#mostPages = Math.max(this.#mostPages, ++this.#pages);
    this.#sort();
  }

  #change(id: string, session: SessionSummary | null): void {
    this.#known.set(id, session);
    this.#sort();
  }

  #sort(): void {
    if (this.#next === "") return;
    const listed = [...this.#known.values()].filter(
      (row) => row && (this.#found?.has(row.id) ?? true),
    );
    this.#sessions = [...listed, ...this.#stale.filter(({ id }) => !this.#known.has(id))]
      .filter((session) => session !== null)
      .sort((a, b) => b.updatedAt - a.updatedAt || (a.id < b.id ? 1 : -1));
  }
}
