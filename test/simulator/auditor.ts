import { answerQuery } from "../../src/core/commands/apply.ts";
import { reduce, withOlder } from "../../src/core/fold/reduce.ts";
import type { Commit } from "../../src/core/protocol/events.ts";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import type { View } from "../../src/core/protocol/types.ts";
import type { SessionData } from "../../src/core/session/change.ts";
import type { Settings } from "../../src/core/session/head.ts";
import { CommitPath } from "../../src/engine/commit-path.ts";
import type { Json } from "../support/caller.ts";
import { checkTranscript, checkView, type Moment } from "./check-view.ts";
import type { Database } from "./database.ts";
import type { Written } from "./disk.ts";
import { CUSTOMER, Model, OWNER } from "./model.ts";
import type { World } from "./world.ts";

const AS_OWNER = { user: { id: OWNER } };

/** Reading a view costs as much as two commits, and what is wrong in one is wrong in the next. */
const COMMITS_BETWEEN_RELOADS = 16;

export const FOR_THE_OWNER =
  /edit|regenerate|switch|fork|delete|rename|member|share|takeover|handback/;
const FOR_A_CUSTOMER = /^(send|steer|stop|continue|regenerate|withdraw-approval)$/;
const FOR_A_CHILD = /^(send|stop|read|report-wait|cancel-wait)$/;

export interface Given {
  command: Json;
  userId: string | undefined;
  stored: boolean;
  /** The session's `seq` once the command was stored. */
  seq?: number;
  answer?: unknown;
}

/** Watches one session from beneath. It reads storage itself, so it never wakes the object. */
export class Auditor {
  readonly model: Model;
  /** By `seq`. */
  readonly moments: Moment[] = [];
  /** Every command that has arrived, and the first answer to each that was stored. */
  readonly commands = new Map<string, Given>();
  seq = 0;
  deleted = false;
  /** Called after each commit that readers can see, once the model has taken it in. */
  onCommit: (commit: Commit, command: Json) => void = () => {};
  readonly #world: World;
  readonly #database: Database;
  readonly #settings: Settings;
  #unchecked = false;
  #reloadAtSeq = 0;
  #startedSeq = 0;
  #newReceipts: string[] = [];

  constructor(world: World, database: Database, settings: Settings, ofParent?: Model) {
    this.model = new Model(world, ofParent);
    this.#world = world;
    this.#database = database;
    this.#settings = settings;
  }

  /** Undefined for a session that does not exist. */
  get view(): View | undefined {
    return this.deleted ? undefined : this.moments[this.seq]?.view;
  }

