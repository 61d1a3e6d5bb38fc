import { applyEdits } from "../../src/core/fold/patch.ts";
import type { Commit, SessionEvent } from "../../src/core/protocol/events.ts";
import type {
  Chunk,
  Context,
  Effect,
  Input,
  Message,
  Outcome,
  Role,
} from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";
import { isEqual, type World } from "./world.ts";

export const OWNER = "ann";
export const CUSTOMER = "dee";

/** One thing that the agent remembers. */
export type Item =
  | { kind: "input"; id: string; text: string; during?: string; steers?: string }
  | (Attempt & { kind: "attempt"; outcome: Outcome; stored: boolean });

export interface Attempt {
  id: string;
  turnId: string;
  /** `<turn>:<attempt>`. A steer splits an attempt into replies, which share it. */
  key: string;
  /** The text deltas that were committed. */
  text: string;
  /** The text of the same attempt's earlier replies. */
  earlierText: string;
  /** The prompt of its first run. */
  prompt?: unknown[];
  /** The context that that prompt was made by. */
  context?: Context;
  /** How many messages had been erased by then. */
  erasures?: number;
  /** The model has refused a prompt, and nothing that it said since has been committed. */
  wasRefused?: boolean;
  /** The last prompt that the model took. */
  answered?: Json[];
}

export interface Memory {
  items: Item[];
  state: unknown;
}

export interface Discarded {
  inputs: string[];
  effects: string[];
}

/** The memory before a turn, and its input. A turn that a decision started adds no input. */
interface Origin {
  before: Memory;
  input?: Item;
}

type Event<Type> = SessionEvent & { type: Type };

/**
 * What a session should hold, worked out from its commands and commits with plain lists. It shares
 * no code with the rules, and knows nothing of positions, chains or versions.
 */
export class Model {
  items: Item[] = [];
  state: unknown;
  attempt: Attempt | null = null;
  /** The attempt that ended last. */
  ended: Attempt = { id: "", turnId: "", key: "", text: "", earlierText: "" };
  roles = new Map<string, Role>([[OWNER, "owner"]]);
  readonly snapshots = new Map<string, Memory>();
  readonly effects = new Map<string, Effect>();
  /** For each effect, the replies of the turn that ran it last, and those given its result since. */
  readonly knowers = new Map<string, Set<string>>();
  /** For each effect, the unknown effects of the same call at the moment that it last started. */
  readonly doubtsAtStart = new Map<string, string[]>();
  /** Effects that were unknown and are no longer, each with the turn that was running then. */
  readonly lateResults = new Map<string, string | undefined>();
  /** W3. The effects that were done in the background, and whose results the model has yet to be given. */
  readonly owedResults = new Set<string>();
  /** What each receipt must list. */
  readonly receipts = new Map<string, Discarded>();
  /** `<turn>:<attempt>` of every ending. */
  readonly endings = new Set<string>();
  /** Inputs that were queued, run, withdrawn or discarded. */
  readonly fates = new Map<string, string>();
  /** For each input that was queued as a steer, the turn that was open then. */
  readonly steers = new Map<string, string>();
  /** For the turn id that each steer was sent with, the turn that took the steer. */
  readonly takenBy = new Map<string, string>();
  readonly #sentTurnIds = new Map<string, string>();
  readonly erased = new Set<string>();
  readonly isChild: boolean;
  /** While a child's report is heard: the reply that delegated to that child. */
  reportsTo: string | undefined;
  /** For each effect that a child brought, the turn that was open then. Only later turns can be told of it. */
  readonly reportedDuring = new Map<string, string | undefined>();
  isHeld = false;
  /** Set while outside readers get another title than staff do. */
  outsideTitle: string | null | undefined;
  readonly #world: World;
  /** By the id of a turn, or of one of its messages. */
  #origins = new Map<string, Origin>();
  /** The last turn, if a decision started it and it failed. */
  #failedDecision: { inputId: string; origin: Origin } | undefined;
  #beforeSteers = new Map<string, Memory>();
  /** The input, or the steer, that a regeneration has gone back to. */
  #redone: Item | undefined;
  /** Set between the end of a reply that a steer splits and the start of the next. */
  #splitReply = false;
  /** For each effect that a child ran last, the reply that delegated. */
  readonly #delegatedBy = new Map<string, string>();
  readonly #backgroundWaits = new Set<string>();
  #queue: string[] = [];
  /** What memory was before each revert. */
  readonly #left: Memory[] = [];
  readonly #authors = new Map<string, string>();
  #baseId = "";
  #crashedTurnId: string | undefined;
  #needsRecovery = false;

