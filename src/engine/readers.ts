import { reduceDraft } from "../core/fold/draft.ts";
import { type ErrorBody, refuse } from "../core/protocol/errors.ts";
import { CLOSE, type Commit, type ServerFrame } from "../core/protocol/events.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { type Access, accessOf, authorizeReader, type Caller } from "../core/session/access.ts";
import type { SessionData } from "../core/session/change.ts";
import { needsView } from "../core/view/outside-events.ts";
import type { CommitLog } from "../storage/log.ts";
import { framesOf, type Published, viewFrame } from "./frames-for-readers.ts";
import { type Backlogs, closeSocket, type Socket } from "./sockets.ts";

interface Reader extends Access {
  caller: Caller;
}

export const EXPIRED: ErrorBody = { code: "unauthenticated", message: "The token has expired." };
const WITHDRAWN: ErrorBody = { code: "not_found", message: "There is no such session." };

/** The sockets that watch a session. */
export class Readers {
  readonly backlogs: Backlogs;
  readonly #log: CommitLog;
  readonly #readers = new Map<Socket, Reader>();
  #nextExpiry: number | null = null;

  constructor(log: CommitLog, backlogs: Backlogs) {
    this.backlogs = backlogs;
    this.#log = log;
  }

  get size(): number {
    return this.#readers.size;
  }

  get nextExpiry(): number | null {
    return this.#nextExpiry;
  }

  callerOf(socket: Socket): Caller | undefined {
    return this.#readers.get(socket)?.caller;
  }

  /** The frames that bring a new reader up to date, or a refusal. Send them, then `add` it (L2). */
  catchUp(session: SessionData, caller: Caller, cursor: string | null): string[] {
    const access = authorizeReader(session, caller);
    const { sockets } = session.settings.limits;
    if (this.size >= sockets) refuse("busy", `A session has at most ${sockets} sockets.`);
    const frames = (cursor && this.#missed(session, { caller, ...access }, cursor)) || [
      viewFrame(session, caller),
    ];
    return [...frames, JSON.stringify({ type: "ready", seq: session.seq } satisfies ServerFrame)];
  }

  #missed(session: SessionData, { caller, kind, role }: Reader, cursor: string): string[] | null {
    const { head, seq } = session;
    const [, log, digits] =
      /^([^:]*):(\d+)$/.exec(cursor) ?? refuse("invalid", "A cursor is <log>:<seq>.");
    const from = Number(digits);
    const member = head.members.find(({ userId }) => userId === caller.user?.id);
    // A role that claims have changed may not be the one that the reader's view was made for.
    const isSameRole = !member || (member.role === role && member.sinceSeq <= from);
    const frames = log === head.log && isSameRole && from <= seq && this.#log.frames(from, seq);
    let draft = kind === "full" || from === seq ? null : this.#log.draftAt(from);
    if (!frames || draft === undefined) return null;

    const missed: string[] = [];
    for (const frame of frames) {
      const commit = JSON.parse(frame) as Commit;
      if (needsView(commit, kind)) return null;
      missed.push(framesOf(session, { ...commit, frame, draft })(caller, kind));
      if (kind !== "full") draft = commit.events.reduce(reduceDraft, draft);
    }
    return missed;
  }

  add(session: SessionData, socket: Socket, caller: Caller): void {
    const access = accessOf(session, caller);
    if (!access) {
      closeSocket(socket, CLOSE.withdrawn, WITHDRAWN);
      return;
    }
    this.#readers.set(socket, { caller, ...access });
    this.#trackExpiry(access.expiresAt);
  }

  remove(socket: Socket): void {
    const reader = this.#readers.get(socket);
    this.#readers.delete(socket);
    if (!reader?.expiresAt || reader.expiresAt !== this.#nextExpiry) return;
    this.#nextExpiry = null;
    for (const { expiresAt } of this.#readers.values()) this.#trackExpiry(expiresAt);
  }

  #trackExpiry(at: number | null): void {
    if (at !== null) this.#nextExpiry = Math.min(this.#nextExpiry ?? at, at);
  }

  /** Sends a commit, serialised once for each kind of reader, to everyone who may still read it. */
  publish(session: SessionData, commit: Published | null): void {
    const { head, seq, now } = session;
    const lapsed = this.#nextExpiry !== null && this.#nextExpiry <= now;
    const withNewRole =
      lapsed || head.accessSeq === seq || head.life !== "live" ? this.review(session) : null;
    if (commit === null || this.size === 0) return;
    const frameFor = framesOf(session, commit);
    this.dropSlow(session);
    for (const [socket, { caller, kind }] of this.#readers) {
      if (withNewRole?.has(socket) || needsView(commit, kind))
        this.#refresh(session, socket, caller);
      else this.backlogs.send(socket, frameFor(caller, kind));
    }
  }

  /** The readers that are behind share one limit, and those past their share are dropped (F5). */
  dropSlow({ settings }: SessionData, sockets: Iterable<Socket> = this.#readers.keys()): void {
    const limit = settings.limits.socketBacklogBytes;
    const floor = Math.min(limit, FIXED_LIMITS.backlogFloorBytes);
    const behind = [...sockets].filter((socket) => this.backlogs.bytesOf(socket) > floor);
    for (const socket of behind)
      if (this.backlogs.bytesOf(socket) > limit / behind.length) this.#drop(socket);
  }

  /**
   * Sends a whole view in place of the commit, so that a reader's cursor never passes a change of role that
   * it has not seen.
   */
  #refresh(session: SessionData, socket: Socket, caller: Caller): void {
    try {
      this.backlogs.send(socket, viewFrame(session, caller));
    } catch {
      // The commit is stored, so a read that fails now must not fail it.
      this.#drop(socket);
    }
  }

  /** Closes a socket. Its reader reconnects and resumes from its cursor. */
  #drop(socket: Socket): void {
    this.remove(socket);
    closeSocket(socket, CLOSE.behind);
  }

  /** Ends the sockets whose access has ended, and returns those whose role has changed (A2). */
  review(session: SessionData): Set<Socket> {
    const withNewRole = new Set<Socket>();
    this.#nextExpiry = null;
    for (const [socket, reader] of this.#readers) {
      const access = accessOf(session, reader.caller);
      if (!access || (access.expiresAt ?? Infinity) <= session.now) {
        this.#readers.delete(socket);
        if (access) closeSocket(socket, CLOSE.expired, EXPIRED);
        else closeSocket(socket, CLOSE.withdrawn, WITHDRAWN);
        continue;
      }
      if (access.role !== reader.role) withNewRole.add(socket);
      Object.assign(reader, access);
      this.#trackExpiry(access.expiresAt);
    }
    return withNewRole;
  }
}
