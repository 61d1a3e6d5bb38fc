import { Fault } from "../protocol/errors.ts";
import type { Signatures } from "../protocol/fingerprint.ts";
import type {
  Effect,
  EffectStatus,
  Feedback,
  Input,
  Message,
  Schedule,
  Snapshot,
  Turn,
  User,
} from "../protocol/types.ts";
import type { PathChange } from "../protocol/workspace.ts";
import type { ContextRecord, Given, InstructionsRecord } from "./context.ts";
import type { Entry, Size } from "./entries.ts";
import type { Memory, ReaderKind } from "./head.ts";
import type { Job } from "./jobs.ts";
import type { StateChange } from "./state-change.ts";
import type { Timeline } from "./timeline.ts";
import type { Wait, WaitKind } from "./waits.ts";
import type { WorkspaceStore } from "./workspace.ts";

/** What a walk through memory needs to know of an entry, without reading its body. */
export interface Link {
  position: number;
  parent: number;
  size: Size;
  /** Null for a note. */
  messageId: string | null;
  role: Message["role"] | null;
  turnId: string | null;
  bytes: number;
}

/** Who asked for a turn, and with what. It is kept from readers. */
export interface Sender {
  user: User;
  metadata?: unknown;
  traceparent?: string;
}

export interface TurnRecord extends Sender {
  turn: Turn;
  /** The memory that it started with, its input not included (S5). */
  before: Memory;
  given?: Given;
  /** Set if an answered wait started it. It then answers the note at that position, and not its input. */
  startedBy?: { waitId: string; notePosition: number };
  /** One for each of its replies that has ended, oldest first. */
  timelines?: Timeline[];
  /**
   * The inputs that it took between steps, each with the memory from just before it (R8). If a regeneration
   * copied one, `copyOf` is the id of the message that its author sent.
   */
  steers?: { inputId: string; before: Memory; copyOf?: string }[];
}

/** Each memory that an edit or a regeneration in this turn can go back to. */
export function memoriesOf({
  before,
  steers = [],
}: Pick<TurnRecord, "before" | "steers">): Memory[] {
  return [before, ...steers.map((steer) => steer.before)];
}

export interface ScheduleRecord {
  schedule: Schedule;
  /** Its author, with the claims that they had. */
  user: User;
  cancelOnReply?: boolean;
  /** The effect of the tool that made it. */
  effectId?: string;
  /** It fires once and was made in a person's turn, so `unattendedFirings` does not count it. */
  isRequested?: boolean;
  /** The offset from UTC that its `at` was written with, such as `+01:00`. */
  offset?: string;
}

export interface QueuedInput extends Sender {
  input: Input & { turnId: string };
}

export interface SnapshotRecord {
  snapshot: Snapshot;
  memory: Memory;
  /** The receipt of the revert that left this memory. */
  receiptId?: string;
  /** It is the newest point of a branch that the session has left, so it is pruned last (B3). */
  isBranchEnd?: boolean;
}

export interface EffectRecord {
  effect: Effect;
  /**
   * The reply whose call last used this effect. It is "" if the model has not seen the outcome, so the next
   * identical call matches this effect.
   */
  messageId: string;
  /** The call that is using this effect. It is "" once that call's result is stored, or its run has ended. */
  toolCallId: string;
  /** The turns that ran it or were given its stored result, oldest first (E7). */
  uses: EffectUse[];
  /** What the tool's `toModelOutput` made of the output, as clipped text. Notes quote it in place of the output. */
  outputForModel?: string;
  /** The task that it belongs to. While that is open, the end of a run does not make it unknown (W1). */
  waitId?: string;
  /** Its latest runs. Only one of these may report a late result (E9). */
  runs: EffectRun[];
  /**
   * An earlier run may have succeeded: the effect ran again while unknown. A failure then leaves it unknown.
   */
  doubted?: boolean;
  /** Its outcome came after its tool part was final, so only a note tells the model. */
  late?: boolean;
  /**
   * A fingerprint of the input. It is set when the input is erased, so that an identical call
   * still matches (E6).
   */
  signature?: string;
  /** A fingerprint of the input as the model wrote it, if the tool's schema changed that input. */
  rawSignature?: string;
  /**
   * The person who resolved it as `failed`, which let it run again. If that run fails too, `settledBy` is set
   * to them again.
   */
  failedBy?: string;
  stateChange?: StateChange;
  /** The ids of the changes that it made to the workspace (E7). */
  fileChanges?: number[];
  /** `counts.effects`, and a fingerprint of the state and files, at the time that it was done (E11). */
  doneAt?: { effects: number; state: string };
  /**
   * The result of the first successful run. It is set during a rerun, and stays if the rerun ends unknown.
   * `isInState` says that the first run's change is part of the current state.
   */
  firstResult?: { output?: unknown; isInState: boolean };
}

