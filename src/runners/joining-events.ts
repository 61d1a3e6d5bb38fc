import { type DeltaEvent, readDelta } from "./joining-deltas.ts";

/** Two line ends in a row, in any of the three spellings, end a server-sent event. */
const BLANK_LINE = /(?:\r\n|\n|\r(?!\n)){2}/g;
const LONGEST_LINE_END = "\r\n".length;

/** A stream that outruns the timer is passed on by size. */
export const HELD_CHARS = 64 * 1024;

/**
 * Turns the text of an event stream into that of an equivalent one with fewer events. It holds back
 * the newest run of deltas and an unfinished event, and nothing else. Order never changes.
 */
export class EventJoiner {
  /** Text that has nothing more to wait for. */
  #ready = "";
  /**
   * The newest delta, with the joined text of the deltas before it. `raw` is its original event, if nothing
   * was joined.
   */
  #held: { delta: DeltaEvent; text: string; raw: string | null } | null = null;
  #unfinished = "";
  /** How much of `#unfinished` has been passed on already. Such an event is not joined. */
  #passed = 0;
  #hasSpoken = false;

  get isHolding(): boolean {
    return this.#held !== null || this.#unfinished.length > this.#passed;
  }

  /** Takes the next piece of the stream, and returns what must be passed on now. */
  push(piece: string): string {
    const text = this.#unfinished + piece;
    let start = 0;
    BLANK_LINE.lastIndex = 0;
    while (BLANK_LINE.test(text)) {
      this.#add(text.slice(start, BLANK_LINE.lastIndex));
      start = BLANK_LINE.lastIndex;
    }
    this.#unfinished = text.slice(start);
    const heldChars = (this.#held?.text.length ?? 0) + this.#unfinished.length;
    return heldChars > HELD_CHARS ? this.release() : this.#takeReady();
  }

  /** Returns all that is held. */
  release(): string {
    this.#endRun();
    this.#ready += this.#unfinished.slice(this.#passed);
    // The end is kept, because it may be the first half of the blank line.
    this.#unfinished = this.#unfinished.slice(-LONGEST_LINE_END);
    this.#passed = this.#unfinished.length;
    return this.#takeReady();
  }

  #add(raw: string): void {
    const delta = this.#passed === 0 ? readDelta(raw) : null;
    if (delta && delta.key === this.#held?.delta.key) {
      this.#held = { delta, text: this.#held.text + delta.text, raw: null };
      return;
    }
    this.#endRun();
    // The first token waits for nothing (L5).
    if (delta && this.#hasSpoken) this.#held = { delta, text: delta.text, raw };
    else this.#ready += raw.slice(this.#passed);
    this.#hasSpoken ||= delta !== null;
    this.#passed = 0;
  }

  #endRun(): void {
    if (this.#held) this.#ready += this.#held.raw ?? this.#held.delta.write(this.#held.text);
    this.#held = null;
  }

  #takeReady(): string {
    const ready = this.#ready;
    this.#ready = "";
    return ready;
  }
}
