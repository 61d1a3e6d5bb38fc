import { anchorStepCut } from "../context/plan.ts";
import { recordGivenPrompt } from "../context/summaries.ts";
import { finalizeDraft } from "../fold/draft.ts";
import { hasOutput } from "../fold/fold.ts";
import { isSettled } from "../fold/tool-parts.ts";
import { addMessage } from "../memory/entries.ts";
import { missing, refuse } from "../protocol/errors.ts";
import type { Empty, Input, User } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { openTurn, steeredTurnKey, toolPartsOf, turnRecord } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { emitVersions } from "../session/versions.ts";
import { shownInput } from "../view/queue.ts";
import { withTimeline } from "./ending.ts";
import { queuedInput, withdrawInput } from "./queue.ts";
import { addInput, openDraft } from "./turns.ts";

// A steer is a queued input that the open turn takes before its next model call (R8).

/** The turn that this user can steer. Its tools run with its own user's rights, so nobody else can. */
export function steerableTurnId(session: SessionData, user: User): string | undefined {
  const id = session.head.turn?.id;
  return id !== undefined && turnRecord(session, id).user.id === user.id ? id : undefined;
}

/** Turns a queued input into a steer. If the open turn is someone else's, it stays as it is. */
export function steer(change: Change, { inputId }: { inputId: string }, { user }: Actor): Empty {
  const item =
    inboxItems(change.head, "input").find((queued) => queued.inputId === inputId) ??
    missing("queued input");
  const queued = queuedInput(change, inputId);
  if (queued.user.id !== user.id) refuse("forbidden", "That input is not yours.");
  item.steersTurnId = steerableTurnId(change, user);
  change.emit({ type: "queued", input: shownInput(queued.input, item) });
  return {};
}

/** Moves the open turn's steers from the queue to the transcript, between its last step and its next. */
export function takeSteers(change: Change): void {
  const { id: turnId } = openTurn(change);
  const items = inboxItems(change.head, "input").filter((item) => item.steersTurnId === turnId);
  if (items.length === 0 || !toolPartsOf(change).every(isSettled)) return;
  const isSplit = endReply(change);
  for (const { inputId, turnId: sentTurnId } of items) {
    const { input, user } = queuedInput(change, inputId);
    withdrawInput(change, inputId);
    addSteer(change, input);
    const redirect = { userId: user.id, fingerprint: null, result: turnId };
    change.records.commands.add(steeredTurnKey(sentTurnId), redirect);
  }
  if (isSplit) openDraft(change, turnRecord(change, turnId).turn);
  // What the attempt was given now ends with the steer (M8).
  openTurn(change).attempt.prompt.given = undefined;
  recordGivenPrompt(change);
}

export function addSteer(change: Change, input: Input, copyOf?: string): void {
  const { head, records } = change;
  const record = turnRecord(change, openTurn(change).id);
  const steers = [
    ...(record.steers ?? []),
    { inputId: input.id, before: { ...head.memory }, copyOf },
  ];
  head.statePinned = true;
  records.turns.put({ ...record, steers });
  addInput(change, { ...input, turnId: record.turn.id, steer: true });
}

/** Stores the draft as a whole message, unless it shows nothing yet. Returns whether it did. */
function endReply(change: Change): boolean {
  const { attempt, run } = openTurn(change);
  const draft = mustExist(change.draft, "the draft");
  if (!hasOutput(draft.parts)) return false;
  const { position } = addMessage(change, (at) => finalizeDraft(draft, "completed", at), {
    marks: change.marks,
  });
  const record = turnRecord(change, openTurn(change).id);
  change.records.turns.put({ ...record, timelines: withTimeline(change, "steered", true) });
  change.emit({ type: "reply-ended", messageId: draft.id, position });
  emitVersions(change, { position });
  anchorStepCut(change);
  change.head.lastAssistantAt = change.now;
  attempt.earlierMessageIds = [...(attempt.earlierMessageIds ?? []), draft.id];
  run.firstBytes -= change.draftBytes + attempt.fileBytes;
  [attempt.countedParts, attempt.fileBytes, run.firstPart] = [0, 0, 0];
  return true;
}
