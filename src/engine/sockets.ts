import type { ErrorBody } from "../core/protocol/errors.ts";
import type { ProbeFrame, ServerFrame } from "../core/protocol/events.ts";
import { byteLength } from "../core/protocol/json.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";

export interface Socket {
  send(text: string): void;
  close(code: number, reason: string): void;
  /** Local workerd has it, and Cloudflare does not document it. */
  readonly bufferedAmount?: number;
}

interface Unconfirmed {
  bytes: number;
  /** The probe that is on its way, and how many of those bytes went before it. */
  probe?: { id: string; bytes: number };
}

/**
 * Sends frames, and knows the most that may still be queued for each socket. Where the runtime does not say,
 * that is all that was sent since the last probe that the reader sent back (F5).
 */
export class Backlogs {
  readonly #newId: () => string;
  readonly #unconfirmed = new WeakMap<Socket, Unconfirmed>();

  constructor(newId: () => string) {
    this.#newId = newId;
  }

  bytesOf(socket: Socket): number {
    return socket.bufferedAmount ?? this.#unconfirmed.get(socket)?.bytes ?? 0;
  }

  send(socket: Socket, frame: string): void {
    sendFrame(socket, frame);
    if (socket.bufferedAmount !== undefined) return;
    const sent = this.#unconfirmed.get(socket) ?? { bytes: 0 };
    this.#unconfirmed.set(socket, sent);
    sent.bytes += byteLength(frame);
    this.#probe(socket, sent);
  }

  /** Takes a probe that has come back. Its id cannot be guessed, so the reader has read all before it. */
  confirm(socket: Socket, id: string): void {
    const sent = this.#unconfirmed.get(socket);
    if (sent?.probe?.id !== id) return;
    sent.bytes -= sent.probe.bytes;
    sent.probe = undefined;
    this.#probe(socket, sent);
  }

  #probe(socket: Socket, sent: Unconfirmed): void {
    if (sent.probe || sent.bytes < FIXED_LIMITS.probeBytes) return;
    sent.probe = { id: this.#newId(), bytes: sent.bytes };
    sendFrame(socket, JSON.stringify({ type: "probe", id: sent.probe.id } satisfies ProbeFrame));
  }
}

/** A socket that is closing throws. Its reader resumes by cursor, so nothing is lost. */
function sendFrame(socket: Socket, frame: string): void {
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
