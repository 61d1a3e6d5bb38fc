import ReconnectingWebSocket from "partysocket/ws";
import { type ErrorBody, refuse, StetError, toError } from "../core/protocol/errors.ts";
import { PROBE_START, SUBPROTOCOL } from "../core/protocol/events.ts";
import type { Endpoint } from "./endpoint.ts";

/** `live` means caught up. `closed` is final: after `close()`, or with an `error` that says why. */
export type ConnectionStatus = "connecting" | "live" | "reconnecting" | "closed";

/** What a connection needs from the session or list that it feeds. */
export interface FrameHandler<Frame> {
  /** Where to connect. Asked before each attempt. */
  url(): string;
  /** Asked before each attempt. A browser is not told why an upgrade failed, but this is refused too. */
  ticket(): Promise<{ ticket: string }>;
  receive(frame: Frame): void;
  /** While frames are expected, quiet is questioned sooner, and with `check` instead of `ping`. */
  isExpecting(): boolean;
  /** Makes a frame that the server answers. */
  check(): string;
  /** The socket is gone, for now or for good. */
  lost(): void;
}

const CHECK_MS = 2_000;
const PING_MS = 20_000;
/** A `pong` cannot tell of a lost frame, so now and then even an idle socket gets a `check`. */
const PINGS_PER_CHECK = 15;
const PATIENCE_MS = 8_000;
const MAX_PATIENCE_MS = 120_000;
const CONNECT_MS = 15_000;
const REDIAL_MS = 1_000;

/** A socket that comes back by itself, notices silence, and ends only when it is refused. */
export class Connection<Frame> {
  status: ConnectionStatus = "connecting";
  error: StetError | null = null;
  readonly #endpoint: Endpoint;
  readonly #handler: FrameHandler<Frame>;
  #socket: ReconnectingWebSocket | null = null;
  #isOpen = false;
  #isAsking = false;
  #pings = 0;
  #redialedAt = -Infinity;
  #patienceMs = PATIENCE_MS;
  /** Waits for one thing at a time: quiet, then an answer, or the moment to dial again. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(endpoint: Endpoint, handler: FrameHandler<Frame>) {
    this.#endpoint = endpoint;
    this.#handler = handler;
    globalThis.addEventListener?.("online", this.#networkChanged);
    globalThis.addEventListener?.("offline", this.#networkChanged);
    this.#dial();
  }

  send(text: string): void {
    if (this.#isOpen) this.#socket?.send(text);
  }

  caughtUp(): void {
    if (this.#isOpen) this.status = "live";
  }

  /** Tests the socket now, unless an answer is already awaited. */
  ask(): void {
    if (!this.#isOpen || this.#isAsking) return;
    this.#isAsking = true;
    this.#after(this.#patienceMs, () => {
      // A large view on a slow link is silence too, and must get through in the end.
      this.#patienceMs = Math.min(this.#patienceMs * 2, MAX_PATIENCE_MS);
      this.redial();
    });
    const checks = this.#handler.isExpecting() || ++this.#pings % PINGS_PER_CHECK === 0;
    this.send(checks ? this.#handler.check() : "ping");
  }

  /** Starts the wait for quiet afresh. Call it when frames have become expected. */
  listen(): void {
    if (!this.#isOpen || this.#isAsking) return;
    this.#after(this.#handler.isExpecting() ? CHECK_MS : PING_MS, () => this.ask());
  }

  /** Acts on the error that the server sends before it closes, since the close may come late. */
  dismissed(error: ErrorBody): void {
    if (error.code === "not_found" || error.code === "forbidden") this.close(toError(error));
    else this.redial();
  }

  /** partysocket's own `reconnect` neither cuts a wait short nor limits its rate. */
  redial(): void {
    if (this.status === "closed") return;
    const waitMs = Math.min(Math.max(this.#redialedAt + REDIAL_MS - Date.now(), 0), REDIAL_MS);
    this.#redialedAt = Date.now() + waitMs;
    this.#hangUp();
    this.#after(waitMs, () => this.#dial());
    this.#lost();
  }

  close(error: StetError | null = null): void {
    if (this.status === "closed") return;
    this.status = "closed";
    this.error = error;
    globalThis.removeEventListener?.("online", this.#networkChanged);
    globalThis.removeEventListener?.("offline", this.#networkChanged);
    this.#hangUp();
    this.#lost();
  }

  readonly #networkChanged = (): void => (this.#isOpen ? this.ask() : this.redial());

  #dial(): void {
    const jitter = 1 + this.#endpoint.random();
    const socket = new ReconnectingWebSocket(
      () => this.#prepare(socket, async () => this.#handler.url().replace("http", "ws")),
      async () => [
        SUBPROTOCOL,
        `bearer.${(await this.#prepare(socket, () => this.#handler.ticket())).ticket}`,
      ],
      {
        WebSocket: this.#endpoint.options.WebSocket,
        minReconnectionDelay: 250 * jitter,
        maxReconnectionDelay: 5_000 * jitter,
        reconnectionDelayGrowFactor: 2,
        connectionTimeout: CONNECT_MS,
        maxEnqueuedMessages: 0,
      },
    ) as ReconnectingWebSocket;
    this.#socket = socket;
    socket.onopen = () => {
      this.#isOpen = true;
      this.listen();
    };
    socket.onmessage = ({ data }) => this.#heard(data);
    socket.onclose = () => {
      clearTimeout(this.#timer);
      this.#lost();
    };
  }

  /** partysocket asks even after it was closed, and retries whatever is thrown. */
  async #prepare<T>(socket: ReconnectingWebSocket, step: () => Promise<T>): Promise<T> {
    if (socket !== this.#socket) refuse("unavailable", "The connection is closed.");
    return step().catch((error: unknown) => {
      if (socket === this.#socket) this.#failed(error);
      throw error;
    });
  }

  #failed(error: unknown): void {
    const passes = (code: string): boolean => code === "unavailable" || code === "rate_limited";
    if (error instanceof StetError && !passes(error.code)) this.close(error);
    else if (this.status !== "closed") this.#lost();
  }

  #heard(data: string): void {
    this.#isAsking = false;
    this.#patienceMs = PATIENCE_MS;
    try {
      if (data.startsWith(PROBE_START)) this.send(data);
      else if (data !== "pong") this.#handler.receive(JSON.parse(data));
    } catch {
      // Whatever the frame held is now missing, so this socket cannot be followed further.
      this.redial();
    }
    this.listen();
  }

  #hangUp(): void {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = null;
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  #lost(): void {
    this.#isOpen = this.#isAsking = false;
    if (this.status !== "closed") this.status = "reconnecting";
    this.#handler.lost();
  }

  #after(ms: number, then: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, ms);
  }
}
