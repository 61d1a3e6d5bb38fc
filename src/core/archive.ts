import type { Change, Session } from "./change.ts";
import type { Entry } from "./entries.ts";
import { type Head, type Memory, unbornHead } from "./head.ts";
import { FIXED_LIMITS } from "./limits.ts";
import {
  type EffectRecord,
  knowingTurns,
  type SnapshotRecord,
  stored,
  type TurnRecord,
} from "./records.ts";
import { withStatus } from "./rules/effects.ts";
import { bringToLife } from "./rules/life.ts";
import { readySnapshot, setBase, takeSnapshot } from "./rules/snapshots.ts";
import type { User } from "./types.ts";

/** One record of what a fork or an import puts in a new session. Each kind comes oldest first. */
export type ArchiveItem =
  | { kind: "entry"; entry: Entry }
  | { kind: "turn"; record: TurnRecord }
  | { kind: "effect"; record: EffectRecord; remembered: boolean }
  | { kind: "snapshot"; record: SnapshotRecord }
  | { kind: "state"; id: number; state: unknown }
  | ArchiveEnd;

/** The last item: where the new session stands. */
interface ArchiveEnd {
  kind: "end";
  title: string | null;
  /** If no item holds this state, it is the `initialState`. */
  memory: Memory;
  baseSnapshotId?: string;
  effectsUntold?: boolean;
  untoldResults?: string[];
}

/** As many items as cross RPC, and are stored, at once. */
export type ArchivePage = ArchiveItem[];

/** What the head must say of the items stored so far. */
type Tally = Pick<Head, "counts" | "stateBytes" | "lastMessageId" | "lastAssistantAt">;

export function* pagesOf(items: Iterable<ArchiveItem>): Generator<ArchivePage, void> {
  let page: ArchivePage = [];
  let chars = 0;
  for (const item of items) {
    const { length } = JSON.stringify(item);
    const full =
      chars + length > FIXED_LIMITS.pageBytes || page.length === FIXED_LIMITS.maxPageMessages;
    if (full && page.length > 0) {
      yield page;
      page = [];
      chars = 0;
    }
    page.push(item);
    chars += length;
  }
  yield page;
}

/**
 * S6. A snapshot's memory, with the turns and effects that belong to it. The states that those
 * turns started with go too, so that the fork can edit and regenerate.
 */
export function* forkItems(session: Session, snapshotId: string): Generator<ArchiveItem, void> {
  const { head, records } = session;
  const { memory } = readySnapshot(session, snapshotId);
  const [states, turns] = [new Set<number>(), new Set<string>()];
  const known: Known = { inputIds: [], answeredTurns: new Set(), lateResults: new Map() };
  const copyState = (id: number): ArchiveItem[] =>
    isNew(states, id) && records.states.has(id)
      ? [{ kind: "state", id, state: records.states.get(id) }]
      : [];

  yield* copyState(memory.stateId);
  for (const position of chainOf(session, memory.position)) {
    const entry = asRemembered(records.entries.get(position));
    const turnId = entry.message ? entry.message.turnId : entry.turnId;
    const isInput = entry.message?.role === "user";
    yield { kind: "entry", entry };
    if (turnId !== null && isNew(turns, turnId)) {
      const record = stored(records.turns.get(turnId), "a turn");
      // A regenerated turn started after a reply that the fork does not get.
      const turn = { ...record.turn, afterMessageId: record.turn.inputId };
      yield { kind: "turn", record: { ...record, turn } };
      yield* copyState(record.before.stateId);
    }
    if (entry.message && isInput) known.inputIds.push(entry.message.id);
    else if (turnId !== null) known.answeredTurns.add(turnId);
    if (entry.note?.kind === "late-result") {
      known.lateResults.set(entry.note.effect.id, entry.note.effect.status);
    }
  }
  const untold = yield* forkEffects(session, known);
  yield { kind: "end", title: head.title, memory, ...untold };
}

/** What a fork's memory holds. */
interface Known {
  inputIds: string[];
  answeredTurns: Set<string>;
  /** The status that each effect's last note gives. */
  lateResults: Map<string, string>;
}

