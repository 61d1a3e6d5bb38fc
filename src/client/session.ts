import type { UIMessage } from "ai";
import type { Command, CommandResults, Query, QueryResults } from "../core/commands/table.ts";
import { draftOf } from "../core/fold/reduce.ts";
import { type StetError, toError } from "../core/protocol/errors.ts";
import type { Commit, ServerFrame } from "../core/protocol/events.ts";
import type { View } from "../core/protocol/types.ts";
import { CommandQueue } from "./command-queue.ts";
import { Connection } from "./connection.ts";
import { type Endpoint, sessionPath } from "./endpoint.ts";
import {
  type DataChunk,
  type LiveSession,
  type SessionOptions,
  type SessionValue,
  UNOPENED_SESSION,
} from "./live-session.ts";
import { Outbox } from "./outbox.ts";
import { PendingSends, type Send, type SendInput } from "./pending.ts";
import { Listeners, Store } from "./store.ts";
import { ViewCopy } from "./view-copy.ts";
import type { LiveWorkspace } from "./workspace.ts";
import { WorkspaceCopy } from "./workspace.ts";

const SYNC_PREFIX = "sync~";
let lastStoredAt = 0;

/** Follows one session: frames go to the view, and commands to the queue. */
export class SessionClient<State, M extends UIMessage> implements LiveSession<State, M> {
  readonly #endpoint: Endpoint;
  readonly #id: string;
  readonly #viewCopy = new ViewCopy<State, M>();
  readonly #pending = new PendingSends((id) => this.#outbox?.remove(this.#id, id));
  readonly #data = new Listeners<DataChunk>();
  readonly #store: Store<SessionValue<State, M>>;
  readonly #queue: CommandQueue;
  readonly #workspaceCopy: WorkspaceCopy;
  readonly #connection: Connection<ServerFrame>;
  /** Opened before the first ticket is used, or never. */
  #outbox: Outbox | null = null;
  #mustCreate: boolean;
  #syncs = 0;
  /** True from any activity until a sync shows that its last frame was not lost. */
  #mayLag = false;

  readonly subscribe: LiveSession<State, M>["subscribe"];
  readonly onData = this.#data.add;
  readonly workspace: LiveWorkspace;

