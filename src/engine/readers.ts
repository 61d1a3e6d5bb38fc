import { type ErrorBody, refuse } from "../core/protocol/errors.ts";
import { CLOSE, type Commit, type ServerFrame } from "../core/protocol/events.ts";
import type { Role } from "../core/protocol/types.ts";
import { accessOf, authorize, type Caller, mayDecide } from "../core/session/access.ts";
import type { SessionData } from "../core/session/change.ts";
import { viewOf } from "../core/view/read.ts";
import type { CommitLog } from "../storage/log.ts";

export interface Socket {
  send(text: string): void;
  close(code: number, reason: string): void;
  /** Not documented for Cloudflare's network. Without it, no reader is found to be behind. */
  readonly bufferedAmount?: number;
}

interface Reader {
  caller: Caller;
  role: Role;
  expiresAt: number | null;
}

export const EXPIRED: ErrorBody = { code: "unauthenticated", message: "The token has expired." };
const WITHDRAWN: ErrorBody = { code: "not_found", message: "There is no such session." };

/** The sockets that watch a session. */
export class Readers {
  readonly #log: CommitLog;
  readonly #readers = new Map<Socket, Reader>();
  #nextExpiry: number | null = null;

  constructor(log: CommitLog) {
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

  /** L2. The frames that bring a new reader up to date, or a refusal. Send them, then `add` it. */
  catchUp(session: SessionData, caller: Caller, cursor: string | null): string[] {
    authorize(session, caller, "viewer");
    const { sockets } = session.settings.limits;
    if (this.size >= sockets) refuse("busy", `A session has at most ${sockets} sockets.`);
    const missed = cursor ? this.#missed(session, caller, cursor) : null;
    const frames = missed?.map((frame) => frameFor(session, caller, JSON.parse(frame), frame)) ?? [
      viewFrame(session, caller),
    ];
    return [...frames, JSON.stringify({ type: "ready", seq: session.seq } satisfies ServerFrame)];
  }

  #missed({ head, seq }: SessionData, { user }: Caller, cursor: string): string[] | null {
    const [, log, digits] =
      /^([^:]*):(\d+)$/.exec(cursor) ?? refuse("invalid", "A cursor is <log>:<seq>.");
    const from = Number(digits);
    const { sinceSeq = 0 } = head.members.find(({ userId }) => userId === user?.id) ?? {};
    return log === head.log && sinceSeq <= from && from <= seq ? this.#log.frames(from, seq) : null;
  }

  add(session: SessionData, socket: Socket, caller: Caller): void {
    const access = accessOf(session.head, caller, session.now);
    if (!access) {
      closeSocket(socket, CLOSE.withdrawn, WITHDRAWN);
      return;
    }
    this.#readers.set(socket, { caller, ...access });
    this.#noteExpiry(access.expiresAt);
  }

  remove(socket: Socket): void {
    const reader = this.#readers.get(socket);
    this.#readers.delete(socket);
    if (!reader?.expiresAt || reader.expiresAt !== this.#nextExpiry) return;
    this.#nextExpiry = null;
    for (const { expiresAt } of this.#readers.values()) this.#noteExpiry(expiresAt);
  }

  #noteExpiry(at: number | null): void {
    if (at !== null) this.#nextExpiry = Math.min(this.#nextExpiry ?? at, at);
  }

  /** Sends a commit, serialised once, to everyone who may still read it. */
  publish(session: SessionData, commit: Commit, frame: string | null): void {
    const { head, seq, now, settings } = session;
    const lapsed = this.#nextExpiry !== null && this.#nextExpiry <= now;
    const regraded =
      lapsed || head.accessSeq === seq || head.life !== "live" ? this.review(session) : null;
    if (frame === null) return;
    for (const [socket, { caller }] of this.#readers) {
      if ((socket.bufferedAmount ?? 0) > settings.limits.socketBacklogBytes) this.#drop(socket);
      else if (regraded?.has(socket)) this.#refresh(session, socket, caller);
      else sendFrame(socket, frameFor(session, caller, commit, frame));
    }
  }

  /** The view goes in place of the commit, so that no cursor can be past a role it never learnt. */
  #refresh(session: SessionData, socket: Socket, caller: Caller): void {
    try {
      sendFrame(socket, viewFrame(session, caller));
    } catch {
      // The commit is stored, so a read that fails now must not fail it.
      this.#drop(socket);
    }
  }

  /** Its reader resumes by cursor. */
  #drop(socket: Socket): void {
    this.remove(socket);
    closeSocket(socket, CLOSE.behind);
  }

  /** A2. Ends the sockets whose access has ended, and returns those whose role has changed. */
  review(session: SessionData): Set<Socket> {
    const regraded = new Set<Socket>();
    this.#nextExpiry = null;
    for (const [socket, reader] of this.#readers) {
      const access = accessOf(session.head, reader.caller, session.now);
      if (!access || (access.expiresAt ?? Infinity) <= session.now) {
        this.#readers.delete(socket);
        if (access) closeSocket(socket, CLOSE.expired, EXPIRED);
        else closeSocket(socket, CLOSE.withdrawn, WITHDRAWN);
        continue;
      }
      if (access.role !== reader.role) regraded.add(socket);
      reader.role = access.role;
      this.#noteExpiry(access.expiresAt);
    }
    return regraded;
  }
}

function viewFrame(session: SessionData, caller: Caller): string {
  return JSON.stringify({ type: "view", view: viewOf(session, caller) } satisfies ServerFrame);
}

export function commitFrame({ seq, events }: Commit): string {
  return JSON.stringify({ type: "commit", seq, events } satisfies ServerFrame);
}

/** Whether one may decide an approval is the only thing in a commit that differs by reader. */
function frameFor(session: SessionData, caller: Caller, commit: Commit, frame: string): string {
  if (!commit.events.some(({ type }) => type === "approval-requested")) return frame;
  const events = commit.events.map((event) =>
    event.type === "approval-requested"
      ? { ...event, canDecide: mayDecide(session, caller, event.call) }
      : event,
  );
  return commitFrame({ seq: commit.seq, events });
}

/** A socket that is closing throws. Its reader resumes by cursor, so nothing is lost. */
export function sendFrame(socket: Socket, frame: string): void {
  try {
    socket.send(frame);
  } catch {}
}

export function closeSocket(socket: Socket, code: number, error?: ErrorBody): void {
  if (error) sendFrame(socket, JSON.stringify({ type: "error", error } satisfies ServerFrame));
  try {
    socket.close(code, error?.code ?? "");
  } catch {}
}
