import type { FileUIPart, UIMessage } from "ai";
import { textFileOf } from "../files/documents.ts";
import { filesOf, kindOf, mapFiles } from "../files/file-parts.ts";
import { hasOutput } from "../fold/fold.ts";
import { currentStep } from "../fold/fold-part.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { isFiring } from "../protocol/firings.ts";
import type { Message, Part } from "../protocol/types.ts";
import type { ContextPlan, Omission, ReplyLimits } from "../session/context.ts";
import type { Entry } from "../session/entries.ts";
import type { Head } from "../session/head.ts";
import { isHiddenCall } from "./call-ids.ts";
import { clipParts } from "./clipping.ts";
import { fileAsText } from "./input-content.ts";
import {
  authorNote,
  disarm,
  ERASED,
  fileNote,
  LEFT_OUT,
  leadText,
  noteText,
  scheduleNote,
  stepsText,
} from "./notes.ts";
import { partsAfter, splitSteps } from "./own-steps.ts";
import { loadedBytes, partTokens, sum } from "./tokens.ts";
import { clipOf, keptFiles } from "./window.ts";

/** Who created the session. If they are a customer, whoever else writes in it is staff or a guest. */
interface Creator {
  userId: string;
  isCustomer: boolean;
  guestIds: string[];
}

export function creatorIn({ members, team }: Head): Creator {
  const { userId = "", role = "owner" } = members[0] ?? {};
  return { userId, isCustomer: role !== "owner", guestIds: team?.guestIds ?? [] };
}

/** The options for turning memory into messages. */
export interface MemoryReading {
  plan: ContextPlan;
  /** The turn that is being answered. Its draft has parts only if it has already said something. */
  turn?: { id: string; draft: Message | null; limits: ReplyLimits; droppedFiles?: number };
  creator: Creator;
  /** Names the author of each input, even if these entries have only one. */
  namesAuthors?: boolean;
  /** Loads a text file's bytes, enough for `tokens`. Other stored files are not loaded. */
  load(file: FileUIPart, tokens: number): Part;
}

/**
 * What the agent remembers, as plain AI SDK messages (P1, M1). `entries` are memory from the plan's
 * start, oldest first. Each is cut down before the next is read, so only one huge body is held.
 */
export function givenMessages(entries: Iterable<Entry>, reading: MemoryReading): UIMessage[] {
  const { plan, turn, creator, load } = reading;
  const omissions = Map.groupBy(plan.omissions, ({ position }) => position);
  const given: Entry[] = [];
  const { steps } = plan;
  let isCutting = false;
  for (const entry of entries) {
    const { message, position, during } = entry;
    if (during !== undefined && during === turn?.id) continue;
    if (position === steps?.from) isCutting = true;
    if (message?.id === steps?.messageId) isCutting = false;
    if (isCutting && (message ? message.role === "assistant" : entry.turnId !== null)) continue;
    const parts =
      message &&
      givenParts(
        { ...message, parts: partsAfter(message, steps) },
        omissions.get(position) ?? [],
        load,
      );
    given.push(message && parts ? { ...entry, message: { ...message, parts } } : entry);
  }
  const authors = new Set(given.flatMap(({ message }) => message?.author ?? []));
  // Once memory is cut, the one author that is left may not be the one that the summary is about.
  if (plan.start > 0) authors.add(creator.userId);
  const names = reading.namesAuthors || authors.size > 1;
  const told = inTurnOrder(given).flatMap((entry) => [
    entryMessage(entry, names ? creator : null),
    ...(entry.position === steps?.from ? [noteMessage("steps", stepsText(steps))] : []),
  ]);
  const hasGap = (given[0]?.parent ?? 0) > (plan.summary?.through ?? 0);
  const lead = plan.start > 0 ? [noteMessage("context", leadText(plan, hasGap))] : [];
  const open = turn?.draft ? [plain(turn.draft, ownSteps(turn.draft, reading))] : [];
  return [...lead, ...told, ...open].filter(
    ({ role, parts }) => role !== "system" && hasOutput(parts),
  );
}

