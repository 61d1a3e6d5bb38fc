import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Caller, Json } from "../../support/caller.ts";
import type { Server } from "../../support/server.ts";
import type { Watcher } from "../../support/watcher.ts";

/** A new session, watched by its owner. Every send carries `metadata`, unless it has its own. */
export async function openChat(server: Server, metadata?: Json): Promise<Chat> {
  const caller = server.as("ann");
  const id = randomUUID();
  assert.ok((await caller.put(`/sessions/${id}`)).status < 300);
  return new Chat(id, caller, await caller.watch(id), metadata);
}

export class Chat {
  readonly id: string;
  readonly caller: Caller;
  watcher: Watcher;
  readonly #metadata: Json;

  constructor(id: string, caller: Caller, watcher: Watcher, metadata: Json) {
    this.id = id;
    this.caller = caller;
    this.watcher = watcher;
    this.#metadata = metadata;
  }

  /** Gives a command that must be accepted, and returns its answer. */
  async post(path: string, body?: Json): Promise<Json> {
    const answer = await this.caller.post(`/sessions/${this.id}${path}`, body);
    assert.ok(answer.status < 300, JSON.stringify(answer.body));
    return answer.body;
  }

  /** Returns the turn's id. */
  async send(input: string | Json): Promise<string> {
    const body = typeof input === "string" ? { text: input } : input;
    return (await this.post("/messages", { metadata: this.#metadata, ...body })).turnId;
  }

  async ask(input: string | Json) {
    return this.ended(await this.send(input));
  }

  /** Waits for a turn's end, and checks that a reload shows what the socket did. */
  async ended(turnId: string): Promise<{ turn: Json; reply: Json }> {
    const view = await this.watcher.turnEnded(turnId);
    assert.deepEqual(await this.reload(), view);
    return {
      turn: view.turns.find(({ id }) => id === turnId),
      reply: view.messages.find((one) => one.role === "assistant" && one.turnId === turnId),
    };
  }

  /** Waits until the draft's JSON holds this text. */
  async shows(text: string): Promise<void> {
    await this.watcher.until(({ messages }) => {
      const draft = messages.find(({ status }) => status === "draft");
      return JSON.stringify(draft?.parts ?? []).includes(text);
    });
  }

  async reload(): Promise<Json> {
    return (await this.caller.get(`/sessions/${this.id}`)).body;
  }

  async reconnect(): Promise<void> {
    await this.watcher.close();
    this.watcher = await this.caller.watch(this.id, { from: this.watcher.view });
  }
}
