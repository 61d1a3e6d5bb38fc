import { refuse } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Caller } from "../core/session/access.ts";
import type { Clock } from "../system/clock.ts";

/**
 * A browser can only give a socket its credential in a header that request logs keep. A ticket stands in for
 * it there, and is spent before any log is written. Tickets are held in memory, and their timers keep the
 * object awake. A client whose ticket was lost in a restart asks for another (A7).
 */
export class Tickets {
  readonly #held = new Map<string, { caller: Caller; cancel: () => void }>();
  readonly #clock: Clock;
  readonly #limit: number;

  constructor(clock: Clock, limit: number) {
    this.#clock = clock;
    this.#limit = limit;
  }

  /** Past the limit the oldest ticket is dropped, so that nobody can lock others out by taking many. */
  add(ticket: string, caller: Caller): { ticket: string } {
    const [oldest] = this.#held.keys();
    if (oldest !== undefined && this.#held.size >= this.#limit) this.#remove(oldest);
    const cancel = this.#clock.setTimer(FIXED_LIMITS.ticketMs, () => this.#remove(ticket));
    this.#held.set(ticket, { caller, cancel });
    return { ticket };
  }

  spend(ticket: string): Caller {
    const caller = this.#remove(ticket);
    const hasExpired = Number(caller?.user?.exp) * 1000 <= this.#clock.now();
    if (!caller || hasExpired) refuse("unauthenticated", "That ticket is used or too old.");
    return caller;
  }

  #remove(ticket: string): Caller | undefined {
    const held = this.#held.get(ticket);
    this.#held.delete(ticket);
    held?.cancel();
    return held?.caller;
  }
}
