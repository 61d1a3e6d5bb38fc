import { type ErrorBody, StetError, toError } from "../core/protocol/errors.ts";
import { PROBE_START, SUBPROTOCOL } from "../core/protocol/events.ts";
import { backOffMs, type Endpoint } from "./endpoint.ts";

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
/** A socket that lasted this long starts the back-off afresh. */
const STEADY_MS = 5_000;

/** A socket that comes back by itself, notices silence, and ends only when it is refused. */
export class Connection<Frame> {
  status: ConnectionStatus = "connecting";
  error: StetError | null = null;
  readonly #endpoint: Endpoint;
  readonly #handler: FrameHandler<Frame>;
  #socket: WebSocket | null = null;
  /** Counts hang-ups, so that a ticket that arrives after one is not used. */
  #attempt = 0;
  #failures = 0;
  #isOpen = false;
  #isAsking = false;
  #pings = 0;
  #redialedAt = -Infinity;
  #patienceMs = PATIENCE_MS;
  /** Waits for one thing at a time: the socket's opening, quiet, an answer, or the moment to dial. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(endpoint: Endpoint, handler: FrameHandler<Frame>) {
    this.#endpoint = endpoint;
    this.#handler = handler;
    globalThis.addEventListener?.("online", this.#networkChanged);
    globalThis.addEventListener?.("offline", this.#networkChanged);
    this.#after(0, () => this.#dial());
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

  /** Cuts a back-off short, at most once a second. */
  redial(): void {
    if (this.status === "closed") return;
    const waitMs = Math.min(Math.max(this.#redialedAt + REDIAL_MS - Date.now(), 0), REDIAL_MS);
    this.#redialedAt = Date.now() + waitMs;
    this.#failures = 0;
    this.#dialAfter(waitMs);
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

  async #dial(): Promise<void> {
    const attempt = this.#attempt;
    try {
      const { ticket } = await this.#handler.ticket();
      if (attempt === this.#attempt) this.#open(ticket);
    } catch (error) {
      if (attempt !== this.#attempt) return;
      const passes = (code: string): boolean => code === "unavailable" || code === "rate_limited";
      if (error instanceof StetError && !passes(error.code)) this.close(error);
      else this.#backOff();
    }
  }

  #open(ticket: string): void {
    const Socket = this.#endpoint.options.WebSocket ?? WebSocket;
    const url = this.#handler.url().replace("http", "ws");
    const socket = new Socket(url, [SUBPROTOCOL, `bearer.${ticket}`]) as WebSocket;
    let openedAt = Infinity;
    this.#socket = socket;
    this.#after(CONNECT_MS, () => this.#backOff());
    const on = (type: string, heard: (event: MessageEvent) => void): void =>
      socket.addEventListener(type, (event) => {
        if (socket === this.#socket) heard(event as MessageEvent);
      });
    const dropped = (): void => {
      if (Date.now() - openedAt > STEADY_MS) this.#failures = 0;
      this.#backOff();
    };
    on("open", () => {
      openedAt = Date.now();
      this.#isOpen = true;
      this.listen();
    });
    on("message", ({ data }) => this.#heard(data));
    on("close", dropped);
    on("error", dropped);
  }

  #backOff(): void {
    this.#dialAfter(backOffMs(this.#failures++, this.#endpoint.random()));
  }

  #dialAfter(ms: number): void {
    this.#hangUp();
    this.#after(ms, () => this.#dial());
    this.#lost();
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
    this.#attempt++;
    socket?.close();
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
