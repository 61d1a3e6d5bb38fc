import * as z from "zod";
import type { ArchiveItem } from "../../core/archive/items.ts";
import { readParts } from "../../core/archive/parts.ts";
import { type ImportContext, parseAt } from "../../core/archive/reading.ts";
import { hasOutput } from "../../core/fold/fold.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { FIXED_LIMITS } from "../../core/protocol/limits.ts";
import type { Message } from "../../core/protocol/types.ts";
import type { TurnRecord } from "../../core/session/records.ts";
import { titleOf } from "../../core/view/title.ts";
import type { LeftOut } from "./left-out.ts";
import { givenTime } from "./times.ts";
import type { Joined } from "./transcript.ts";

/** The whole history is taken to have had the initial state. */
const STATE_ID = 1;

const givenTitle = z.string().trim().min(1).max(FIXED_LIMITS.titleChars);

/** Where memory ends after a message, and the turn that a reply there would belong to. */
interface Point {
  position: number;
  messageId: string | null;
  record?: TurnRecord;
  /** A reply follows it already, so another is a regeneration. */
  isAnswered?: boolean;
  /** The input that follows it already, so another is an edit of that one. */
  inputId?: string;
}

/**
 * Each input starts a turn, as if it had been sent here, so it can be edited and regenerated. Other
 * branches are stored as edits and regenerations leave them: forgotten, with a snapshot at each end.
 */
export function* fromMessages(
  transcript: Iterable<Joined>,
  title: unknown,
  context: ImportContext,
  leftOut: LeftOut,
): Generator<ArchiveItem, void> {
  const root: Point = { position: 0, messageId: null };
  const points = new Map<Joined | undefined, Point>();
  const ids = new Set<string>();
  /** The newest turn, whose outcome a later reply may still change. */
  let open: TurnRecord | undefined;
  let firstTitle: string | undefined;
  let updatedAt: number | undefined;
  let [memory, lastId, position, turns, snapshots] = [root, "", 0, 0, 0];

  for (const joined of transcript) {
    const { branch, model } = joined;
    const from = branch ? (points.get(branch.after) ?? root) : memory;
    if (branch) points.set(joined, from);
    const message = messageOf(joined, ids, context, leftOut);
    if (!message) continue;
    const { id, role, parts, remembered, status, createdAt } = message;
    const isCurrent = branch?.isCurrent ?? true;
    if (role === "user" && isCurrent) firstTitle ??= titleOf(parts);
    if (branch) updatedAt = Math.max(updatedAt ?? 0, createdAt);

    let record = remembered ? from.record : undefined;
    if (remembered && role === "user") {
      record = turnOf(id, ++turns, from.position, context);
      if (from.inputId) message.editOf = from.inputId;
      from.inputId = id;
    } else if (record) {
      if (from.isAnswered) {
        record = turnOf(record.turn.inputId, ++turns, record.before.position, context);
        record.turn.afterMessageId = lastId;
      }
      from.isAnswered = true;
      record.turn.outcome = status === "complete" ? "completed" : "stopped";
      if (model) record.turn.model = model;
    }
    if (open && record && record !== open) yield { kind: "turns", value: open };
    open = record ?? open;

    const turnId = record?.turn.id ?? null;
    Object.assign(message, { position: ++position, turnId });
    if (remembered && !isCurrent)
      Object.assign(message, { remembered: false, forgottenBy: "edit" });
    yield { kind: "entries", value: { position, parent: from.position, message } };
    lastId = id;
    if (!remembered) continue;
    if (record && status !== "complete") {
      const note = { kind: "interrupted", outcome: "stopped" } as const;
      yield { kind: "entries", value: { parent: position, position: ++position, note, turnId } };
    }

    const point = { position, messageId: id, record };
    if (branch) points.set(joined, point);
    if (isCurrent) memory = point;
    else if (branch?.isLeaf) yield snapshotAt(point, ++snapshots, createdAt, context);
  }
  if (open) yield { kind: "turns", value: open };

  const keptTitle = givenTitle.safeParse(title).data?.toWellFormed();
  leftOut.compare("title", title, keptTitle);
  yield {
    kind: "end",
    title: keptTitle ?? (firstTitle || null),
    memory: { position: memory.position, stateId: STATE_ID },
    updatedAt,
  };
}

function snapshotAt(
  { position, messageId: afterMessageId }: Point,
  number: number,
  createdAt: number,
  { newId }: ImportContext,
): ArchiveItem {
  const snapshot = {
    id: newId(),
    number,
    name: null,
    status: "ready",
    afterMessageId,
    createdAt,
  } as const;
  return {
    kind: "snapshots",
    value: { snapshot, memory: { position, stateId: STATE_ID }, isBranchEnd: true },
  };
}

function turnOf(
  inputId: string,
  number: number,
  position: number,
  context: ImportContext,
): TurnRecord {
  const id = context.newId();
  return {
    turn: { id, number, inputId, afterMessageId: inputId, outcome: "completed", attempts: 1 },
    before: { position, stateId: STATE_ID },
    user: { id: context.owner.id },
  };
}

/** An id that is missing, taken or not one of Stet's form is replaced. An empty reply is dropped. */
function messageOf(
  { path, role, parts: raw, given }: Joined,
  ids: Set<string>,
  { owner, limits, now, newId }: ImportContext,
  leftOut: LeftOut,
): Message | undefined {
  const { metadata } = given;
  const parts = readParts(path, { role, parts: raw, metadata }, limits);
  if (role === "assistant" && !hasOutput(parts)) {
    leftOut.add(path, "a reply with nothing to show");
    return undefined;
  }
  leftOut.compare(`${path}.parts`, raw, parts);
  const hasId = typeof given.id === "string" || typeof given.id === "number";
  const wanted = hasId ? idSchema.safeParse(`${given.id}`).data : undefined;
  const id = wanted === undefined || ids.has(wanted) ? newId() : wanted;
  if (id !== wanted) leftOut.compare(`${path}.id`, given.id, undefined);
  if (id === wanted) ids.add(id);
  const cutOff =
    given.status === "draft" ||
    given.status === "interrupted" ||
    raw.some((part) => ["streaming", "input-streaming"].includes(Object(part).state));
  return {
    id,
    role,
    parts,
    metadata,
    turnId: null,
    author: role === "user" ? owner.id : null,
    createdAt:
      (given.createdAt ?? "") === ""
        ? now
        : parseAt(`${path}.createdAt`, givenTime, given.createdAt),
    position: 0,
    status: role === "assistant" && cutOff ? "interrupted" : "complete",
    remembered: role !== "system" && given.remembered !== false,
  };
}
