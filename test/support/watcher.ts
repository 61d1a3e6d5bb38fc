import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { WebSocket } from "ws";
import { reduce } from "../../src/core/fold/reduce.ts";
import { type SessionEvent, SUBPROTOCOL } from "../../src/core/protocol/events.ts";
import type { Message, View } from "../../src/core/protocol/types.ts";
import type { Json } from "./json.ts";
import { eventually, type Falsy, WAIT_MS } from "./wait.ts";

export interface WatchOptions {
  /** Resumes from this view: its cursor is sent, and missed commits are applied to it. */
  from?: View;
  /** A raw cursor, for ones that no view has. */
  cursor?: string;
  headers?: Record<string, string>;
  /** Sends the token as a browser does, in the `bearer.<token>` subprotocol. */
  browser?: boolean;
}

/** The HTTP answer that came instead of a socket. */
export class UpgradeRefused extends Error {
  readonly status: number;
  readonly body: Json;

  constructor(status: number, body: string) {
    super(`The upgrade was refused with ${status}: ${body}`);
    this.status = status;
    this.body = body.startsWith("{") ? JSON.parse(body) : body;
  }
}

/** The text parts of a message, joined. */
export function textOf(message: Pick<Message, "parts"> | undefined): string {
  return (message?.parts ?? []).map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** A real socket that records every frame and folds them into a view. It never reconnects. */
export class Watcher {
  readonly socket: WebSocket;
  readonly opened: Promise<void>;
  readonly closed: Promise<{ code: number; reason: string }>;
  /** Every frame so far, parsed. The heartbeat's answer is recorded as `{ type: "pong" }`. */
  readonly frames: Json[] = [];
  #view: View | undefined;
  /** Why no more can be waited for. */
  #ended: string | undefined;
  readonly #waiting = new Set<() => void>();

  constructor(url: string, token: string | null, { from, headers, browser }: WatchOptions) {
    this.#view = from;
    const protocols = token && browser ? [SUBPROTOCOL, `bearer.${token}`] : [SUBPROTOCOL];
    const authorization = token && !browser ? { authorization: `Bearer ${token}` } : {};
    const socket = new WebSocket(url, protocols, {
      headers: { ...authorization, ...headers },
      // Compression costs more than the rest of a large frame. The client's own tests have it on.
      perMessageDeflate: false,
    });
    this.socket = socket;
    this.opened = new Promise((resolve, reject) => {
      socket.on("open", resolve).on("error", reject);
      socket.on("unexpected-response", (_request, response) => {
        text(response)
          .then((body) => reject(new UpgradeRefused(response.statusCode ?? 0, body)), reject)
          .finally(() => socket.terminate());
      });
    });
    this.closed = new Promise((resolve) => {
      socket.on("close", (code, reason) => {
        this.#ended ??= `The socket closed with ${code}`;
        this.#notify();
        resolve({ code, reason: String(reason) });
      });
    });
    socket.on("message", (data) => this.#receive(String(data)));
  }

  get view(): View {
    if (!this.#view) throw new Error("No view has arrived.");
    return this.#view;
  }

  /** The events of every commit so far. */
  get events(): SessionEvent[] {
    return this.frames.flatMap((frame) => (frame.type === "commit" ? frame.events : []));
  }

  /** Resolves with the first view, from now on, that satisfies the predicate. */
  until(predicate: (view: View) => unknown, timeoutMs = WAIT_MS): Promise<View> {
    return this.#wait(
      () => this.#view && Boolean(predicate(this.#view)) && this.#view,
      predicate,
      timeoutMs,
    );
  }

  /** Resolves with the first frame, past or future, that satisfies the predicate. */
  frame(predicate: (frame: Json) => unknown, timeoutMs = WAIT_MS): Promise<Json> {
    return this.#wait(() => this.frames.find(predicate), predicate, timeoutMs);
  }

  /** Resolves with the view once that turn has an outcome. */
  turnEnded(turnId: string): Promise<View> {
    return this.until((view) => view.turns.some(({ id, outcome }) => id === turnId && outcome));
  }

  /** Sends a command and resolves with its `ack` or `error` frame. It makes an id if none is given. */
  command(command: { type: string; id?: string; [field: string]: unknown }): Promise<Json> {
    const id = command.id ?? randomUUID();
    const seen = this.frames.length;
    this.socket.send(JSON.stringify({ ...command, id }));
    const answer = () => this.frames.slice(seen).find((frame) => frame.id === id);
    return this.#wait(answer, `an answer to ${command.type}`, WAIT_MS);
  }

  /** Drops the connection with no closing handshake, as a lost network does. */
  async close(): Promise<void> {
    this.socket.terminate();
    await this.closed;
  }

  /** Resolves once the server has sent its close frame. workerd may end the connection 10 s after that. */
  async dismissed(): Promise<{ code: number; reason: string }> {
    await eventually(() => this.socket.readyState !== WebSocket.OPEN);
    await this.close();
    return this.closed;
  }

  #receive(data: string): void {
    const frame = data === "pong" ? { type: "pong" } : JSON.parse(data);
    if (frame.type === "probe") this.socket.send(data);
    else this.frames.push(frame);
    if (frame.type === "view") this.#view = frame.view;
    if (frame.type === "commit" && this.#view) {
      const next = frame.seq === this.#view.seq + 1 && reduce(this.#view, frame);
      if (next) this.#view = next;
      else this.#ended ??= `Commit ${frame.seq} does not apply to view ${this.#view.seq}`;
    }
    this.#notify();
  }

  #notify(): void {
    for (const check of this.#waiting) check();
  }

  #wait<T>(probe: () => T | Falsy, wanted: unknown, timeoutMs: number): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    const fail = (why: string) => {
      const last = JSON.stringify(this.frames.slice(-3)).slice(-2_000);
      reject(new Error(`${why} while waiting for ${wanted}\nLast frames: ${last}`));
    };
    const check = () => {
      try {
        const value = probe();
        if (value) resolve(value);
        else if (this.#ended) fail(this.#ended);
      } catch (error) {
        reject(error);
      }
    };
    const timer = setTimeout(fail, timeoutMs, `${timeoutMs} ms passed`);
    this.#waiting.add(check);
    check();
    return promise.finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(check);
    });
  }
}
