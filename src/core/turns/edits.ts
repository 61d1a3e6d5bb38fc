import { tasksOfStep } from "../calls/waits.ts";
import { patched } from "../fold/fold-part.ts";
import { refuse } from "../protocol/errors.ts";
import type { Receipt } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { removeFromInbox } from "../session/inbox.ts";
import { turnRecord } from "../session/open-turn.ts";
import { type Link, mustExist, type Sender, type TurnRecord } from "../session/records.ts";
import { isTask, type SavedCall, type Wait } from "../session/waits.ts";
import { inputOf } from "../view/receipts.ts";
import { setTitle, titleOf } from "../view/title.ts";
import type { WhenBusy } from "./inbox.ts";
import { acceptInput, type InputBody, senderOf } from "./inputs.ts";
import { revertToMemory } from "./revert.ts";
import { addSteer } from "./steers.ts";
import { startRegeneration, startResultTurn, startTurn, startWaitTurn } from "./turns.ts";

interface Redo {
  messageId: string;
  metadata?: unknown;
  whenBusy?: WhenBusy;
}

type Restarted = { messageId: string; turnId: string; receipt: Receipt };

/** The old input and all after it are forgotten, and a new input takes its place (S5). */
export function edit(change: Change, body: Redo & InputBody, { user, id }: Actor): Restarted {
  const { link, record } = turnToRedo(change, body);
  if (link.role !== "user") refuse("invalid", "Only an input can be edited.");
  const { parts, to } = mustExist(change.records.entries.get(link.position).message, "an input");
  // A share hides the text that an edit replaced, so the title must not keep that text (O1).
  if (change.head.title === titleOf(parts)) setTitle(change, { title: null });
  const input = { ...acceptInput(change, { ...body, to }, user, id), turnId: change.newId() };
  const steer = record.steers?.find(({ inputId }) => inputId === body.messageId);
  const receipt = revertToMemory(
    change,
    steer ? { ...steer.before, position: link.parent } : record.before,
  );
  startTurn(
    change,
    { input, ...senderOf(change, user, { metadata: body.metadata ?? record.metadata }) },
    { editOf: body.messageId },
  );
  return { messageId: id, turnId: input.turnId, receipt };
}

/** Answers an input again. `messageId` is the id of the input or of its reply (S5). */
export function regenerate(change: Change, body: Redo, { user, role }: Actor): Restarted {
  const record = failedWaitTurn(change, body) ?? turnToRedo(change, body).record;
  const { turn, before, metadata } = record;
  const { inputId } = turn;
  const { failedTurnId } = change.head;
  const isRetry =
    failedTurnId !== null && turnRecord(change, failedTurnId).turn.inputId === inputId;
  // A turn that a decision started began long after its input, so memory goes back only to that turn's start.
  const position = Math.max(
    mustExist(change.records.entries.find(inputId), "a turn's input"),
    before.position,
  );
  // The note on what people had changed stands before the input, so it stays.
  const untoldAfter = position > before.position ? undefined : before.untoldAfter;
  const {
    kept,
    later,
    memory = { ...before, position, untoldAfter },
  } = steersToKeep(change, record, body.messageId);
  const receipt = revertToMemory(change, memory);
  const hasUnlisted = receipt.hasMore && receipt.files.length === 0;
  if (role === "customer" && (!isRetry || hasUnlisted || receipt.discardedInputs.length > 0)) {
    refuse("forbidden", "A customer may only retry a last turn that failed.");
  }

  const sender = senderOf(change, user, { metadata: body.metadata ?? metadata });
  const steers = kept.length > 0 ? kept : undefined;
  const turnId = startTurnAgain(change, { ...record, steers }, sender);
  for (const { inputId: id, copyOf = id } of later) {
    const input = inputOf(change, id);
    if (!input.erased) addSteer(change, { ...input, id: change.newId() }, copyOf);
  }
  return { messageId: inputId, turnId, receipt };
}

/** Starts a new turn from whatever started the old one: task results, an answered wait, or an input. */
function startTurnAgain(change: Change, record: TurnRecord, sender: Sender): string {
  const wait = record.startedBy && change.records.waits.get(record.startedBy.waitId);
  const tasks = wait && isTask(wait) ? tasksOfStep(change, wait) : [];
  const results = tasks.filter(({ saved, status }) => saved && status === "answered");
  if (results.length > 0) return startResultTurn(change, results);
  if (wait?.saved) return startWaitTurn(change, withApprovalUsed(change, wait, wait.saved));
  return startRegeneration(change, record, sender);
}

/**
 * A regeneration keeps a turn's steers (R8). It goes back only to the last one that comes before the
 * message that was named. Any later ones are given to the new turn again, before its first step.
 */
function steersToKeep(
  session: SessionData,
  { steers = [], startedBy }: TurnRecord,
  messageId: string,
) {
  const positionOf = (id: string): number => session.records.entries.find(id) ?? Infinity;
  const kept = startedBy
    ? []
    : steers.filter(({ inputId }) => positionOf(inputId) <= positionOf(messageId));
  const last = kept.at(-1);
  const memory = last && { ...last.before, position: positionOf(last.inputId) };
  return { kept, memory, later: steers.slice(kept.length) };
}

/** An approval to repeat an effect was for one run, so a regeneration of its turn must not use it again. */
function withApprovalUsed(change: Change, wait: Wait, saved: SavedCall): Wait {
  const used = { ...wait, saved: { ...saved, part: patched(saved.part, { effectId: undefined }) } };
  change.records.waits.put(used);
  removeFromInbox(change.head, "wait", wait.id);
  return used;
}

/**
 * If the last turn failed and a wait started it, its input's id refers to that turn, not to the input's first
 * turn.
 */
function failedWaitTurn(change: Change, body: Redo): TurnRecord | undefined {
  const { failedTurnId } = change.head;
  const record = failedTurnId === null ? undefined : turnRecord(change, failedTurnId);
  if (!record?.startedBy || record.turn.inputId !== body.messageId) return undefined;
  turnToRedo(change, body);
  return record;
}

function turnToRedo(
  change: Change,
  { messageId, whenBusy }: Redo,
): { link: Link; record: TurnRecord } {
  const { head, records, draft } = change;
  if (head.turn && whenBusy !== "interrupt") {
    refuse("busy", "A turn is in progress. Stop it first.");
  }
  if (head.hold) refuse("busy", "A person has taken this session over.");
  const drafted = draft?.id === messageId ? draft.turnId : null;
  const id = drafted === null ? messageId : turnRecord(change, drafted).turn.inputId;
  const position = records.entries.find(id) ?? refuse("not_found", "There is no such message.");
  const link = records.entries.link(position);
  if (link.turnId === null) refuse("failed_precondition", "That message belongs to no turn.");
  const record = turnRecord(change, drafted ?? link.turnId);
  const input = records.entries.get(
    mustExist(records.entries.find(record.turn.inputId), "an input"),
  );
  if (input.message?.erased) refuse("failed_precondition", "That input was erased.");
  return { link: drafted ? { ...link, role: "assistant" } : link, record };
}
