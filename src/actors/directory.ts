import { DurableObject } from "cloudflare:workers";
import { refuse } from "../core/errors.ts";
import { CLOSE, type DirectoryFrame, TICKET_PREFIX } from "../core/events.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import type { SessionSummary, User } from "../core/types.ts";
import { logOf } from "../runners/log.ts";
import { deliver, dismiss, EXPIRED } from "./audience.ts";
import { Listing, type ListingPage } from "./listing.ts";
import { durableSql } from "./sql.ts";
import { Tickets } from "./tickets.ts";
import { answerPings, answerUpgrade, openSockets } from "./upgrade.ts";

/** One user's list of sessions. Bind it, and give the binding to `defineSession` and `sessionRoutes`. */
export class Directory extends DurableObject {
  readonly #listing = new Listing(durableSql(this.ctx.storage));
  readonly #tickets = new Tickets(FIXED_LIMITS.directorySockets);

  /** Private to Stet. Sessions call it from their outboxes, at least once and in any order. */
  stetRecord(sessionId: string, number: number, session: SessionSummary | null): void {
    if (!this.#listing.record(sessionId, number, session)) return;
    const frame: DirectoryFrame = session
      ? { type: "session", session }
      : { type: "removed", id: sessionId };
    const text = JSON.stringify(frame);
    for (const { socket } of this.#readers()) deliver(socket, text);
  }

  /** Private to Stet. */
  stetList(after: string | undefined, limit: number): ListingPage {
    return this.#listing.page(after, limit);
  }

  /** Private to Stet. The ticket names this object by its id, since the user's id is a claim (A7). */
  stetTicket(user: User): { ticket: string } {
    return this.#tickets.add(`${TICKET_PREFIX}${this.ctx.id}.${crypto.randomUUID()}`, { user });
  }

  override fetch(request: Request): Response {
    const needs = { log: logOf(this.env), tickets: () => this.#tickets };
    return answerUpgrade(this.ctx, request, needs, (_caller, _cursor, accept) => {
      if (this.ctx.getWebSockets().length >= FIXED_LIMITS.directorySockets) {
        refuse("busy", `A list has at most ${FIXED_LIMITS.directorySockets} sockets.`);
      }
      answerPings(this.ctx);
      const page = this.#listing.page(undefined, FIXED_LIMITS.pageMessages);
      deliver(accept(), JSON.stringify({ type: "sessions", ...page } satisfies DirectoryFrame));
      this.alarm();
    });
  }

  override webSocketMessage(socket: WebSocket): void {
    const error = { code: "invalid", message: "This socket takes only ping." };
    deliver(socket, JSON.stringify({ type: "error", error } satisfies DirectoryFrame));
  }

  override webSocketClose(socket: WebSocket): void {
    dismiss(socket, 1000);
    this.alarm();
  }

  override alarm(): void {
    const at = this.#readers().reduce(
      (first, { expiresAt }) => Math.min(first, expiresAt),
      Infinity,
    );
    void (at === Infinity ? this.ctx.storage.deleteAlarm() : this.ctx.storage.setAlarm(at));
  }

  /** A2. Ends the sockets whose tokens have expired, and returns the rest. */
  #readers(): { socket: WebSocket; expiresAt: number }[] {
    return openSockets(this.ctx).flatMap(([socket, { user }]) => {
      const expiresAt = typeof user?.exp === "number" ? user.exp * 1000 : Infinity;
      if (expiresAt > Date.now()) return { socket, expiresAt };
      dismiss(socket, CLOSE.expired, EXPIRED);
      return [];
    });
  }
}
