import type { Caller } from "../core/access.ts";
import { refuse } from "../core/errors.ts";
import { FIXED_LIMITS } from "../core/limits.ts";

/**
 * A7. A browser can only give a socket its credential in a header that request logs keep. A ticket
 * stands in for it there, and is spent before any log is written. Tickets are held in memory, and
 * their timers keep the object awake. A client whose ticket was lost in a restart asks for another.
 */
export class Tickets {
  readonly #held = new Map<string, { caller: Caller; timer: ReturnType<typeof setTimeout> }>();
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Past the limit the oldest goes, so that nobody can lock others out by hoarding. */
  add(ticket: string, caller: Caller): { ticket: string } {
    const [oldest] = this.#held.keys();
    if (oldest !== undefined && this.#held.size >= this.#limit) this.#remove(oldest);
    const timer = setTimeout(() => this.#remove(ticket), FIXED_LIMITS.ticketMs);
    this.#held.set(ticket, { caller, timer });
    return { ticket };
  }

  spend(ticket: string): Caller {
    return this.#remove(ticket) ?? refuse("unauthenticated", "That ticket is used or too old.");
  }

  #remove(ticket: string): Caller | undefined {
    const held = this.#held.get(ticket);
    this.#held.delete(ticket);
    if (held) clearTimeout(held.timer);
    return held?.caller;
  }
}