  constructor(endpoint: Endpoint, id: string, { create = false }: SessionOptions = {}) {
    this.#endpoint = endpoint;
    this.#id = id;
    this.#mustCreate = create;
    this.#workspaceCopy = new WorkspaceCopy(endpoint, id);
    this.workspace = this.#workspaceCopy.live;
    this.#store = new Store<SessionValue<State, M>>(UNOPENED_SESSION, () => ({
      view: this.#viewCopy.view,
      pending: this.#pending.list,
      connection: this.#connection.status,
      error: this.#connection.error,
    }));
    this.subscribe = this.#store.subscribe;
    this.#queue = new CommandQueue({
      isLive: () => this.#isLive,
      socket: (frame) => this.#connection.send(frame),
      http: (command) => endpoint.call(id, command),
      random: endpoint.random,
    });
    this.#connection = new Connection(endpoint, {
      url: () => endpoint.url(`${sessionPath(id)}/ws`, { cursor: this.#viewCopy.cursor }),
      ticket: () => this.#ticket(),
      receive: (frame) => this.#receive(frame),
      isExpecting: () => this.#isExpecting,
      check: () => JSON.stringify({ type: "sync", id: SYNC_PREFIX + ++this.#syncs }),
      lost: () => this.#lost(),
    });
    this.#restore();
  }

  get current(): SessionValue<State, M> {
    return this.#store.current;
  }

  send(input: string | SendInput): Promise<CommandResults["send"]> {
    const sent = this.command({
      ...(typeof input === "string" ? { text: input } : input),
      type: "send",
    });
    sent.catch(() => {});
    return sent;
  }

  async command<T extends keyof CommandResults>(
    given: Command<T> & { type: T },
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<CommandResults<State, M>[T]> {
    const command = { ...(given as Command), id: given.id ?? this.#endpoint.newId() };
    if (command.type === "send") {
      this.#keep(command);
      this.#pending.add(command);
      this.#pending.match(this.#viewCopy.view);
    } else if (command.type === "stop" && this.#viewCopy.view) {
      // A stop can arrive late, and must not then touch a later turn.
      command.turnId ??= draftOf(this.#viewCopy.view)?.turnId ?? undefined;
    }
    return this.#deliver(command, signal) as Promise<CommandResults<State, M>[T]>;
  }

  query<T extends keyof QueryResults>(
    query: Query<T> & { type: T },
  ): Promise<QueryResults<State, M>[T]> {
    return this.#endpoint.call(this.#id, query as Query);
  }

  async loadOlder(): Promise<void> {
    await this.#viewCopy.loadOlder((before) => this.query({ type: "messages", before }));
    this.#pending.match(this.#viewCopy.view);
    if (this.#connection.status !== "closed") this.#store.publish();
  }

  retry(pendingId: string): void {
    const command = this.#pending.refusedCommand(pendingId);
    if (command) void this.send(command);
  }

  dismiss(pendingId: string): void {
    if (this.#pending.refusedCommand(pendingId)) this.#pending.remove(pendingId);
    this.#store.publish();
  }

  close(): void {
    this.#workspaceCopy.close();
    this.#connection.close();
  }

  async #deliver(command: Command & { id: string }, signal?: AbortSignal): Promise<unknown> {
    const { id } = command;
    const wasExpecting = this.#isExpecting;
    const answer = this.#queue.deliver(command, signal);
    if (!wasExpecting) this.#connection.listen();
    this.#store.publish();
    try {
      const result = await answer;
      this.#outbox?.remove(this.#id, id);
      if (this.#pending.accepted(id, this.#syncs)) this.#connection.ask();
      return result;
    } catch (thrown) {
      const error = thrown as StetError;
      if (signal?.aborted) this.#pending.remove(id);
      else this.#pending.refused(id, error);
      // These two judge the connection and not the message, which the next connection sends.
      if (error.code !== "unavailable" && error.code !== "unauthenticated") {
        this.#outbox?.refused(this.#id, id, error);
      }
      throw error;
    } finally {
      this.#mayLag = true;
      this.#connection.listen();
      this.#store.publish();
    }
  }

  #keep(command: Send): void {
    lastStoredAt = Math.max(lastStoredAt + 1, Date.now());
    this.#outbox?.put({ sessionId: this.#id, command, create: this.#mustCreate, at: lastStoredAt });
  }

  /** Takes up what an earlier page left unsent, ahead of what this one was given meanwhile. */
  #restore(): void {
    if (this.#outbox || this.#viewCopy.view) return;
    this.#outbox = Outbox.of(this.#endpoint);
    const stored = this.#outbox?.list().filter(({ sessionId }) => sessionId === this.#id) ?? [];
    const later = this.#pending.commands;
    this.#queue.ahead(() => {
      for (const { command, create, error } of stored) {
        this.#mustCreate ||= create;
        this.#pending.add(command);
        if (error) this.#pending.refused(command.id, toError(error));
        else this.#deliver(command).catch(() => {});
      }
    });
    for (const command of later) this.#keep(command);
    this.#pending.moveToEnd(later);
    if (stored.length > 0) this.#store.publish();
  }

  get #isLive(): boolean {
    return this.#connection.status === "live";
  }

  /** A sync wakes the object, so it is used only while the object is likely to be awake anyway. */
  get #isExpecting(): boolean {
    const isWaiting = this.#queue.isBusy || this.#pending.awaitsSync;
    return !this.#isLive || this.#mayLag || isWaiting || this.#viewCopy.view?.status === "running";
  }

  /** A session is created only if there is none to read, and never once it has been read. */
  async #ticket(): Promise<{ ticket: string }> {
    const ask = (): Promise<{ ticket: string }> =>
      this.#endpoint
        .request<{ ticket: string }>("POST", `${sessionPath(this.#id)}/ticket`, {})
        // A token that comes from a function has only now said whose it is.
        .finally(() => this.#restore());
    const ticket = await ask().catch(async (error: StetError) => {
      if (!this.#mustCreate || error.code !== "not_found") throw error;
      await this.#endpoint.call(this.#id, { type: "create" });
      return ask();
    });
    this.#mustCreate = false;
    return ticket;
  }

  #receive(frame: ServerFrame): void {
    if (frame.type === "view") this.#replace(frame.view as View<State, M>);
    else if (frame.type === "commit") this.#apply(frame);
    else if (frame.type === "ready") this.#reached(frame.seq);
    else if (frame.type === "ack") this.#acknowledged(frame.id, frame.result);
    else if (frame.type === "error") this.#refused(frame);
    // A catch-up is published whole, however long it takes to arrive.
    if (this.#isLive) this.#store.publishSoon();
  }

  #replace(view: View<State, M>): void {
    const old = this.#viewCopy.view;
    // Only in answer to a cursor can the server mean to take a handler back.
    if (this.#isLive && old?.log === view.log && view.seq < old.seq) return;
    this.#viewCopy.replace(view);
    this.#advanced();
  }

  #apply(commit: Commit): void {
    const outcome = this.#viewCopy.apply(commit);
    if (outcome === "missed") this.#connection.redial();
    if (outcome !== "applied") return;
    this.#advanced(commit);
    for (const chunk of commit.events.flatMap((event) =>
      event.type === "output" ? event.chunks : [],
    )) {
      if ("transient" in chunk && chunk.transient) this.#data.tell(() => chunk);
    }
  }

  #advanced(commit?: Commit): void {
    if (this.#viewCopy.view) this.#workspaceCopy.follow(this.#viewCopy.view, commit);
    this.#mayLag = true;
    this.#pending.match(this.#viewCopy.view);
  }

  /** The server has sent everything up to `seq`. False if some of it never came. */
  #reached(seq: number): boolean {
    if ((this.#viewCopy.view?.seq ?? -1) < seq) {
      this.#connection.redial();
      return false;
    }
    this.#connection.caughtUp();
    this.#queue.advance();
    return true;
  }

  #acknowledged(id: string, result: unknown): void {
    if (!id.startsWith(SYNC_PREFIX)) {
      this.#queue.acknowledged(id, result);
      return;
    }
    const { seq } = result as { seq: number };
    const sync = Number(id.slice(SYNC_PREFIX.length));
    if (!this.#reached(seq)) return;
    this.#pending.synced(sync);
    if (sync === this.#syncs && seq === this.#viewCopy.view?.seq) this.#mayLag = false;
  }

  #refused({ id, error }: ServerFrame & { type: "error" }): void {
    const isAboutFrame = error.code === "invalid" || error.code === "too_large";
    const isAboutCommand = id === undefined ? isAboutFrame : !id.startsWith(SYNC_PREFIX);
    if (isAboutCommand && error.code !== "unauthenticated") this.#queue.refused(id, error);
    else this.#connection.dismissed(error);
  }

  #lost(): void {
    if (this.#connection.status === "closed") this.#queue.close(this.#connection.error);
    else this.#queue.interrupted();
    this.#store.publish();
  }
}
