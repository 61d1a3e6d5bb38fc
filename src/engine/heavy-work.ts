import { RaisedError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { type Clock, sleep } from "../system/clock.ts";

const POLL_MS = 50;
const RENEW_MS = 2_000;

/** A reservation that has not been renewed for this long may belong to an object or a request that died. */
const LAPSE_MS = 8_000;

interface Reservation {
  bytes: number;
  lapsesAt: number;
  /** It has missed a renewal. A busy isolate runs every timer late, so it gets one more chance. */
  isOverdue?: boolean;
  /** `passed` if it was let in before a larger one that waits. */
  status: "waiting" | "held" | "passed";
}

/**
 * The memory budget for work that needs megabytes, shared by everything in one isolate. Work is admitted in
 * order of arrival, and work that is larger than the whole budget runs alone. Small work may overtake large
 * work that waits, using the part of the budget that the largest work can never need (F4).
 *
 * An object that is reset runs no `finally`, so a reservation lasts only while its owner's timer renews it. Each
 * waiter polls on its own timer, because workerd ties a promise to the request that made it.
 */
export class HeavyWork {
  readonly #limitBytes: number;
  readonly #passingBytes: number;
  /** In the order that they came. */
  readonly #reservations = new Set<Reservation>();

  #uploads: HeavyWork | undefined;
  #answers: HeavyWork | undefined;
  #idleRuns: HeavyWork | undefined;

  constructor(
    limitBytes: number = FIXED_LIMITS.heavyBytes,
    largestBytes: number = FIXED_LIMITS.heavyRunBytes,
  ) {
    this.#limitBytes = limitBytes;
    this.#passingBytes = limitBytes - largestBytes;
  }

  /**
   * Waits until `bytes` are free, and returns the function that gives them back. Aborting `signal`
   * gives them back too. Throws `busy` after `waitMs`. Light work is let in at once, and not counted.
   */
  async reserve(
    clock: Clock,
    bytes: number,
    { waitMs, signal, onWait }: { waitMs: number; signal?: AbortSignal; onWait?: () => void },
  ): Promise<() => void> {
    if (bytes <= FIXED_LIMITS.lightBytes) return () => {};
    signal?.throwIfAborted();
    const reservation: Reservation = { bytes, lapsesAt: 0, status: "waiting" };
    let cancelRenewal = (): void => {};
    const renew = (): void => {
      reservation.lapsesAt = clock.now() + LAPSE_MS;
      reservation.isOverdue = false;
      this.#reservations.add(reservation);
      cancelRenewal = clock.setTimer(RENEW_MS, renew);
    };
    const release = (): void => {
      cancelRenewal();
      this.#reservations.delete(reservation);
      signal?.removeEventListener("abort", release);
    };
    renew();
    signal?.addEventListener("abort", release);
    let polls = 0;
    for (const until = clock.now() + waitMs; !this.#admit(reservation, clock.now()); ) {
      if (clock.now() >= until) {
        release();
        throw new RaisedError("busy", "The server is busy with other large work. Try again.");
      }
      if (polls++ === 0) onWait?.();
      await sleep(clock, POLL_MS);
      signal?.throwIfAborted();
    }
    return release;
  }

  /** Uploads use little memory for a long time, so they have a separate queue. */
  reserveUpload(clock: Clock): Promise<() => void> {
    const { uploads, lightBytes, requestWaitMs } = FIXED_LIMITS;
    this.#uploads ??= new HeavyWork(uploads * (lightBytes + 1), Number.POSITIVE_INFINITY);
    return this.#uploads.reserve(clock, lightBytes + 1, { waitMs: requestWaitMs });
  }

  /** Large answers have a separate budget, so that they never wait for the end of a reply. */
  reserveAnswer(clock: Clock, bytes: number): Promise<() => void> {
    this.#answers ??= new HeavyWork(FIXED_LIMITS.answerBytes);
    return this.#answers.reserve(clock, bytes, { waitMs: FIXED_LIMITS.requestWaitMs });
  }

  /** Runs that are inside a tool have a budget of their own too. It gives null at once if that is full. */
  reserveIdle(clock: Clock, bytes: number, signal: AbortSignal): Promise<(() => void) | null> {
    this.#idleRuns ??= new HeavyWork(FIXED_LIMITS.idleRunBytes);
    return this.#idleRuns.reserve(clock, bytes, { waitMs: 0, signal }).catch(() => null);
  }

  #dropLapsed(now: number): void {
    for (const reservation of this.#reservations) {
      if (reservation.lapsesAt > now) continue;
      if (reservation.isOverdue) this.#reservations.delete(reservation);
      reservation.isOverdue = true;
      reservation.lapsesAt = now + RENEW_MS;
    }
  }

  #admit(own: Reservation, now: number): boolean {
    this.#dropLapsed(now);
    let [held, passed, ahead, isAhead, followsSmall] = [0, 0, 0, true, false];
    for (const reservation of this.#reservations) {
      if (reservation === own) isAhead = false;
      else if (reservation.status !== "waiting") {
        held += reservation.bytes;
        if (reservation.status === "passed") passed += reservation.bytes;
      } else if (isAhead) {
        ahead += reservation.bytes;
        followsSmall ||= reservation.bytes <= this.#passingBytes;
      }
    }
    const fits = (others: number): boolean => others + own.bytes <= this.#limitBytes;
    if (held + ahead === 0 || fits(held + ahead)) own.status = "held";
    else if (!followsSmall && fits(held) && passed + own.bytes <= this.#passingBytes) {
      own.status = "passed";
    }
    return own.status !== "waiting";
  }
}

/** The budget of this isolate. Sessions reach it through their `Platform`. */
export const isolateWork = new HeavyWork();