export interface EffectUse {
  turnId: string;
  inputId: string;
  /** True if the replay left the state and files unchanged, because the effect's changes no longer applied. */
  stateKept?: boolean;
}

export interface EffectRun {
  epoch: number;
  toolCallId: string;
  /** A fingerprint of the runner's token, which is null inside the object. */
  runner: string;
}

/** The turns that ran or replayed an effect's latest run. */
export function turnsUsingEffect({ effect, uses }: EffectRecord): string[] {
  const turnIds = uses.map(({ turnId }) => turnId);
  return turnIds.slice(Math.max(0, turnIds.indexOf(effect.turnId)));
}

/** What a list needs to know of an effect, without reading its body. */
export interface EffectRow {
  id: string;
  number: number;
  status: Effect["status"];
  bytes: number;
}

/** A receipt is stored as references, since what it lists is stored already. */
export interface ReceiptRecord {
  id: string;
  snapshotId: string | null;
  afterMessageId?: string;
  undoSnapshotId?: string;
  undone?: true;
  isSwitch?: true;
  /** The receipt of the revert that this one undid. */
  undid?: string;
  /** The id of a file is its path after a slash, which no other id has. */
  items: { kind: "effect" | "input" | PathChange["change"]; id: string; bytes: number }[];
}

export interface CommandRecord {
  userId: string;
  /** Null once its message is erased: a short text could be guessed from it (D1). */
  fingerprint: string | null;
  result: unknown;
}

/**
 * A session's history. The rules read and write it inside the commit's transaction, so a rule sees
 * what the rule before it wrote, and a refusal or a dry run takes all of it back.
 */
export interface Records extends RecordStores {
  /** Leaves empty tables, but for the kinds that outlive a delete. */
  clear(): void;
  /** Leaves only jobs and an empty table of commands. No other record may be used after it. */
  drop(): void;
}