/** The open reply, without its older files, and with each step clipped to the limit. */
function ownSteps(draft: Message, { plan, turn, load }: MemoryReading): Part[] {
  const { clipTokens = Infinity, forAllSteps } = turn?.limits ?? {};
  let toDrop = turn?.droppedFiles ?? 0;
  const parts = mapFiles(partsAfter(draft, plan.steps), (file) =>
    kindOf(file.mediaType) !== null && toDrop-- > 0 ? fileNote(file) : file,
  );
  const clip = (some: Part[], tokens: number): Part[] =>
    givenParts({ ...draft, parts: some }, [{ tokens } as Omission], load);
  if (!forAllSteps || sum(parts, partTokens) <= clipTokens)
    return splitSteps(parts).flatMap((step) => clip(step, clipTokens));
  // The model has yet to read the last step's results, so that step gets as much room as all the others.
  const start = currentStep(parts.slice(0, parts.findLastIndex(isToolPart) + 1));
  const [older, newest] = [parts.slice(0, start), parts.slice(start)];
  const olderRoom = Math.min(sum(older, partTokens), Math.floor(clipTokens / 2));
  return [...clip(older, olderRoom), ...clip(newest, clipTokens - olderRoom)];
}

function givenParts(message: Message, omissions: Omission[], load: MemoryReading["load"]): Part[] {
  if (omissions.some(({ whole }) => whole)) return [{ type: "text", text: LEFT_OUT }];
  const dropsReasoning = omissions.some(({ reasoning }) => reasoning);
  const said = message.parts.flatMap((part): Part[] => {
    if (isToolPart(part) && isHiddenCall(part)) return [];
    if (dropsReasoning && part.type === "reasoning") return [];
    // A document stays before its text, for a tool or an agent that wants the file itself.
    const text = textFileOf(part);
    if (text) return [part, text];
    if (message.role !== "user" || part.type !== "text") return [part];
    return [{ ...part, text: disarm(part.text) }];
  });
  const usable = filesOf(said).filter(({ mediaType }) => kindOf(mediaType) !== null);
  const kept = keptFiles(usable.map(loadedBytes), omissions);
  const tokens = clipOf(omissions);
  const parts = mapFiles(said, (file) => {
    const kind = kindOf(file.mediaType);
    if (kind !== null && !kept.shift()) return fileNote(file);
    if (kind !== "text") return file;
    const loaded = load(file, tokens) as FileUIPart;
    const isClipped = tokens < Infinity && loaded.url?.startsWith("data:");
    return isClipped ? fileAsText(loaded) : loaded;
  });
  return tokens < Infinity ? clipParts(parts, tokens) : parts;
}

/**
 * Moves each entry that arrived during a turn to after that turn, which is when the model first saw it (T1).
 */
function inTurnOrder(entries: Entry[]): Entry[] {
  if (!entries.some(({ during }) => during)) return entries;
  const ends = new Map<string | null | undefined, number>();
  // A late result counts as part of the turn before it: an attempt with no output may have seen it.
  let turnId: string | null = null;
  entries.forEach((entry, index) => {
    if (entry.during || entry.note?.kind === "forgotten-effects") return;
    if (entry.message) turnId = entry.message.turnId;
    else if (entry.note.kind === "interrupted") turnId = entry.turnId;
    ends.set(turnId, index);
  });
  return entries
    .map((entry, index) => ({ entry, rank: Math.max(index, (ends.get(entry.during) ?? -1) + 0.5) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ entry }) => entry);
}

/** With a `creator`, several people write, and each input names its author (M6). */
function entryMessage(entry: Entry, creator: MemoryReading["creator"] | null): UIMessage {
  const { message, note, position } = entry;
  if (!message) return noteMessage(noteId(position), noteText(note));
  const { author, role, parts } = message;
  if (message.erased) return noteMessage(message.id, ERASED);
  if (isFiring(message))
    return plain(message, [{ type: "text", text: scheduleNote(entry.firedAt) }, ...parts]);
  if (!creator || role !== "user" || author === null) return plain(message, parts);
  const other = creator.guestIds.includes(author) ? "a guest, who is not staff" : "staff";
  const side = author === creator.userId ? "the customer" : other;
  const unseen = message.to ? ", to you alone: the customer does not see it" : "";
  const text = authorNote(author, creator.isCustomer ? side + unseen : null);
  return plain(message, [{ type: "text", text }, ...parts]);
}

export function noteId(position: number): string {
  return `note-${position}`;
}

function noteMessage(id: string, text: string): UIMessage {
  return { id, role: "user", parts: [{ type: "text", text }] };
}

function plain({ id, role, metadata }: Message, parts: Part[]): UIMessage {
  return { id, role, parts, ...(metadata !== undefined && { metadata }) };
}
