import WebSocket from "ws";
import { now, type Script, TOKEN_CHARS, textOf, tokensIn } from "./script.ts";

const PATIENCE_MS = 180_000;

/** One socket on a session. Each side's protocol fills in `text` and `turnsEnded`. */
export abstract class Viewer {
  /** The newest reply so far. */
  text = "";
  turnsEnded = 0;
  frames = 0;
  bytes = 0;
  /** When the text grew, and to how many tokens. */
  readonly arrivals: { at: number; tokens: number }[] = [];
  readonly socket: WebSocket;
  readonly #waiting = new Set<() => void>();
  #failure: unknown;

  constructor(url: string, protocols?: string, headers?: Record<string, string>) {
    this.socket = new WebSocket(url, protocols, { headers, perMessageDeflate: false });
    this.socket.on("message", (data: Buffer) => this.#receive(data));
    this.socket.on("error", (error) => this.#fail(error));
    this.socket.on("close", (code) => this.#fail(new Error(`The socket closed with ${code}.`)));
  }

  get tokens(): number {
    return this.text.length / TOKEN_CHARS;
  }

  /** Builds the frame that sends a message. It is apart from sending, so that it is not timed. */
  protected abstract request(text: string): string;
  /** Throws if the frame reports an error. */
  protected abstract applyReport(frame: unknown): void;

  /** Starts a turn, and returns when it was sent. */
  send(script: Script): number {
    const frame = Buffer.from(this.request(JSON.stringify(script)));
    this.text = "";
    this.arrivals.length = 0;
    const sentAt = now();
    this.socket.send(frame, { binary: false });
    return sentAt;
  }

  /** Runs a whole turn, checks its text, and returns its times from the send. */
  async turn(script: Script): Promise<{ firstTokenMs: number; endMs: number }> {
    const ended = this.ending();
    const sentAt = this.send(script);
    const endMs = (await ended) - sentAt;
    this.expect(tokensIn(script));
    return { firstTokenMs: (this.arrivals[0]?.at ?? Number.NaN) - sentAt, endMs };
  }

  /** Resolves with the time at which the next turn ends. */
  ending(): Promise<number> {
    const ended = this.turnsEnded;
    return this.until(() => this.turnsEnded > ended);
  }

  expect(tokens: number): void {
    if (this.text !== textOf(tokens))
      throw new Error(`A viewer has the wrong text: ${this.tokens} tokens, of ${tokens} sent.`);
  }

  /** Resolves with the time of the frame that made the condition true. */
  until(condition: () => boolean): Promise<number> {
    return new Promise((resolve, reject) => {
      const late = new Error("A viewer waited too long.");
      const timer = setTimeout(() => this.#fail(late), PATIENCE_MS).unref();
      const check = (): void => {
        if (condition()) resolve(now());
        else if (this.#failure) reject(this.#failure);
        else return;
        clearTimeout(timer);
        this.#waiting.delete(check);
      };
      this.#waiting.add(check);
      check();
    });
  }

  close(): void {
    this.socket.close(1000);
  }

  #receive(data: Buffer): void {
    const { tokens } = this;
    this.frames++;
    this.bytes += data.length;
    try {
      this.applyReport(JSON.parse(data.toString()));
    } catch (error) {
      this.#failure ??= error;
    }
    if (this.tokens > tokens) this.arrivals.push({ at: now(), tokens: this.tokens });
    for (const check of this.#waiting) check();
  }

  #fail(error: unknown): void {
    this.#failure ??= error;
    for (const check of this.#waiting) check();
  }
}
