import { RaisedError } from "../core/protocol/errors.ts";

/** Runs tasks one at a time, in the order they arrived, though each may await. */
export class SerialQueue {
  readonly #limit: number;
  #waiting = 0;
  #last: Promise<unknown> = Promise.resolve();

  constructor(limit: number) {
    this.#limit = limit;
  }

  add<T>(task: () => Promise<T>): Promise<T> {
    if (this.#waiting >= this.#limit) {
      throw new RaisedError("rate_limited", `${this.#limit} commands are already waiting.`, 1);
    }
    this.#waiting++;
    const result = this.#last.then(task).finally(() => this.#waiting--);
    // The queue must not keep a task's result, which may be large.
    const forget = (): void => {};
    this.#last = result.then(forget, forget);
    return result;
  }
}