/** E6, E7. The effects of the fork's inputs, and every one whose outcome is still open. */
function* forkEffects(
  { head, records }: Session,
  { inputIds, answeredTurns, lateResults }: Known,
): Generator<ArchiveItem, Pick<ArchiveEnd, "effectsUntold" | "untoldResults">> {
  const running = records.effects
    .ofTurn(head.turn?.id ?? "")
    .filter(({ status }) => status === "running");
  const rows = [...records.effects.ofInputs(inputIds), ...records.effects.unknown(), ...running];
  const untoldResults: string[] = [];
  let forgotten = false;
  for (const id of new Set(rows.sort((a, b) => a.number - b.number).map((row) => row.id))) {
    const found = records.effects.get(id);
    if (!found) continue;
    const record = found.effect.status === "running" ? withStatus(found, "unknown") : found;
    const remembered = knowingTurns(record).some((turnId) => answeredTurns.has(turnId));
    const isNews = record.late && lateResults.get(id) !== record.effect.status;
    if (remembered && isNews) untoldResults.push(id);
    forgotten ||= !remembered;
    yield { kind: "effect", record: { ...record, runs: [] }, remembered };
  }
  return {
    effectsUntold: forgotten || untoldResults.length > 0,
    untoldResults: untoldResults.slice(-FIXED_LIMITS.toldEffects),
  };
}

function isNew<T>(seen: Set<T>, value: T): boolean {
  return seen.size < seen.add(value).size;
}

function chainOf({ records }: Session, end: number): number[] {
  const positions: number[] = [];
  for (let at = end; at > 0; at = records.entries.link(at).parent) positions.push(at);
  return positions.reverse();
}

function asRemembered(entry: Entry): Entry {
  if (!entry.message) return entry;
  const { forgottenBy: _, ...message } = entry.message;
  return { ...entry, message: { ...message, remembered: true } };
}

export function emptyTally(): Tally {
  return { counts: unbornHead().counts, stateBytes: 0, lastMessageId: null, lastAssistantAt: null };
}

/** Stores an item, and leaves the head alone: the session does not exist yet. */
export function stage({ records }: Change, item: ArchiveItem, tally: Tally): void {
  const reach = (count: keyof Head["counts"], number: number): void => {
    tally.counts[count] = Math.max(tally.counts[count], number);
  };
  // A state that is only referred to was pruned. Its id is counted, so that no new state takes it.
  switch (item.kind) {
    case "entry": {
      const { position, message } = item.entry;
      records.entries.add(item.entry);
      reach("positions", position);
      if (message) tally.lastMessageId = message.id;
      if (message?.role === "assistant") tally.lastAssistantAt = message.createdAt;
      break;
    }
    case "turn":
      records.turns.put(item.record);
      reach("turns", item.record.turn.number);
      reach("states", item.record.before.stateId);
      break;
    case "effect":
      records.effects.put(item.record, item.remembered);
      break;
    case "snapshot":
      records.snapshots.add(item.record);
      reach("snapshots", item.record.snapshot.number);
      reach("states", item.record.memory.stateId);
      if (item.record.snapshot.name !== null) tally.counts.named++;
      break;
    case "state":
      tally.stateBytes += records.states.put(item.id, item.state);
      reach("states", item.id);
      break;
    case "end":
      reach("states", item.memory.stateId);
  }
}

/** Makes a session of what was staged, in one commit. */
export function unveil(
  change: Change,
  { sessionId, owner, origin }: { sessionId: string; owner: User; origin: string },
  { title, memory, baseSnapshotId = "", effectsUntold = false, untoldResults = [] }: ArchiveEnd,
  tally: Tally,
): void {
  const { head, records, settings } = change;
  bringToLife(change, sessionId, owner);
  Object.assign(head, { ...tally, origin, title, memory, effectsUntold, untoldResults });
  if (!records.states.has(memory.stateId)) {
    head.stateBytes += records.states.put(memory.stateId, settings.initialState);
  }
  const base = records.snapshots.get(baseSnapshotId);
  if (base?.snapshot.status === "ready") setBase(change, base);
  else takeSnapshot(change);
}
