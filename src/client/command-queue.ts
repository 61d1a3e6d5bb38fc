import type { Command } from "../core/commands/table.ts";
import { ADMIT_MS, ENVELOPE_BYTES } from "../core/protocol/client-limits.ts";
import { type ErrorBody, RaisedError, type StetError, toError } from "../core/protocol/errors.ts";
import { backOffMs, toJson } from "./endpoint.ts";

interface Transports {
  isLive(): boolean;
  socket(frame: string): void;
  http(command: Command): Promise<unknown>;
  random(): number;
}

interface QueuedCommand {
  id: string;
  frame: string;
  transport: "socket" | "http";
  /** A stop that names its turn depends on no earlier command, and must not wait behind one. */
  isUrgent: boolean;
  status: "waiting" | "sent" | "resting";
  failures: number;
  timer?: ReturnType<typeof setTimeout>;
  resolve(result: unknown): void;
  reject(error: StetError): void;
}

/**
 * A frame of this length fits under any server's limits, at three bytes a character. A longer
 * command goes over HTTP, where a refusal names it and its upload holds up no heartbeat.
 */
const FRAME_CHARS = ENVELOPE_BYTES / 4;
const RESEND_MS = ADMIT_MS + 5_000;

/**
 * Delivers each command until it is answered. They go one at a time: if two were in flight, the
 * second could overtake a first that was answered `unavailable`.
 */
export class CommandQueue {
  readonly #transports: Transports;
  readonly #commands = new Set<QueuedCommand>();
  #closed: StetError | null = null;

  constructor(transports: Transports) {
    this.#transports = transports;
  }

  get isBusy(): boolean {
    return this.#commands.size > 0;
  }

  /** After an abort it is never sent again. */
  deliver(command: Command & { id: string }, signal?: AbortSignal): Promise<unknown> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.#closed) throw this.#closed;
      const frame = toJson(command);
      // Deleting a session, or leaving it, ends the socket that would carry the answer.
      const endsSocket = command.type === "delete" || command.type === "remove-member";
      const transport = frame.length > FRAME_CHARS || endsSocket ? "http" : "socket";
      const isUrgent = command.type === "stop" && command.turnId !== undefined;
      const { id } = command;
      const queued: QueuedCommand = {
        id,
        frame,
        transport,
        isUrgent,
        status: "waiting",
        failures: 0,
        resolve,
        reject,
      };
      signal?.addEventListener("abort", () => {
        reject(signal.reason);
        this.#remove(queued);
      });
      this.#commands.add(queued);
      this.advance();
    });
  }

  /** Lets whatever `add` delivers go first. Call it only before any command has been sent. */
  ahead(add: () => void): void {
    const later = [...this.#commands];
    this.#commands.clear();
    add();
    for (const queued of later) this.#commands.add(queued);
  }

  /** Sends whatever is due. */
  advance(): void {
    if (!this.#transports.isLive()) return;
    const [first] = this.#commands;
    for (const queued of this.#commands) {
      if (queued.status === "waiting" && (queued === first || queued.isUrgent)) this.#send(queued);
    }
  }

  acknowledged(id: string, result: unknown): void {
    const queued = this.#onSocket(id);
    if (queued) this.#done(queued, result);
  }

  /** The server gives no id for a frame that it could not read. That is the oldest in flight. */
  refused(id: string | undefined, error: ErrorBody): void {
    const queued = this.#onSocket(id);
    if (queued) this.#failed(queued, toError(error));
  }

  /** The socket is gone, and its answers with it. */
  interrupted(): void {
    for (const queued of this.#commands) {
      if (queued.transport === "socket" || queued.status === "resting")
        this.#mark(queued, "waiting");
    }
  }

  /** Fails every command, except that a request in flight still gets its own answer. */
  close(error: StetError | null): void {
    this.#closed =
      error ?? new RaisedError("unavailable", "The session was closed with no answer.");
    this.interrupted();
    for (const queued of this.#commands) {
      if (queued.status === "waiting") this.#failed(queued, this.#closed);
    }
  }

  #onSocket(id: string | undefined): QueuedCommand | undefined {
    return [...this.#commands].find(
      (queued) =>
        queued.transport === "socket" &&
        (id === undefined ? queued.status === "sent" : queued.id === id),
    );
  }

  #send(queued: QueuedCommand): void {
    if (queued.transport === "socket") {
      this.#mark(queued, "sent", RESEND_MS);
      this.#transports.socket(queued.frame);
      return;
    }
    this.#mark(queued, "sent");
    this.#transports.http(JSON.parse(queued.frame)).then(
      (result) => this.#done(queued, result),
      (error: StetError) => this.#failed(queued, error),
    );
  }

  #done(queued: QueuedCommand, result: unknown): void {
    queued.resolve(result);
    this.#remove(queued);
  }

  #failed(queued: QueuedCommand, error: StetError): void {
    if (error.code === "unavailable" && !this.#closed) {
      this.#mark(queued, "resting", backOffMs(queued.failures++, this.#transports.random()));
      return;
    }
    queued.reject(error);
    this.#remove(queued);
  }

  #remove(queued: QueuedCommand): void {
    clearTimeout(queued.timer);
    this.#commands.delete(queued);
    this.advance();
  }

  #mark(queued: QueuedCommand, status: QueuedCommand["status"], againMs?: number): void {
    clearTimeout(queued.timer);
    queued.status = status;
    if (againMs === undefined) return;
    queued.timer = setTimeout(() => {
      queued.status = "waiting";
      this.advance();
    }, againMs);
  }
}
