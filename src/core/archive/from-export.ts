import type * as z from "zod";
import { patched } from "../fold/fold-part.ts";
import { refuse } from "../protocol/errors.ts";
import type { StateEdit } from "../protocol/events.ts";
import { requireDepth, requireSize } from "../protocol/json.ts";
import { parse } from "../protocol/parse.ts";
import type { Effect } from "../protocol/types.ts";
import { normalizePath } from "../protocol/workspace-path.ts";
import type { Entry } from "../session/entries.ts";
import type { EffectRecord } from "../session/records.ts";
import type { StateChange } from "../session/state-change.ts";
import { ExportOutline } from "./export-outline.ts";
import { type ExportItem, type ExportList, exportHead, exportItems } from "./export-schema.ts";
import { FilePieceReader } from "./file-pieces.ts";
import { upgradeEffect } from "./format-1.ts";
import type { ArchiveItem } from "./items.ts";
import { readParts } from "./parts.ts";
import { type ImportContext, parseAt } from "./reading.ts";

/** Is told of whatever the file holds that the session will not keep. */
interface Losses {
  compare(path: string, given: unknown, kept: unknown): void;
}

/** Version 1 has none of these. */
const OPTIONAL_LISTS = new Set(["contexts", "feedback", "files", "workspace"]);

/** The fields that an export includes and an import computes again. */
const DERIVED: Partial<Record<ExportList, object>> = {
  messages: { remembered: true, versions: true },
  snapshots: { status: true },
};

/**
 * Reads an export a record at a time, with its lists in any order. It is untrusted: each record is
 * checked as it comes, and the links between them at the end, before which no session exists.
 */
export class ExportReader {
  readonly #context: ImportContext;
  readonly #losses: Losses;
  readonly #outline: ExportOutline;
  /** Effects of version 1, which cannot be stored until their turns are known. */
  readonly #waiting: ExportItem<"effects">[] = [];

  constructor(context: ImportContext, losses: Losses) {
    this.#context = context;
    this.#losses = losses;
    this.#outline = new ExportOutline(context.limits);
  }

  *add(list: ExportList, path: string, given: unknown): Generator<ArchiveItem, void> {
    const item = parseAt(path, exportItems[list] as z.ZodType<object>, given);
    const read = this.#readers[list](item as never, path, Object(given));
    const stored = read?.kind === "entries" && { parts: read.value.message?.parts };
    this.#losses.compare(path, given, { ...DERIVED[list], ...item, ...stored });
    if (read) yield read;
  }