/** One store for each kind of record. Each has a row in `archive/record-kinds.ts`. */
export interface RecordStores {
  entries: {
    add(entry: Entry): void;
    addAll(entries: Entry[]): void;
    get(position: number): Entry;
    /** In the given order. Only a few are held at a time. */
    getAll(positions: number[]): Iterable<Entry>;
    /** The positions of all messages, and of those that have other versions. */
    messages(): number[];
    versioned(): number[];
    /** The positions of all edits, and of all replies but those that directly follow their turn's input. */
    possibleVersions(): number[];
    link(position: number): Link;
    /** The position of the message with this id. */
    find(messageId: string): number | undefined;
    /**
     * Marks a message as forgotten or, with null, as remembered. Returns the reason that is stored:
     * once an edit has replaced a message, that is the reason whenever it is forgotten again.
     */
    mark(position: number, forgottenBy: NonNullable<Message["forgottenBy"]> | null): unknown;
    /** Clears the mark that an edit replaced this message. */
    clearReplaced(position: number): void;
    /** The position of the `count`th remembered message after `after`, or `through` if that is nearer. */
    lastRememberedWithin(after: number, through: number, count: number): number;
    /** The chain that ends at `position`, oldest first, without the positions before `from`. */
    chain(position: number, from: number): Iterable<Entry>;
    /** The newest `limit` links of that chain, oldest first. */
    links(position: number, from: number, limit: number): Link[];
    /** Messages before a position, newest first, that this kind of reader may see. */
    before(position: number, limit: number, kind?: ReaderKind): Link[];
    /** The position of a turn's newest reply. */
    replyOf(turnId: string): number | undefined;
    /** The positions of all notes. */
    notes(): number[];
    /** Only an erasure changes what an entry says (D1). */
    rewrite(entry: Entry): void;
    /** The message or note that was added after this position. */
    after(position: number): Link | undefined;
    /** Why each forgotten message was forgotten, by its position. */
    forgotten(): Map<number, Message["forgottenBy"]>;
    /** The position of a turn's first reply, which lies after `after`. */
    firstReplyOf(turnId: string, after: number): number | undefined;
    /** This position, and that of every entry whose chain holds it, in order. */
    descendants(position: number): number[];
    /** Messages with the same group are versions of each other (B1). */
    versionGroupOf(position: number): string | undefined;
    setVersionGroup(position: number, group: string): void;
    /** The newest messages of a group, oldest first. */
    versions(group: string, limit: number): { messageId: string; turnId: string | null }[];
    /** The group of each of these messages that has one. */
    versionGroups(messageIds: string[]): Map<string, string>;
  };
  contexts: {
    get(id: number): ContextRecord | undefined;
    put(record: ContextRecord): void;
    lastId(): number;
    /** The id of the newest one whose message is remembered, or 0. */
    newestRemembered(): number;
    /** Those at this position or a later one, oldest first. One is held at a time. */
    from(position: number): Iterable<ContextRecord>;
  };
  instructions: {
    get(id: string): InstructionsRecord | undefined;
    /** Leaves one that is already stored as it is. */
    put(record: InstructionsRecord): void;
    /** Deletes those that were first seen at this position or a later one. */
    deleteSince(position: number): void;
  };
  turns: {
    get(id: string): TurnRecord | undefined;
    put(record: TurnRecord): void;
    /** For a session that a fork or an import is filling. */
    addAll(records: TurnRecord[]): void;
    /** Those that these messages belong to, and the newest few that started right after each. */
    of(messages: Message[]): Turn[];
    /** Oldest first. */
    ids(): string[];
    idsOfInput(inputId: string): string[];
  };
  snapshots: {
    get(id: string): SnapshotRecord | undefined;
    add(record: SnapshotRecord): void;
    /** The newest few that follow each of these messages. Null stands for the start of the session. */
    after(messageIds: (string | null)[]): Snapshot[];
    /** Those numbered below `number`, newest first. */
    before(number: number, limit: number): Snapshot[];
    /** The one that was taken after this number. */
    next(number: number): SnapshotRecord | undefined;
    idsWithState(stateId: number): string[];
    /** The workspace of each one that has any, and whether it is named or ends a branch. */
    workspaces(): { id: string; workspace: number; isNamed: boolean; isBranchEnd: boolean }[];
    /** The newest one whose memory ends at one of these positions. */
    newestAt(positions: Set<number>): SnapshotRecord | undefined;
  };
  states: {
    ids(): number[];
    has(id: number): boolean;
    get(id: number): unknown;
    /** Returns the change in the sum of the versions' whole sizes, as does `delete`. */
    put(id: number, state: unknown): number;
    delete(id: number): number;
    /** The oldest version that is not one of these and that no named snapshot holds. The end of a branch comes last. */
    oldestExcept(ids: number[]): number | undefined;
  };
  /** Inputs that are queued, or were when a revert discarded them. */
  inputs: {
    get(id: string): QueuedInput | undefined;
    put(record: QueuedInput): void;
    delete(id: string): void;
  };
  effects: {
    get(id: string): EffectRecord | undefined;
    /** Without `remembered`, a new effect is remembered and a known one stays as it is. */
    put(record: EffectRecord, remembered?: boolean): void;
    delete(id: string): void;
    /** In the order asked for. An id that names no effect is left out. */
    statuses(ids: string[]): EffectStatus[];
    /** The bytes of each, by its id. */
    sizes(ids: string[]): Map<string, number>;
    /** Those that a turn has used. Every list here is in the order that its effects began. */
    ofTurn(turnId: string): EffectRow[];
    /** Those used by any turn that answered one of these inputs. */
    ofInputs(inputIds: string[]): EffectRow[];
    /** Those of one input that this call would repeat. An erased one is known by its key's `stem`. */
    ofCallInInput(inputId: string, call: Signatures, stem: string): EffectRow[];
    /** Those whose outcome is unknown; with `call`, of that call. */
    unknown(call?: Signatures): EffectRow[];
    /** It reads every row, so it is for a child, whose ledger is short, and for rare events. */
    running(): EffectRow[];
    /** Those of these effects that this call would repeat. */
    ofCall(ids: string[], call: Signatures): EffectRow[];
    /** The effects whose latest run these turns know of, once for each such turn. */
    knownTo(turnIds: string[]): { id: string; turnId: string }[];
    mark(ids: string[], remembered: boolean): void;
    /** Those that have not failed and that the agent does not remember. */
    forgotten(): EffectRow[];
    all(): EffectRow[];
    /** Those that began before this one, or before now, newest first. */
    before(id: string | undefined, limit: number): { id: string; bytes: number }[];
  };
  receipts: {
    get(id: string): ReceiptRecord | undefined;
    put(record: ReceiptRecord): void;
  };
  commands: {
    get(id: string): CommandRecord | undefined;
    /** False, and nothing is stored, if the id is taken. */
    add(id: string, record: CommandRecord): boolean;
    delete(id: string): void;
  };
  waits: {
    get(id: string): Wait | undefined;
    put(wait: Wait): void;
    delete(id: string): void;
    /** Oldest first. */
    withStatus(status: "blocking" | "background"): Wait[];
    /** The kinds of the waits that are blocking or in the background. It reads no body. */
    openKinds(): WaitKind[];
    ofReply(messageId: string): Wait[];
    /** Every wait for a child, open or closed, oldest first. */
    children(): Wait[];
  };
  schedules: {
    get(id: string): ScheduleRecord | undefined;
    put(record: ScheduleRecord): void;
    delete(id: string): void;
    all(): ScheduleRecord[];
  };
  feedback: {
    /** On these messages, or on all. */
    of(messageIds?: string[]): Feedback[];
    /** The size of all that is on each of these messages. */
    bytes(messageIds: (string | null)[]): Map<string | null, number>;
    put(feedback: Feedback): void;
    /** One person's, or everyone's. */
    delete(messageId: string, by?: string): void;
  };
  workspace: WorkspaceStore;
  /** An upload has an id of its own until it is whole, and then takes the one that its bytes give (F1). */
  files: {
    /** Its media type, or undefined if there is no such file. */
    typeOf(id: string): string | undefined;
    begin(id: string, mediaType: string): void;
    /** Takes the id that the file began with. */
    addPiece(id: string, number: number, bytes: Uint8Array): void;
    rename(from: string, id: string): void;
    piece(id: string, number: number): Uint8Array | undefined;
    delete(id: string): void;
    /** Each record that refers to it, as `<kind>:<key>`, and each holder given to `hold`. */
    holdersOf(id: string): string[];
    heldBy(holder: string): string[];
    hold(id: string, holder: string, until: number): void;
    /** Ends every `hold` on it. */
    release(id: string): void;
    /** Ends the holds that have run out, and returns when the next one does. */
    endHolds(now: number): number | null;
    unheld(): string[];
  };
  jobs: {
    /** The keys of the jobs that are of none of these kinds. */
    keysExcept(kinds: string[]): string[];
    get(key: string): Job | undefined;
    put(job: Job): void;
    delete(key: string): void;
    due(now: number, limit: number): Job[];
    nextDueAt(): number | null;
    /** The latest `mayActUntil` of any job, or 0. */
    childrenMayActUntil(): number;
  };
}

/**
 * Asserts that a value exists. Use it where the session's own data refers to the value, so a missing one is a
 * `Fault`.
 */
export function mustExist<T>(record: T | undefined | null, what: string): T {
  if (record === undefined || record === null) throw new Fault(`Storage lacks ${what}.`);
  return record;
}
