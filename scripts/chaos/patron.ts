import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient, type LiveSession } from "../../src/client/index.ts";
import type { View } from "../../src/core/protocol/types.ts";
import type { Random } from "../../test/simulator/random.ts";
import type { Json } from "../../test/support/caller.ts";
import type { Server } from "../../test/support/server.ts";
import { textOf } from "../../test/support/watcher.ts";

export type Kind = "Manual" | "Continue";

/** Longer than any turn takes, however often it is killed and however busy the machine is. */
const STUCK_MS = 120_000;

/** Someone who keeps one session busy, and remembers all that they were shown and told. */
export class Patron {
  readonly id: string;
  /** Real clients. With none, only the alarm can notice a crash. */
  readonly tabs: LiveSession[] = [];
  /** The longest text that any tab has shown of each message. */
  readonly seen = new Map<string, string>();
  readonly acknowledged = new Set<string>();
  readonly discarded = new Set<string>();
  readonly recoveries: string[] = [];
  regenerations = 0;
  readonly #server: Server;
  readonly #kind: Kind;
  readonly #random: Random;
  readonly #client: Client;
  #commands = 0;
  /** The order that a crash cut off, which the next input asks for again. */
  #again: string | undefined;

  constructor(server: Server, kind: Kind, id: string, random: Random) {
    this.id = id;
    this.#server = server;
    this.#kind = kind;
    this.#random = random;
    this.#client = createClient({ url: `${server.url}/${kind}`, token: server.as("ann").token });
  }

  async open(tabs: number): Promise<void> {
    await this.#give({ type: "create" });
    while (this.tabs.length < tabs) {
      const tab = this.#client.session(this.id);
      tab.subscribe(({ view }) => view && this.#note(view));
      this.tabs.push(tab);
    }
  }

  /** Sends and recovers until told to finish, and then leaves the session idle. Throws if stuck. */
  async work(finishing: () => boolean): Promise<void> {
    for (;;) {
      const view = await this.#atRest();
      if (view.status === "crashed") await this.#recover(view);
      else if (view.status === "waiting") await this.#refuseRepeat(view);
      else if (finishing()) return;
      else for (let sends = this.#random.pick([1, 1, 2, 3]); sends > 0; sends--) await this.#send();
    }
  }

  query(query: Json): Promise<Json> {
    return this.#insist(`a ${query.type} read`, () => this.#client.query(this.id, query));
  }

  #note({ messages }: View): void {
    for (const message of messages.slice(-4)) {
      const text = textOf(message);
      if (text.length > (this.seen.get(message.id)?.length ?? 0)) this.seen.set(message.id, text);
    }
  }

  /** It reads the stored file while it waits, since a request would wake the object. */
  async #atRest(): Promise<View> {
    const storage = this.#server.storage(this.id, this.#kind);
    const query = "SELECT body ->> '$.head.turn.phase' AS phase FROM meta WHERE key = 'head'";
    const isRunning = () =>
      (this.tabs[0]?.current.view?.status ?? storage.query(query)[0].phase) === "running";
    for (const deadline = Date.now() + STUCK_MS; Date.now() < deadline; ) {
      await sleep(this.tabs.length > 0 ? 50 : 400);
      const view = isRunning() ? undefined : await this.query({ type: "view" });
      if (view && view.status !== "running") return view;
    }
    throw new Error("its turn never ended");
  }

  async #send(): Promise<void> {
    const whenBusy = this.#random.pick(["queue", "queue", "interrupt"]);
    const text = this.#again ?? `${this.id} order ${this.#commands}`;
    this.#again = undefined;
    const sent = await this.#give({ type: "send", text, whenBusy }).catch((error) => {
      if (error.code !== "recovery_needed") throw error;
    });
    if (sent) this.acknowledged.add(sent.messageId);
  }

  async #recover({ messages, turns }: View): Promise<void> {
    const type = this.#random.pick(["revert", "continue", "keep", "regenerate", "edit"]);
    const messageId = turns.at(-1)?.inputId;
    const text = textOf(messages.find(({ id }) => id === messageId));
    const body = { regenerate: { messageId }, edit: { messageId, text } }[type as string];
    const answer = await this.#give({ type, ...body });
    for (const { id } of (answer.receipt ?? answer).discardedInputs ?? []) this.discarded.add(id);
    if (type === "revert" || type === "keep") this.#again = text;
    if (type === "regenerate") this.regenerations++;
    this.recoveries.push(type);
  }

  /** Nobody approves a second payment, so the receiver must never get one (E6). */
  async #refuseRepeat({ approvals }: View): Promise<void> {
    for (const { id } of approvals.filter(({ canDecide }) => canDecide)) {
      await this.#give({ type: "approve", approvalId: id, approved: false });
      this.recoveries.push("repeat denied");
    }
  }

  /** By socket if there is a tab, and otherwise by HTTP. Either way a retry keeps its id. */
  #give(body: Json): Promise<Json> {
    const command = { ...body, id: `command-${++this.#commands}` };
    const [tab] = this.tabs;
    return this.#insist(`a ${body.type}`, () =>
      tab ? tab.command(command) : this.#client.command(this.id, command),
    );
  }

  async #insist(what: string, ask: () => Promise<Json>): Promise<Json> {
    const late = sleep(STUCK_MS, "late", { ref: false });
    for (;;) {
      try {
        const answer = await Promise.race([late, ask()]);
        if (answer === "late") throw new Error(`${what} was never answered`);
        return answer;
      } catch (error) {
        if ((error as Json).code !== "unavailable") throw error;
        await sleep(100);
      }
    }
  }
}