  constructor(world: World, ofParent?: Model) {
    this.#world = world;
    this.isChild = ofParent !== undefined;
    if (ofParent) this.roles = ofParent.roles;
  }

  get isCustomers(): boolean {
    return this.roles.get(CUSTOMER) === "customer";
  }

  /** S6. */
  inherit(parent: Model, snapshotId: string): void {
    Object.assign(this, parent.snapshots.get(snapshotId));
    this.#origins = new Map(parent.#origins);
    this.#beforeSteers = new Map(parent.#beforeSteers);
  }

  /** D1. The effects of an erased reply keep their keys and statuses. */
  erase({ id, parts }: Message): void {
    this.erased.add(id);
    const ofChildren = [...this.#delegatedBy.keys()].filter(
      (key) => this.#delegatedBy.get(key) === id,
    );
    for (const effectId of [...parts.map((part: Json) => part.effectId), ...ofChildren]) {
      const effect = this.effects.get(effectId);
      this.owedResults.delete(effectId);
      if (effect) this.effects.set(effectId, { ...effect, input: null, output: undefined });
    }
  }

  /** E10. The effects that stand, and that no reply among these items knows of. */
  forgottenBy(items: Item[], alsoReplyId = ""): Effect[] {
    const replyIds = new Set(items.map(({ id }) => id)).add(alsoReplyId);
    return [...this.effects.values()].filter(
      ({ id, status }) => status !== "failed" && this.knowers.get(id)?.isDisjointFrom(replyIds),
    );
  }