  /** The session as a new instance would load it. */
  load(): SessionData {
    const platform = { sql: this.#database, now: this.#world.clock.now } as never;
    return new CommitPath(platform, this.#settings, () => {}).session;
  }

  stored({ frame, commandId }: Written): void {
    const world = this.#world;
    // An erasure writes the row of the erased message's command again.
    const isOwn = commandId !== undefined && !frame?.includes('{"type":"erased"');
    const given = isOwn ? this.commands.get(commandId) : undefined;
    if (given) {
      world.check(!given.stored, "L3: a command ran twice.", given.command);
      world.check(!given.command.dryRun, "S4: a dry run was stored.", given.command);
      world.check(this.#isAllowed(given), "A1: a role allowed too much.", given);
      world.count(`command: ${given.command.type}`);
      given.stored = true;
      given.seq = this.seq + (frame === undefined ? 0 : 1);
      this.deleted ||= given.command.type === "delete";
    }
    if (frame === undefined) return;
    world.trace?.(`  commit ${frame}`);
    world.checksum = (Math.imul(world.checksum, 31) + frame.length + world.clock.elapsed) | 0;
    const commit = JSON.parse(frame) as Commit;
    world.checkEqual(commit.seq, ++this.seq, "L1: seq counts commits.");
    world.check(!this.deleted, "A5: a deleted session was written to.");
    world.count("commits");
    this.model.apply(commit, given?.command);
    this.#record(commit);
    this.onCommit(commit, given?.command);
  }

  #isAllowed({ command, userId = "" }: Given): boolean {
    const { type } = command;
    const role = this.model.roles.get(userId);
    // A child hears of a change of members a moment later, so that is checked once all is at rest.
    if (this.model.isChild)
      return FOR_A_CHILD.test(type) && !(this.model.isCustomers && role !== "operator");
    if (type === "remove-member" && command.userId === userId) return userId !== CUSTOMER;
    if (role === "customer") return FOR_A_CUSTOMER.test(type) && !command.to;
    if (role === "operator") return true;
    const revertsHealthy = type === "revert" && this.view?.status !== "crashed";
    return role === "owner" || (role === "writer" && !FOR_THE_OWNER.test(type) && !revertsHealthy);
  }

  #record(commit: Commit): void {
    const before = this.moments[commit.seq - 1];
    const isWhole = !before || commit.events.some(({ type }) => type === "erased");
    const view = isWhole ? this.#wholeView(this.load()) : reduce(before.view, commit);
    this.#world.check(view, "A commit applies to the view before it.", commit);
    if (!view) return;
    if (before && isWhole && this.model.outsideTitle)
      this.model.outsideTitle = this.load().head.title;
    const { roles, isCustomers, outsideTitle } = this.model;
    this.moments[commit.seq] = { view, roles, isCustomers, outsideTitle };
    this.#unchecked = true;
    for (const marker of isWhole ? view.messages.filter(({ erased }) => erased) : []) {
      this.model.erase(before?.view.messages.find(({ id }) => id === marker.id) ?? marker);
    }
    if (this.model.attempt && commit.seq === this.#startedSeq + FIXED_LIMITS.logCommits) {
      this.#world.count("seen: draft outlasts the ring");
    }
    for (const event of commit.events) {
      if (event.type === "turn-started") this.#startedSeq = commit.seq;
      if (event.type === "reverted") this.#newReceipts.push(event.receipt.id);
    }
    const settles = commit.events.some(({ type }) => type === "turn-ended" || type === "reverted");
    if (settles || !before) checkTranscript(this.#world, view, this.model);
  }

  /** Makes the next `check` read storage even if nothing was committed. */
  doubt(): void {
    this.#unchecked = true;
  }

  /** Promises 1, 2 and 5. `live` is what the running instance believes, if there is one. */
  check(live: SessionData | undefined, whole = false): void {
    if (!(this.#unchecked || whole) || !this.view) return;
    this.#unchecked = false;
    const world = this.#world;
    const session = this.load();
    world.checkEqual(session.seq, this.seq, "Promise 1: every commit is in storage.");
    if (live) {
      const believed = [live.seq, live.head, live.draft];
      const stored = [session.seq, session.head, session.draft];
      world.checkEqual(believed, stored, "The instance holds only what is stored.");
    }
    if (whole || this.seq >= this.#reloadAtSeq) {
      const view = whole ? this.#wholeView(session) : this.#read(session, { type: "view" });
      checkView(world, "a reload", view, this.moments[this.seq], OWNER);
      this.#reloadAtSeq = this.seq + world.random.between(1, COMMITS_BETWEEN_RELOADS);
    }
    for (const receiptId of this.#newReceipts.splice(0)) this.#checkReceipt(session, receiptId);
    // A child holds only copies from the root's ledger.
    if (whole && !this.model.isChild) this.#checkEffects(session);
  }

  #checkReceipt(session: SessionData, receiptId: string): void {
    const pages = [this.#read(session, { type: "receipt", receiptId })];
    for (let page = pages[0]; page.hasMore; pages.push(page)) {
      page = this.#read(session, { type: "receipt", receiptId, after: page.next });
      this.#world.count("seen: paged receipt");
    }
    const idsOf = (list: string) => pages.flatMap((page) => page[list].map(({ id }) => id));
    const { inputs, effects } = this.model.receipts.get(receiptId) ?? { effects: [] };
    this.#world.checkEqual(idsOf("discardedInputs"), inputs, "S4: a receipt lists what was lost.");
    this.#world.checkEqual(idsOf("effects").sort(), effects.toSorted(), "S4: and what stands.");
  }

  #checkEffects(session: SessionData): void {
    const found = new Map();
    for (let page: Json = { hasMore: true }; page.hasMore; ) {
      page = this.#read(session, { type: "effects", before: page.effects?.[0].id });
      for (const effect of page.effects) found.set(effect.id, effect);
    }
    this.#world.checkEqual(
      Object.fromEntries(found),
      Object.fromEntries(this.model.effects),
      "E3: the ledger keeps every effect.",
    );
  }

  #wholeView(session: SessionData): View {
    let view: View = this.#read(session, { type: "view" });
    while (view.hasMore) {
      const before = view.messages[0].id;
      view = withOlder(view, this.#read(session, { type: "messages", before }));
    }
    return view;
  }

  #read(session: SessionData, query: Json): Json {
    return answerQuery(session, AS_OWNER, query);
  }
}
