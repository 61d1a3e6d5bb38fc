import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Message, Turn, View } from "../../src/core/protocol/types.ts";
import type { Caller, Json } from "../../test/support/caller.ts";
import { eventually, WAIT_MS } from "../../test/support/wait.ts";
import { textOf, type Watcher } from "../../test/support/watcher.ts";

/** A real model on one slow thread may read a prompt for minutes. */
export const MODEL_WAIT_MS = 300_000;

/** One new session, as its owner uses it from outside. */
export class Conversation {
  readonly id = `check-${randomUUID()}`;
  readonly caller: Caller;
  #watcher: Watcher | undefined;

  constructor(caller: Caller) {
    this.caller = caller;
  }

  get path(): string {
    return `/sessions/${this.id}`;
  }

  get watcher(): Watcher {
    assert.ok(this.#watcher, "The session is not connected.");
    return this.#watcher;
  }

  async open(): Promise<this> {
    await this.call("PUT", "");
    await this.reconnect();
    return this;
  }

  /** Drops the socket, if there is one, and connects another with its cursor. */
  async reconnect(whileAway?: () => Promise<unknown>): Promise<void> {
    await this.#watcher?.close();
    await whileAway?.();
    this.#watcher = await this.caller.watch(this.id, { from: this.#watcher?.view });
  }

  /** Makes a request that must be accepted, and returns its answer. */
  async call(method: string, path: string, fields?: Json): Promise<Json> {
    const { status, body } = await this.caller.call(method, this.path + path, fields);
    assert.ok(status < 300, `${method} ${path || "/"} gave ${status}: ${JSON.stringify(body)}`);
    return body;
  }

  reload(): Promise<View> {
    return this.call("GET", "");
  }

  /** Returns the turn's id. */
  async send(text: string): Promise<string> {
    return (await this.call("POST", "/messages", { text })).turnId;
  }

  /** Waits until the turn has that much text or has ended, and returns its text. */
  async speaks(turnId: string, chars = 1): Promise<string> {
    const view = await this.watcher.until(
      (view) => textIn(view, turnId).length >= chars || turnIn(view, turnId)?.outcome,
      MODEL_WAIT_MS,
    );
    return textIn(view, turnId);
  }

  async ended(turnId: string): Promise<{ turn: Turn; text: string }> {
    const view = await this.watcher.until((view) => turnIn(view, turnId)?.outcome, MODEL_WAIT_MS);
    return { turn: turnIn(view, turnId) as Turn, text: textIn(view, turnId) };
  }

  async completes(turnId: string): Promise<{ turn: Turn; text: string }> {
    const ended = await this.ended(turnId);
    const { outcome, error } = ended.turn;
    assert.ok(outcome === "completed", `The turn ended as ${outcome}. ${error?.message ?? ""}`);
    return ended;
  }

  async ask(text: string): Promise<{ turn: Turn; text: string }> {
    return this.completes(await this.send(text));
  }

  /** A job may commit at any time, so the views are compared once they are at the same commit. */
  async agrees(watcher = this.watcher): Promise<void> {
    const [live, reloaded] = await eventually(async () => {
      const reloaded = await this.reload();
      const live = await watcher.until(({ seq }) => seq >= reloaded.seq);
      return live.seq === reloaded.seq && [live, reloaded];
    }, WAIT_MS);
    assert.deepEqual(live, reloaded);
  }

  /** Safe to repeat, and to call on a session that was never made. */
  async delete(): Promise<void> {
    await this.#watcher?.close();
    const { status } = await this.caller.delete(this.path);
    assert.ok(status < 300 || status === 404, `Deleting ${this.id} gave ${status}.`);
  }
}

export function turnIn(view: View, turnId: string): Turn | undefined {
  return view.turns.find(({ id }) => id === turnId);
}

export function repliesIn(view: View, turnId: string): Message[] {
  return view.messages.filter((one) => one.role === "assistant" && one.turnId === turnId);
}

export function textIn(view: View, turnId: string): string {
  return repliesIn(view, turnId).map(textOf).join("");
}
