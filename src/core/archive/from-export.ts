import { refuse } from "../protocol/errors.ts";
import { callSignature } from "../protocol/fingerprint.ts";
import { requireDepth, requireSize } from "../protocol/json.ts";
import { parse } from "../protocol/parse.ts";
import type { Effect, Message } from "../protocol/types.ts";
import type { Entry } from "../session/entries.ts";
import { type EffectRecord, knowingTurns } from "../session/records.ts";
import { patched } from "../view/fold-part.ts";
import { type ExportLists, exportHead, exportItems } from "./export-schema.ts";
import { linkEffects, upgradeEffect } from "./format-1.ts";
import type { ArchiveItem } from "./items.ts";
import { readParts } from "./parts.ts";
import { type ImportContext, parseList } from "./reading.ts";
import { Tree } from "./tree.ts";

/** An export is untrusted. Whatever can be derived is, and every link is checked. */
export function fromExport(file: Record<string, unknown>, context: ImportContext): ArchiveItem[] {
  const { version, title, state, memory, baseSnapshotId, effectsUntold, untoldResults } = parse(
    exportHead,
    file,
  );
  const lists = Object.fromEntries(
    Object.entries(exportItems).map(([name, schema]) => [
      name,
      parseList<unknown>(name, schema, file[name] ?? (OPTIONAL_LISTS.has(name) ? [] : undefined)),
    ]),
  ) as ExportLists;
  lists.states.push({ id: memory.stateId, state });
  checkLists(lists, context);

  const entries = entriesOf(lists, context);
  const tree = new Tree(entries);
  tree.requireMemory("memory.position", memory.position);
  checkLinks(lists, tree);
  checkContexts(lists, tree, context);

  const effects = effectsOf(lists);
  if (version === 1) linkAll(entries, effects);

  const answered = new Set<string | null>();
  for (const entry of entries) {
    const remembered = tree.holds(memory.position, entry.position);
    if (entry.message) mark(entry.message, remembered);
    const { turnId } = entry.message ?? entry;
    if (remembered && entry.message?.role !== "user") answered.add(turnId);
  }
  const ids = new Set(effects.map(({ effect }) => effect.id));
  const standing = { title: title?.toWellFormed() ?? null, memory, baseSnapshotId, effectsUntold };
  return [
    ...entries.map((entry) => ({ kind: "entries", value: entry }) as const),
    ...recordsOf(lists, context),
    ...effects.map((record): ArchiveItem => {
      const remembered = knowingTurns(record).some((turnId) => answered.has(turnId));
      return { kind: "effects", value: { record, remembered } };
    }),
    { kind: "end", ...standing, untoldResults: untoldResults.filter((id) => ids.has(id)) },
  ];
}

/** A fork holds effects of turns that stayed with its parent, so `uses` need not name a turn here. */
function effectsOf({ effects, turns }: ExportLists): EffectRecord[] {
  const inputIds = new Map(turns.map(({ id, inputId }) => [id, inputId]));
  return effects.map(({ id, turnId, tool, input = null, status, output, settledBy, ...kept }) => {
    const known = status === "running" ? "unknown" : status;
    const effect = patched<Effect>(
      { id, turnId, tool, input, status: known },
      { output, settledBy },
    );
    const { uses, messageId, toolCallId } = kept;
    if (uses) return { ...kept, effect, uses, runs: [] };
    const inputId =
      inputIds.get(turnId) ?? refuse("invalid", `effects: there is no turn ${turnId}.`);
    return upgradeEffect({ effect, messageId, toolCallId }, inputId);
  });
}

function linkAll(entries: Entry[], records: EffectRecord[]): void {
  const byTurn = Map.groupBy(
    records.map(({ effect }) => ({
      ...effect,
      signature: callSignature(effect.tool, effect.input),
    })),
    ({ turnId }) => turnId,
  );
  for (const { message } of entries) {
    const effects = byTurn.get(message?.turnId ?? "");
    if (message && effects) message.parts = linkEffects(message.parts, effects);
  }
}

function checkLists(lists: ExportLists, { limits }: ImportContext): void {
  for (const name of ["messages", "turns", "snapshots", "states", "effects"] as const) {
    requireDistinct(
      `${name}: the id`,
      lists[name].map(({ id }) => id),
    );
  }
  requireDistinct(
    "snapshots: the number",
    lists.snapshots.map(({ number }) => number),
  );
  for (const { state } of lists.states) {
    requireDepth(state, limits.jsonDepth);
    requireSize("A state", state, limits.stateBytes);
  }
  if (lists.snapshots.filter(({ name }) => name !== null).length > limits.namedSnapshots) {
    refuse("too_large", `A session holds at most ${limits.namedSnapshots} named snapshots.`);
  }
}

