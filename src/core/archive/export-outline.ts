import { refuse } from "../protocol/errors.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Entry } from "../session/entries.ts";
import { memoriesOf } from "../session/records.ts";
import type { ExportItem } from "./export-schema.ts";
import type { Correction } from "./items.ts";
import { Tree, type TreeLink } from "./tree.ts";

/** About what it takes to hold one record's outline, besides its ids. */
const OUTLINE_BYTES = 48;

interface EntryOutline extends TreeLink {
  turnId: string | null;
  isInput: boolean;
  /** The `remembered` flag as the file gives it. */
  remembered: boolean | undefined;
}

/** The ids and positions in an export, which is all that must be held to check its links. */
export class ExportOutline {
  readonly #limits: Limits;
  readonly #entries = new Map<number, EntryOutline>();
  readonly #messages = new Map<string, EntryOutline>();
  readonly #steerIds: string[] = [];
  readonly #turns = new Map<string, { inputId: string; before: number; given?: number }>();
  readonly #snapshots = new Map<string, { position: number; afterMessageId: string | null }>();
  readonly #snapshotNumbers = new Set<number>();
  readonly #contexts = new Map<number, { at: number; start: number; through?: number }>();
  readonly #states = new Set<number>();
  readonly #effects = new Set<string>();
  readonly #fileChanges = new Set<number>();
  /** The changes that turns and snapshots name. */
  readonly #workspaces = new Set<number | undefined>();
  #named = 0;
  #bytes = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Counts these bytes against `importBytes`. */
  count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > this.#limits.importBytes) {
      refuse("too_large", "The export has more records than an import can check.");
    }
  }

  addEntry({ position, parent, message, ...entry }: Entry): void {
    if (this.#entries.has(position)) refuse("invalid", `Position ${position} is used twice.`);
    this.#requireNew("messages: the id", this.#messages, message?.id ?? "");
    const outline = {
      position,
      parent,
      isAside: message?.role === "system" || message?.to === "staff",
      turnId: (message ?? (entry as { turnId: string | null })).turnId,
      isInput: message?.role === "user",
      remembered: message?.remembered,
    };
    this.#entries.set(position, outline);
    if (message) this.#messages.set(message.id, outline);
  }

  addTurn({ id, inputId, before, given, steers = [] }: ExportItem<"turns">): void {
    this.#steerIds.push(...steers.map((steer) => steer.inputId));
    this.#requireNew("turns: the id", this.#turns, id);
    for (const memory of memoriesOf({ before, steers })) this.#workspaces.add(memory.workspace);
    this.#turns.set(id, { inputId, before: before.position, given: given?.position });
  }

  addSnapshot({ id, number, name, memory, afterMessageId }: ExportItem<"snapshots">): void {
    const { namedSnapshots } = this.#limits;
    this.#requireNew("snapshots: the id", this.#snapshots, id);
    this.#requireNew("snapshots: the number", this.#snapshotNumbers, number);
    this.#snapshots.set(id, { position: memory.position, afterMessageId });
    this.#snapshotNumbers.add(number);
    this.#workspaces.add(memory.workspace);
    if (name !== null && ++this.#named > namedSnapshots) {
      refuse("too_large", `A session holds at most ${namedSnapshots} named snapshots.`);
    }
  }

  addContext({ id, at, start, summary }: ExportItem<"contexts">): void {
    this.#requireNew("contexts: the id", this.#contexts, id);
    this.#contexts.set(id, { at, start, through: summary?.through });
  }

  addState(id: number): void {
    this.#requireNew("states: the id", this.#states, id);
    this.#states.add(id);
  }

  addEffect(id: string): void {
    this.#requireNew("effects: the id", this.#effects, id);
    this.#effects.add(id);
  }

  addFileChange({ id, path }: ExportItem<"workspace">): void {
    this.#requireNew("workspace: the id", this.#fileChanges, id);
    this.count(path?.length ?? 0);
    this.#fileChanges.add(id);
  }

  get hasEffects(): boolean {
    return this.#effects.size > 0;
  }

  hasEffect(id: string): boolean {
    return this.#effects.has(id);
  }

  inputOf(turnId: string): string | undefined {
    return this.#turns.get(turnId)?.inputId;
  }

  /** Checks every link, and finds the messages whose `remembered` is wrong for the memory that ends at `end`. */
  check(end: number): Correction[] {
    const entries = [...this.#entries.values()].sort((a, b) => a.position - b.position);
    const tree = new Tree(entries);
    tree.requireMemory("memory.position", end);
    this.#checkTurns(tree);
    this.#checkSnapshots(tree);
    this.#checkContexts(tree);
    for (const id of this.#workspaces) {
      if (id && !this.#fileChanges.has(id))
        refuse("invalid", `workspace: change ${id} is missing.`);
    }
    return entries.flatMap(({ position, remembered }) =>
      remembered === !tree.holds(end, position) ? { position, remembered: !remembered } : [],
    );
  }

  #requireNew<Key>(what: string, known: { has(key: Key): boolean }, key: Key): void {
    if (known.has(key)) refuse("invalid", `${what} ${`${key}`.slice(0, 200)} is used twice.`);
    this.count(OUTLINE_BYTES + `${key}`.length);
  }

  /** A fork takes one chain, so all that an entry's turn refers to must lie on the entry's own. */
  #checkTurns(tree: Tree): void {
    const answered = new Set<string>();
    if (!this.#steerIds.every((id) => this.#messages.get(id)?.isInput))
      refuse("invalid", "A turn's steer names no user message.");
    for (const [id, { inputId, before, given }] of this.#turns) {
      const input = this.#messages.get(inputId);
      if (!input?.isInput) refuse("invalid", `Turn ${id}: its inputId names no user message.`);
      // A decision starts a further turn for an input, which begins after it (O3).
      const isLater = answered.has(inputId) && tree.holds(before, input.position);
      answered.add(inputId);
      if (!isLater && !tree.holds(input.parent, before)) {
        refuse("invalid", `Turn ${id}: its input does not follow before.position.`);
      }
      if (given !== undefined) tree.requireMemory(`What turn ${id} was given`, given);
    }
    for (const { position, turnId } of this.#entries.values()) {
      if (turnId === null) continue;
      if (!tree.holds(position, this.#messages.get(this.inputOf(turnId) ?? "")?.position ?? -1)) {
        refuse("invalid", `Position ${position} does not follow the input of turn ${turnId}.`);
      }
    }
  }

  #checkSnapshots(tree: Tree): void {
    for (const [id, { position, afterMessageId }] of this.#snapshots) {
      tree.requireMemory(`The position of snapshot ${id}`, position);
      const after = afterMessageId === null ? 0 : this.#messages.get(afterMessageId)?.position;
      if (!tree.holds(position, after ?? -1)) {
        refuse("invalid", `Snapshot ${id} does not remember its afterMessageId.`);
      }
    }
  }

  /** A context may refer only to its own memory, or a summary could outlive what it covers (M3). */
  #checkContexts(tree: Tree): void {
    for (const [id, { at, start, through }] of this.#contexts) {
      const isCovered = through === undefined || (through < start && tree.holds(at, through));
      if (!tree.holds(at, start) || !isCovered) {
        refuse("invalid", `Context ${id} refers to entries that are not in its memory.`);
      }
    }
  }
}
