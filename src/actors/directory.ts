import { DurableObject } from "cloudflare:workers";
import { refuse } from "../core/protocol/errors.ts";
import { CLOSE, type DirectoryFrame, TICKET_PREFIX } from "../core/protocol/events.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { SessionSummary, User } from "../core/protocol/types.ts";
import type { Caller } from "../core/session/access.ts";
import { EXPIRED } from "../engine/readers.ts";
import { Backlogs, closeSocket } from "../engine/sockets.ts";
import { Tickets } from "../engine/tickets.ts";
import {
  type DirectoryPage,
  DirectoryTable,
  type ListFilter,
  matches,
} from "../storage/directory-table.ts";
import { systemClock } from "../system/clock.ts";
import { logOf } from "../system/log.ts";
import { durableSql } from "./durable-sql.ts";
import { answerPings, answerUpgrade, openSockets } from "./upgrade.ts";

const PROBE = /^\{"type":"probe","id":"([\w-]+)"\}$/;

/** One user's or one team's list of sessions. Bind it, and give the binding to `defineSession` and `sessionRoutes`. */
export class Directory extends DurableObject {
  readonly #listing = new DirectoryTable(durableSql(this.ctx.storage));
  readonly #backlogs = new Backlogs(() => crypto.randomUUID());
  readonly #tickets = new Tickets(systemClock, FIXED_LIMITS.directorySockets);

  /** Private to Stet. Sessions call it from their jobs, at least once and in any order. */
  stetRecord(sessionId: string, number: number, session: SessionSummary | null): void {
    if (!this.#listing.record(sessionId, number, session)) return;
    const changed =
      session && JSON.stringify({ type: "session", session } satisfies DirectoryFrame);
    const removed = JSON.stringify({ type: "removed", id: sessionId } satisfies DirectoryFrame);
    for (const { socket, filter } of this.#readers()) {
      this.#send(socket, session && changed && matches(session, filter) ? changed : removed);
    }
  }

  /** Private to Stet. */
  stetList(after: string | undefined, limit: number, filter: ListFilter): DirectoryPage {
    return this.#listing.page(after, limit, filter);
  }

  /** Private to Stet. The ticket names this object by its id, since the user's id is a claim (A7). */
  stetTicket(user: User): { ticket: string } {
    return this.#tickets.add(`${TICKET_PREFIX}${this.ctx.id}.${crypto.randomUUID()}`, { user });
  }

  override fetch(request: Request): Response {
    const needs = { log: logOf(this.env), tickets: () => this.#tickets };
    return answerUpgrade(this.ctx, request, needs, (caller, query, accept) => {
      const filter = JSON.parse(query ?? "{}") as ListFilter;
      if (this.ctx.getWebSockets().length >= FIXED_LIMITS.directorySockets) {
        refuse("busy", `A list has at most ${FIXED_LIMITS.directorySockets} sockets.`);
      }
      answerPings(this.ctx);
      const page = this.#listing.page(undefined, FIXED_LIMITS.pageMessages, filter);
      const socket = accept();
      socket.serializeAttachment({ ...caller, filter });
      this.#send(socket, JSON.stringify({ type: "sessions", ...page } satisfies DirectoryFrame));
      this.alarm();
    });
  }

  override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    const probeId = typeof data === "string" && PROBE.exec(data)?.[1];
    const error = { code: "invalid", message: "This socket takes only ping and probes." };
    if (probeId) this.#backlogs.confirm(socket, probeId);
    else this.#send(socket, JSON.stringify({ type: "error", error } satisfies DirectoryFrame));
  }

  override webSocketClose(socket: WebSocket): void {
    closeSocket(socket, 1000);
    this.alarm();
  }

  override alarm(): void {
    const at = this.#readers().reduce(
      (first, { expiresAt }) => Math.min(first, expiresAt),
      Infinity,
    );
    const { storage } = this.ctx;
    // Rounded down, a fraction could give the running alarm's own time, and workerd would lose it.
    void (at === Infinity ? storage.deleteAlarm() : storage.setAlarm(Math.ceil(at)));
  }

  /** Ends the sockets whose tokens have expired, and returns the rest (A2). */
  #readers(): { socket: WebSocket; expiresAt: number; filter: ListFilter }[] {
    return openSockets(this.ctx).flatMap(([socket, attachment]) => {
      const { user, filter = {} } = attachment as Caller & { filter?: ListFilter };
      const expiresAt = typeof user?.exp === "number" ? user.exp * 1000 : Infinity;
      if (expiresAt > Date.now()) return { socket, expiresAt, filter };
      closeSocket(socket, CLOSE.expired, EXPIRED);
      return [];
    });
  }

  /** A reader that is dropped gets the newest page when it comes back (F5). */
  #send(socket: WebSocket, frame: string): void {
    const isBehind = this.#backlogs.bytesOf(socket) > FIXED_LIMITS.backlogFloorBytes;
    if (isBehind) closeSocket(socket, CLOSE.behind);
    else this.#backlogs.send(socket, frame);
  }
}