  /** Takes the rest of the file: its head, and whatever its lists hold that has not been added. */
  *end(file: Record<string, unknown>): Generator<ArchiveItem, void> {
    const head = parse(exportHead, file);
    const kept: Record<string, unknown> = { ...head, id: file.id };
    const files = new FilePieceReader();
    for (const list of [...Object.keys(exportItems), "files"] as (ExportList | "files")[]) {
      const items = file[list] ?? (OPTIONAL_LISTS.has(list) ? [] : undefined);
      if (!Array.isArray(items)) refuse("invalid", `${list}: expected an array.`);
      kept[list] = items;
      for (const [index, item] of items.entries()) {
        const path = `${list}.${index}`;
        if (list === "files") yield { kind: "files", value: files.read(path, item) };
        else yield* this.add(list, path, item);
      }
    }
    files.end();
    this.#losses.compare("", file, kept);
    const { version, title, state, memory, baseSnapshotId, effectsUntold, untoldResults } = head;
    yield this.#state({ id: memory.stateId, state });
    const corrections = this.#outline.check(memory.position);
    for (const effect of this.#waiting) {
      yield this.#effect(effect) ??
        refuse("invalid", `effects: there is no turn ${effect.turnId}.`);
    }
    yield {
      kind: "end",
      title: title?.toWellFormed() ?? null,
      memory,
      baseSnapshotId,
      effectsUntold,
      untoldResults: untoldResults.filter((id) => this.#outline.hasEffect(id)),
      corrections,
      marksEffects: this.#outline.hasEffects,
      linksEffects: version === 1,
    };
  }

  readonly #readers: {
    [List in ExportList]: (
      item: ExportItem<List>,
      path: string,
      given: Record<string, unknown>,
    ) => ArchiveItem | undefined;
  } = {
    messages: ({ parent, during, firedAt, forgottenBy, ...given }, path, { remembered: claim }) => {
      const parts = readParts(path, given, this.#context.limits);
      const status = given.status === "complete" ? "complete" : "interrupted";
      const remembered = claim !== false && given.role !== "system" && given.to !== "staff";
      const forgotten = !remembered && forgottenBy && { forgottenBy };
      const message = { ...given, parts, status, remembered, ...forgotten } as const;
      return this.#entry({ position: given.position, parent, during, firedAt, message });
    },
    notes: (note) => this.#entry(note as Entry),
    turns: (item) => {
      this.#outline.addTurn(item);
      const { before, steers, given, ...turn } = item;
      return {
        kind: "turns",
        value: { turn, before, steers, given, user: { id: this.#context.owner.id } },
      };
    },
    contexts: (value) => {
      requireSize(`Context ${value.id}`, value, this.#context.limits.inputBytes);
      this.#outline.addContext(value);
      return { kind: "contexts", value };
    },
    snapshots: (item) => {
      this.#outline.addSnapshot(item);
      const { memory, isBranchEnd, ...snapshot } = item;
      return {
        kind: "snapshots",
        value: { snapshot: { ...snapshot, status: "ready" }, memory, isBranchEnd },
      };
    },
    feedback: (value) => ({ kind: "feedback", value }),
    workspace: (value, place) => {
      const { path } = value;
      if (path !== null && normalizePath(path) !== path)
        refuse("invalid", `${place}.path: not a normal path.`);
      this.#outline.addFileChange(value);
      return { kind: "workspace", value };
    },
    states: (value) => this.#state(value),
    effects: (effect) => {
      this.#outline.addEffect(effect.id);
      const item = this.#effect(effect);
      if (item) return item;
      this.#outline.count(JSON.stringify(effect).length);
      this.#waiting.push(effect);
      return undefined;
    },
  };

  #entry(value: Entry): ArchiveItem {
    this.#outline.addEntry(value);
    return { kind: "entries", value };
  }

  #state(value: ExportItem<"states">): ArchiveItem {
    const { jsonDepth, stateBytes } = this.#context.limits;
    requireDepth(value.state, jsonDepth);
    requireSize("A state", value.state, stateBytes);
    this.#outline.addState(value.id);
    return { kind: "states", value };
  }

  /** A fork holds effects of turns that stayed with its parent, so `uses` need not name a turn here. */
  #effect(item: ExportItem<"effects">): ArchiveItem | undefined {
    const {
      id,
      turnId,
      tool,
      input = null,
      status,
      output,
      settledBy,
      repeatable,
      times,
      sessionId,
      stateChange,
      ...kept
    } = item;
    const known = status === "running" ? "unknown" : status;
    const effect = patched<Effect>(
      { id, turnId, tool, input, status: known },
      { output, settledBy, repeatable, times, sessionId },
    );
    const { uses, messageId, toolCallId } = kept;
    const inputId = this.#outline.inputOf(turnId);
    let record: EffectRecord;
    if (uses)
      record = {
        ...kept,
        effect,
        uses,
        runs: [],
        stateChange: stateChange && editsOf(stateChange),
      };
    else if (inputId === undefined) return undefined;
    else record = upgradeEffect({ effect, messageId, toolCallId }, inputId);
    return { kind: "effects", value: { record, remembered: false } };
  }
}

function editsOf({
  edits,
  patch,
  touched,
}: NonNullable<ExportItem<"effects">["stateChange"]>): StateChange {
  const converted = patch?.map(({ op, path: pointer, value }): StateEdit => {
    const path = pointer
      .split("/")
      .slice(2)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    return op === "remove" ? { op, path } : { op: "set", path, value };
  });
  return { edits: converted ?? edits, touched };
}