  /** `command` is the one whose id was stored with this commit, if any. */
  apply({ events }: Commit, command: Json): void {
    const [queued, state] = [this.#queue, this.state];
    const bars = command?.type === "remove-member" || command?.role === "viewer";
    const barred = bars ? command.userId : null;
    for (const event of events) if (event.type === "erased") this.erased.add(event.messageId);
    for (const [index, event] of events.entries()) {
      if (event.type === "reverted")
        this.#reverted(event, command, queued, { items: this.items, state });
      else if (event.type === "turn-started" && this.#splitReply) this.#nextReply(event);
      else if (event.type === "turn-started")
        this.#started(event, events.slice(index + 1), command);
      // The call that a decision's turn begins with names an effect, and has yet to get its result.
      else if (event.type === "effect" && isDecided(events, index)) this.#given(event.effect.id);
      else if (event.type === "effect" && isAskedAbout(events, index)) continue;
      else if (event.type === "effect") this.#effect(event, events[index + 1]);
      else this.#event(event, command);
    }
    for (const id of queued.filter((id) => !this.#queue.includes(id))) {
      const withdraws =
        this.isChild || command?.type === "stop" || this.#authors.get(id) === barred;
      if (withdraws && this.fates.get(id) === "queued") this.#leave(id, "withdrawn");
      this.#world.check(this.fates.get(id) !== "queued", "T1: a queued input vanished.", id);
    }
    // A8. The turn of a result might run as the user who may no longer write.
    if (barred) this.owedResults.clear();
    const lingers = this.#queue.some((id) => this.#authors.get(id) === barred);
    this.#world.check(!lingers, "A8: an input outlived its author's access.", command);
    const isStuck = this.#queue.length > 0 && !this.attempt && !this.#needsRecovery;
    this.#world.check(!isStuck, "T1: the queue did not go on.");
    if (command?.type === "set-member" || command?.type === "remove-member") {
      // In a customer's session, a member who may write has the customer's rights.
      const role = this.isCustomers && command.role === "writer" ? "customer" : command.role;
      this.roles = new Map(this.roles).set(command.userId, role);
    }
  }

  #event(event: SessionEvent, command: Json): void {
    const world = this.#world;
    switch (event.type) {
      case "queued":
        if (event.input.steer) this.#queuedSteer(event.input);
        else this.steers.delete(event.input.id);
        if (command?.type === "steer" && this.#queue.includes(event.input.id)) break;
        world.check(!this.fates.has(event.input.id), "L3: an input was queued twice.", event);
        this.fates.set(event.input.id, "queued");
        this.#authors.set(event.input.id, event.input.author);
        this.#queue = [...this.#queue, event.input.id];
        break;
      case "dequeued":
        world.check(
          event.inputId === this.#queue[0] ||
            this.erased.has(event.inputId) ||
            this.steers.get(event.inputId) === (this.attempt?.turnId ?? "") ||
            this.isChild ||
            /stop|member/.test(command?.type),
          "T1: first in, first out.",
        );
        this.#queue = this.#queue.filter((id) => id !== event.inputId);
        break;
      case "reply-ended":
        this.#replyEnded(event);
        break;
      case "message":
        if (event.message.to !== "staff") this.#input(event.message, command);
        break;
      case "hold":
        this.isHeld = event.hold !== null;
        break;
      case "output":
        world.check(event.messageId === this.attempt?.id, "T5: output for no live attempt.", event);
        for (const chunk of event.chunks) this.#output(chunk);
        break;
      case "turn-ended":
        this.#ended(event);
        break;
      case "wait":
        if (event.wait?.background) this.#backgroundWaits.add(event.waitId);
        else this.#backgroundWaits.delete(event.waitId);
        break;
      case "effect-dropped":
        this.effects.delete(event.effectId);
        break;
      case "title":
        this.outsideTitle = "outsideTitle" in event ? event.outsideTitle : undefined;
        break;
      case "state":
        this.state = event.state;
        break;
      case "state-edited":
        this.state = applyEdits(this.state, event.edits);
        break;
      case "snapshot":
        this.#baseId = event.snapshot.id;
        if (this.snapshots.has(this.#baseId)) break;
        this.snapshots.set(this.#baseId, { items: this.items, state: this.state });
        break;
      case "pruned":
        world.check(!event.snapshotIds.includes(this.#baseId), "S1: the base was pruned.");
        world.count("seen: pruning");
        break;
      case "recovery-needed":
        world.checkEqual(event.snapshotId, this.#baseId, "S2: recovery names the base.");
        world.count(event.turnId ? "seen: recovery needed" : "seen: idle runner lost");
        this.#needsRecovery = true;
        break;
      case "recovered":
        this.#needsRecovery = false;
        if (command?.type !== "continue") this.#crashedTurnId = undefined;
        break;
    }
  }

  #given(effectId: string): void {
    if (this.owedResults.delete(effectId))
      this.#world.count("seen: result from the background given");
  }

  #effect({ effect, partIndex }: Event<"effect">, next: SessionEvent | undefined): void {
    const { id, status, turnId } = effect;
    const before = this.effects.get(id);
    // A parent below the root only passes its children's outcomes on.
    const isCopy = this.isChild && this.reportsTo !== undefined;
    const isLate = !isCopy && (before?.status === "unknown" || before?.settledBy !== undefined);
    if (status === "running" && before?.status !== "running") {
      const isSame = ({ tool, input }: Effect) =>
        tool === effect.tool && isEqual(input, effect.input);
      const doubts = [...this.effects.values()].filter(
        (old) => old.status === "unknown" && isSame(old),
      );
      this.doubtsAtStart.set(
        id,
        doubts.map((old) => old.id),
      );
    }
    const closes = next?.type === "wait" && !next.wait && this.#backgroundWaits.has(next.waitId);
    if (status === "running") this.lateResults.delete(id);
    else if (closes && status === "done") this.owedResults.add(id);
    else if (isLate && partIndex === undefined) this.lateResults.set(id, this.attempt?.turnId);
    const isGiven = status === "done" && partIndex !== undefined;
    if (before?.turnId !== turnId) this.knowers.set(id, new Set());
    const isUsed =
      !before || status === "running" || (status === "done" && before.status === "done");
    if (status === "running" && partIndex !== undefined) this.#delegatedBy.delete(id);
    if (this.reportsTo && partIndex === undefined && isUsed) {
      this.knowers.get(id)?.add(this.reportsTo);
      if (!before) this.reportedDuring.set(id, this.attempt?.turnId);
      if (before?.status !== "done" || status !== "done") this.#delegatedBy.set(id, this.reportsTo);
    } else if ((before?.turnId !== turnId || status === "running" || isGiven) && this.attempt) {
      if (this.attempt.turnId !== turnId) this.#world.count("seen: result given to another turn");
      this.knowers.get(id)?.add(this.attempt.id);
    }
    this.effects.set(effect.id, effect);
    this.#world.count(`effect: ${effect.status}`);
  }

  #leave(id: string, fate: string): void {
    const before = this.fates.get(id);
    this.#world.check(
      (before ?? "queued") === "queued",
      `T1: an input was ${before}, then ${fate}.`,
      id,
    );
    if (before) this.#world.count(`queued input: ${fate}`);
    this.fates.set(id, fate);
  }

  /** The steers that the open turn has yet to take. */
  get pendingSteers(): string[] {
    return this.#queue.filter((id) => this.steers.get(id) === (this.attempt?.turnId ?? ""));
  }

  #queuedSteer({ id, turnId }: Input): void {
    this.#sentTurnIds.set(id, turnId ?? "");
    this.#world.check(this.attempt, "R8: a steer was queued for no turn.", id);
    this.steers.set(id, this.attempt?.turnId ?? "");
  }

  #replyEnded({ messageId }: Event<"reply-ended">): void {
    const { attempt } = this;
    this.#world.check(attempt?.id === messageId, "R8: a reply ended that was not live.", messageId);
    if (!attempt) return;
    this.#world.count("seen: reply split by a steer");
    this.items = [
      ...this.items,
      { ...attempt, kind: "attempt", outcome: "completed", stored: true },
    ];
    this.#splitReply = true;
  }

  #nextReply({ turn, draft }: Event<"turn-started">): void {
    this.#world.checkEqual(turn.id, this.attempt?.turnId, "R8: a steered turn goes on.");
    this.#splitReply = false;
    const { prompt: _prompt, ...earlier } = this.attempt as Attempt;
    this.attempt = {
      ...earlier,
      id: draft.id,
      text: "",
      earlierText: earlier.earlierText + earlier.text,
    };
    this.#origins.set(draft.id, this.#origins.get(turn.id) as Origin);
  }

  /** R8. A regeneration of what follows a steer goes back to the steer, unless a decision started the turn. */
  #steered({ id, parts, turnId }: Message, command: Json): void {
    const { attempt } = this;
    const isMeant = command?.type === "regenerate" || this.steers.get(id) === turnId;
    this.#world.check(
      isMeant && attempt?.turnId === turnId,
      "R8: the wrong turn took a steer.",
      id,
    );
    if (!attempt) return;
    this.#world.count(`seen: steer ${command?.type === "regenerate" ? "given again" : "taken"}`);
    const input: Item = {
      kind: "input",
      id,
      text: (parts[0] as Json)?.text,
      steers: attempt.turnId,
    };
    const before = { items: this.items, state: this.state };
    const ofTurn = this.#origins.get(attempt.turnId) as Origin;
    const origin = ofTurn.input ? { input, before } : ofTurn;
    this.#origins.set(id, origin).set(attempt.turnId, origin);
    if (!this.#splitReply) this.#origins.set(attempt.id, origin);
    this.#beforeSteers.set(id, before);
    this.takenBy.set(this.#sentTurnIds.get(id) ?? id, attempt.turnId);
    this.items = [...this.items, input];
  }

  #input(message: Message, command: Json): void {
    const { id, parts, turnId } = message;
    this.#leave(id, "run");
    if (message.steer) {
      this.#steered(message, command);
      return;
    }
    if (turnId && this.steers.has(id)) this.#world.count("seen: steer started the next turn");
    const during = this.attempt?.turnId ?? this.#crashedTurnId;
    const input: Item = { kind: "input", id, text: (parts[0] as Json)?.text, during };
    if (turnId) this.#origins.set(id, { input, before: { items: this.items, state: this.state } });
    this.items = [...this.items, input];
  }

  #started({ turn, draft }: Event<"turn-started">, rest: SessionEvent[], command: Json): void {
    const world = this.#world;
    // Only the turn of a decision has output in the commit that starts it.
    const isDecided = rest.some((event) => event.type === "output" && event.messageId === draft.id);
    if (isDecided) world.count("seen: turn of a decision");
    world.check(!this.isHeld || isDecided || turn.attempts > 1, "O5: a turn began in a hold.");
    world.check(!this.attempt, "T1: two turns run at once.", turn);
    world.check(!this.#needsRecovery, "C3: a turn started before recovery.", turn);
    const continued = turn.attempts > 1 ? turn.id : undefined;
    const last = this.items.findLast((item) => item.kind === "attempt");
    const mayResume = command?.type === "continue" && last?.outcome !== "completed";
    const resumed = this.#crashedTurnId ?? (mayResume ? last?.turnId : undefined);
    world.checkEqual(continued, resumed, "T3, R6: another attempt needs a crash or a continue.");
    if (continued && !this.#crashedTurnId) world.count("seen: turn resumed by a person");
    if (continued) world.count("seen: continued attempt");
    this.#crashedTurnId = undefined;
    const key = `${turn.id}:${turn.attempts}`;
    this.attempt = { id: draft.id, turnId: turn.id, key, text: "", earlierText: "" };
    this.#failedDecision = undefined;
    const origin =
      isDecided && !continued
        ? { before: { items: this.items, state: this.state } }
        : (this.#origins.get(continued ?? this.#redone?.id ?? turn.inputId) as Origin);
    this.#redone = undefined;
    this.#origins.set(draft.id, origin).set(turn.id, origin);
  }

  #output(chunk: Chunk): void {
    if (chunk.type === "text-delta" && this.attempt) this.attempt.text += chunk.delta;
  }

  #ended({ turn, outcome, position }: Event<"turn-ended">): void {
    const world = this.#world;
    const ending = `${turn.id}:${turn.attempts}`;
    const isLive = this.attempt?.turnId === turn.id && !this.endings.has(ending);
    world.check(isLive, "T3: an attempt ended twice, or never began.", ending);
    if (!this.attempt) return;
    world.check(position !== null || !this.attempt.text, "T3: a reply's text was dropped.", ending);
    this.endings.add(ending);
    world.count(`outcome: ${turn.error?.code ?? outcome}`);
    const stored = position !== null;
    this.items = [...this.items, { ...this.attempt, kind: "attempt", outcome, stored }];
    const origin = this.#origins.get(turn.id);
    if (outcome === "failed" && origin && !origin.input) {
      this.#failedDecision = { inputId: turn.inputId, origin };
    }
    this.ended = this.attempt;
    this.attempt = null;
    this.#crashedTurnId = outcome === "crashed" ? turn.id : undefined;
  }

  #reverted({ receipt }: Event<"reverted">, command: Json, queued: string[], before: Memory): void {
    const world = this.#world;
    this.#left.push(before);
    const target = command && this.#targetOf(command);
    world.check(target && !this.attempt, "S3: a revert that nobody asked for.", command);
    if (!target) return;
    world.checkEqual(this.state, target.state, "S3: a revert restores the state.");
    const kept = new Set(target.items);
    const forgotten = this.items.filter((item) => !kept.has(item));
    const effects = this.forgottenBy(target.items).map(({ id }) => id);
    for (const id of effects) this.owedResults.delete(id);
    const inputs = forgotten.filter(({ kind }) => kind === "input").map(({ id }) => id);
    this.receipts.set(receipt.id, { inputs: [...inputs, ...queued], effects });
    for (const id of queued) this.#leave(id, "discarded");
    if (effects.some((id) => this.#delegatedBy.has(id)))
      world.count("seen: child's effect in a receipt");
    if (effects.length > 0) world.count("seen: receipt with effects");
    if (target.items.some((item) => !this.items.includes(item))) world.count("seen: revert undone");
    this.items = target.items;
    this.#failedDecision = undefined;
    this.#needsRecovery = false;
    this.#crashedTurnId = undefined;
  }

  /** B1. The newest memory that held this message. */
  #branchEnd(messageId: string): Memory | undefined {
    const holds = ({ items }: Memory) => items.some(({ id }) => id === messageId);
    return this.#left.findLast(holds);
  }

  #targetOf({ type, snapshotId, messageId }: Json): Memory | undefined {
    if (type === "switch") return this.#branchEnd(messageId);
    if (type === "revert") return this.snapshots.get(snapshotId ?? this.#baseId);
    const failed = type === "regenerate" ? this.#failedDecision : undefined;
    const origin = failed?.inputId === messageId ? failed?.origin : this.#origins.get(messageId);
    if (type === "edit") return this.#beforeSteers.get(messageId) ?? origin?.before;
    if (!origin?.input) return origin?.before;
    this.#redone = origin.input;
    return { ...origin.before, items: [...origin.before.items, origin.input] };
  }
}

export function turnsOf(items: Item[]): Set<string> {
  return new Set(items.flatMap((item) => (item.kind === "attempt" ? item.turnId : [])));
}

/** A request for approval names the effect that it would repeat, and gives the model no result. */
function isAskedAbout(events: SessionEvent[], index: number): boolean {
  const { effect } = events[index] as Event<"effect">;
  return effect.status === "done" && events[index + 1]?.type === "approval-requested";
}

function isDecided(events: SessionEvent[], index: number): boolean {
  const { effect, partIndex } = events[index] as Event<"effect">;
  const follows = events.slice(0, index).some(({ type }) => type === "turn-started");
  return follows && partIndex !== undefined && effect.status === "done";
}
