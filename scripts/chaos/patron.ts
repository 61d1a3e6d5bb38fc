import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { View } from "../../src/core/protocol/types.ts";
import type { Random } from "../../test/simulator/random.ts";
import type { Json } from "../../test/support/caller.ts";
import type { Server } from "../../test/support/server.ts";
import type { StoredObject } from "../../test/support/stored-object.ts";
import { mintToken } from "../../test/support/tokens.ts";
import { textOf } from "../../test/support/watcher.ts";
import { Person, STUCK_MS } from "./person.ts";
import { SECRET } from "./secret.ts";

export type Kind = "Manual" | "Continue";

/** More than one stored piece. */
const FILE_BYTES = 500_000;

/** Keeps one session busy, as its customer and an operator, and remembers all that they were shown and told. */
export class Patron {
  readonly id: string;
  readonly customer: Person;
  readonly operator: Person;
  readonly storage: StoredObject;
  /** The longest text that any tab has shown of each message. */
  readonly seen = new Map<string, string>();
  readonly acknowledged = new Set<string>();
  readonly discarded = new Set<string>();
  /** The bytes of each file that was sent, by its url. */
  readonly files = new Map<string, Buffer>();
  /** The text of each schedule that was made. */
  readonly reminders: string[] = [];
  readonly recoveries: string[] = [];
  /** Turns for an input that has had one: regenerations, and decisions on parked approvals. */
  furtherTurns = 0;
  sawSecret = false;
  readonly #random: Random;
  #commands = 0;
  /** The order that a crash cut off, which the next input asks for again. */
  #again: string | undefined;

  constructor(server: Server, kind: Kind, id: string, random: Random) {
    const person = (sub: string) =>
      new Person(`${server.url}/${kind}`, () => mintToken({ sub }), id);
    this.id = id;
    this.customer = person("customer");
    this.operator = person("operator");
    this.storage = server.storage(id, kind);
    this.#random = random;
  }

  /** The first tab is the operator's, and the second the customer's. */
  async open(tabs: number): Promise<void> {
    await this.#give(this.customer, { type: "create" });
    if (tabs > 0) this.operator.openTab((view) => this.#note(view));
    if (tabs < 2) return;
    this.customer.openTab((view) => {
      this.#note(view);
      this.sawSecret ||= JSON.stringify(view.messages.slice(-4)).includes(SECRET);
    });
  }

  /** Sends and recovers until told to finish, and then leaves the session idle. Throws if stuck. */
  async work(finishing: () => boolean): Promise<void> {
    for (;;) {
      const view = await this.#atRest();
      if (view.status === "crashed") await this.#recover(view);
      else if (view.approvals.some(({ canDecide }) => canDecide)) await this.#refuseRepeat(view);
      else if (!finishing()) await this.#write();
      else if (view.schedules.every(({ nextAt }) => Date.now() - nextAt > STUCK_MS)) return;
    }
  }

  #note({ messages }: View): void {
    for (const message of messages.slice(-4)) {
      const text = textOf(message);
      if (text.length > (this.seen.get(message.id)?.length ?? 0)) this.seen.set(message.id, text);
    }
  }

  /** It reads the stored file while it waits, since a request would wake the object. */
  async #atRest(): Promise<View> {
    const [tab] = this.operator.tabs;
    const query = "SELECT body ->> '$.head.turn.phase.name' AS phase FROM meta WHERE key = 'head'";
    const isRunning = () =>
      (tab?.current.view?.status ?? this.storage.query(query)[0].phase) === "running";
    for (const deadline = Date.now() + STUCK_MS; Date.now() < deadline; ) {
      await sleep(tab ? 50 : 400);
      const view = isRunning() ? undefined : await this.operator.query({ type: "view" });
      if (view && view.status !== "running") return view;
    }
    throw new Error("its turn never ended");
  }

  async #write(): Promise<void> {
    if (this.#random.chance(0.15)) {
      const text = `${this.id} reminder ${this.#commands}`;
      const inSeconds = this.#random.between(1, 2_000) / 1000;
      await this.#give(this.operator, { type: "schedule", text, inSeconds });
      this.reminders.push(text);
    }
    if (this.#random.chance(0.1)) {
      const note = await this.#give(this.operator, { type: "send", to: "staff", text: SECRET });
      this.acknowledged.add(note.messageId);
    }
    for (let sends = this.#random.pick([1, 1, 2, 3]); sends > 0; sends--) await this.#send();
  }

  async #send(): Promise<void> {
    const sender = this.#random.pick([this.customer, this.operator]);
    const whenBusy = this.#random.pick(["queue", "queue", "interrupt"]);
    const parts = [{ type: "text", text: this.#again ?? `${this.id} order ${this.#commands}` }];
    this.#again = undefined;
    const bytes = this.#random.chance(0.1) ? randomBytes(FILE_BYTES) : undefined;
    const file = bytes && (await sender.upload(new Blob([bytes], { type: "image/png" })));
    if (file) parts.push(file);
    const sent = await this.#give(sender, { type: "send", parts, whenBusy }).catch((error) => {
      if (error.code !== "recovery_needed") throw error;
    });
    if (sent) this.acknowledged.add(sent.messageId);
    if (sent && bytes) this.files.set(file.url, bytes);
  }

  async #recover({ messages, turns }: View): Promise<void> {
    const type = this.#random.pick(["revert", "continue", "keep", "regenerate", "edit"]);
    const messageId = turns.toSorted((a, b) => a.number - b.number).at(-1)?.inputId;
    const text = textOf(messages.find(({ id }) => id === messageId));
    const body = { regenerate: { messageId }, edit: { messageId, text } }[type as string];
    const answer = await this.#give(this.operator, { type, ...body });
    for (const { id } of (answer.receipt ?? answer).discardedInputs ?? []) this.discarded.add(id);
    if (type === "revert" || type === "keep") this.#again = text;
    if (type === "regenerate") this.furtherTurns++;
    this.recoveries.push(type);
  }

  /** Nobody approves a second payment, so the receiver must never get one (E6). */
  async #refuseRepeat({ approvals }: View): Promise<void> {
    const { id, parked } = approvals.find(({ canDecide }) => canDecide) ?? {};
    await this.#give(this.operator, { type: "approve", approvalId: id, approved: false });
    if (parked) this.furtherTurns++;
    this.recoveries.push(parked ? "parked repeat denied" : "repeat denied");
  }

  #give(person: Person, body: Json): Promise<Json> {
    return person.give({ ...body, id: `command-${++this.#commands}` });
  }
}