function requireDistinct(what: string, values: (string | number)[]): void {
  const seen = new Set<string | number>();
  for (const value of values) {
    if (seen.has(value)) refuse("invalid", `${what} ${`${value}`.slice(0, 200)} is used twice.`);
    seen.add(value);
  }
}

function entriesOf({ messages, notes }: ExportLists, { limits }: ImportContext): Entry[] {
  const said = messages.map(({ parent, during, ...given }, index): Entry => {
    const parts = readParts(`messages.${index}`, given, limits);
    const status = given.status === "complete" ? "complete" : "interrupted";
    const message = { ...given, parts, status, remembered: false } as const;
    return { position: given.position, parent, during, offset: 0, message };
  });
  const noted = notes.map((note) => ({ ...note, offset: 0 }) as Entry);
  return [...said, ...noted].sort((a, b) => a.position - b.position);
}

/** A fork takes one chain, so all that an entry's turn refers to must lie on the entry's own. */
function checkLinks({ messages, notes, turns, snapshots }: ExportLists, tree: Tree): void {
  const byId = new Map(messages.map((message) => [message.id, message]));
  const inputs = new Map<string, number>();
  const answered = new Set<string>();
  for (const { id, inputId, before } of turns) {
    const input = byId.get(inputId);
    if (input?.role !== "user") refuse("invalid", `Turn ${id}: its inputId names no user message.`);
    // O3. A decision starts a further turn for an input, which begins after it.
    const isLater = answered.has(inputId) && tree.holds(before.position, input.position);
    answered.add(inputId);
    if (!isLater && !tree.holds(input.parent, before.position)) {
      refuse("invalid", `Turn ${id}: its input does not follow before.position.`);
    }
    inputs.set(id, input.position);
  }
  for (const { position, turnId } of [...messages, ...notes]) {
    if (turnId !== null && !tree.holds(position, inputs.get(turnId) ?? -1)) {
      refuse("invalid", `Position ${position} does not follow the input of turn ${turnId}.`);
    }
  }
  for (const { id, memory, afterMessageId } of snapshots) {
    tree.requireMemory(`The position of snapshot ${id}`, memory.position);
    const after = afterMessageId === null ? 0 : (byId.get(afterMessageId)?.position ?? -1);
    if (!tree.holds(memory.position, after)) {
      refuse("invalid", `Snapshot ${id} does not remember its afterMessageId.`);
    }
  }
}

/** M3. A context may refer only to its own memory, or a summary could outlive what it covers. */
function checkContexts(
  { contexts, turns }: ExportLists,
  tree: Tree,
  { limits }: ImportContext,
): void {
  requireDistinct(
    "contexts: the id",
    contexts.map(({ id }) => id),
  );
  for (const record of contexts) {
    const { id, at, start, summary } = record;
    requireSize(`Context ${id}`, record, limits.inputBytes);
    const isCovered = !summary || (summary.through < start && tree.holds(at, summary.through));
    if (!tree.holds(at, start) || !isCovered) {
      refuse("invalid", `Context ${id} refers to entries that are not in its memory.`);
    }
  }
  for (const { id, given } of turns) {
    if (given) tree.requireMemory(`What turn ${id} was given`, given.position);
  }
}

/** Version 1 has neither. */
const OPTIONAL_LISTS = new Set(["contexts", "feedback", "files"]);

function mark(message: Message, remembered: boolean): void {
  message.remembered = remembered;
  if (remembered) delete message.forgottenBy;
}

function recordsOf(lists: ExportLists, { owner }: ImportContext): ArchiveItem[] {
  return [
    ...lists.contexts.map((value): ArchiveItem => ({ kind: "contexts", value })),
    ...lists.feedback.map((value): ArchiveItem => ({ kind: "feedback", value })),
    ...lists.files.map((value): ArchiveItem => ({ kind: "files", value })),
    ...lists.states.map((state): ArchiveItem => ({ kind: "states", value: state })),
    ...lists.turns.map(
      ({ before, given, ...turn }): ArchiveItem => ({
        kind: "turns",
        value: { turn, before, given, user: { id: owner.id } },
      }),
    ),
    ...lists.snapshots.map(
      ({ memory, ...snapshot }): ArchiveItem => ({
        kind: "snapshots",
        value: { snapshot: { ...snapshot, status: "ready" }, memory },
      }),
    ),
  ];
}
