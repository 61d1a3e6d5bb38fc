import { tellForgottenEffects } from "../calls/effect-notes.ts";
import { resumeCall, tellDecided } from "../calls/resume.ts";
import { resumeTasks } from "../calls/task-results.ts";
import { tellCancelledCalls } from "../calls/wait-notes.ts";
import { backgroundWaits, syncWaits } from "../calls/waits.ts";
import { isApproved } from "../context/call-ids.ts";
import { planRun } from "../context/fit.ts";
import { addMessage } from "../memory/entries.ts";
import { markFilesSeen, tellChangedFiles } from "../memory/workspace-notes.ts";
import type { Input, Message, Turn } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { unfinishedTurnId } from "../session/head.ts";
import { inboxItems, removeFromInbox } from "../session/inbox.ts";
import { openTurn, toolPartsOf, turnRecord, userOfWait } from "../session/open-turn.ts";
import { mustExist, type QueuedInput, type Sender, type TurnRecord } from "../session/records.ts";
import { type Attempt, newCarryOver, type Run, type TurnCarryOver } from "../session/turn.ts";
import { emitVersions } from "../session/versions.ts";
import { isOpen, isTask, type TaskWait, type Wait } from "../session/waits.ts";
import { offerRun, releaseRun } from "./lease.ts";

// The life of a turn: how it starts, and how its attempts and runs start. `ending.ts` has how it ends.

interface InputOrigin {
  /** The input that this one replaces. */
  editOf?: string;
  /** The time at which a schedule sent it, in words. */
  firedAt?: string;
}

/** Puts an input in the transcript, ahead of any draft. */
export function addInput(
  change: Change,
  input: Input,
  { editOf, firedAt }: InputOrigin = {},
): void {
  const message = addMessage(
    change,
    (position) => ({
      ...input,
      role: "user",
      createdAt: change.now,
      position,
      status: "complete",
      remembered: true,
      ...(editOf === undefined ? {} : { editOf }),
    }),
    { during: input.steer ? undefined : unfinishedTurnId(change.head), firedAt },
  );
  change.emit({ type: "message", message });
  if (editOf !== undefined) emitVersions(change, message);
}

/** Starts the turn of a new input. */
export function startTurn(
  change: Change,
  { input, ...sender }: QueuedInput,
  origin?: InputOrigin,
): void {
  const before = { ...change.head.memory };
  tellWhatChanged(change);
  addInput(change, input, origin);
  openNewTurn(
    change,
    { turnId: input.turnId, inputId: input.id, before },
    sender,
    origin?.firedAt !== undefined,
  );
}

/** Starts another turn for an input that memory already holds, and returns its id. */
export function startRegeneration(
  change: Change,
  { turn, before, steers }: TurnRecord,
  sender: Sender,
): string {
  const turnId = change.newId();
  tellWhatChanged(change);
  openNewTurn(change, { turnId, inputId: turn.inputId, before, steers }, sender, false);
  return turnId;
}

/** Starts the turn of a wait that was answered in the background, as whoever made its call (O3). */
export function startWaitTurn(change: Change, wait: Wait): string {
  const { turn, metadata } = turnRecord(change, wait.turnId);
  const user = userOfWait(change, wait);
  const [turnId, before] = [change.newId(), { ...change.head.memory }];
  tellWhatChanged(change, [wait.id]);
  tellDecided(change, wait);
  const startedBy = { waitId: wait.id, notePosition: change.head.memory.position };
  openNewTurn(
    change,
    { turnId, inputId: turn.inputId, before, startedBy },
    { user, metadata },
    wait.decision?.decidedBy === undefined,
  );
  resumeCall(change, wait);
  return turnId;
}

/** Starts the turn in which the model gets the results of tasks from the background, as whoever made their calls (W3). */
export function startResultTurn(change: Change, waits: TaskWait[]): string {
  const first = mustExist(waits[0], "a result");
  const { turn, metadata, traceparent } = turnRecord(change, first.turnId);
  const user = userOfWait(change, first);
  // All that a child does belongs to the call that delegated to it (X2).
  const sender = { user, metadata, traceparent: change.head.parent && traceparent };
  const [turnId, before] = [change.newId(), { ...change.head.memory }];
  tellWhatChanged(
    change,
    waits.map(({ id }) => id),
  );
  for (const wait of waits) tellDecided(change, wait);
  const startedBy = { waitId: first.id, notePosition: change.head.memory.position };
  openNewTurn(change, { turnId, inputId: turn.inputId, before, startedBy }, sender, true);
  resumeTasks(change, waits);
  return turnId;
}

/**
 * After a revert, a fork or an import, the next turn begins with notes on what has changed outside the
 * agent's memory.
 */
export function tellWhatChanged(change: Change, resumedWaitIds: string[] = []): void {
  tellForgottenEffects(change);
  tellChangedFiles(change);
  tellCancelledCalls(change, resumedWaitIds);
}

function openNewTurn(
  change: Change,
  {
    turnId,
    inputId,
    ...origin
  }: { turnId: string; inputId: string } & Pick<TurnRecord, "before" | "startedBy" | "steers">,
  sender: Sender,
  isUnattended: boolean,
): void {
  const { head } = change;
  const turn: Turn = {
    id: turnId,
    number: ++head.counts.turns,
    inputId,
    afterMessageId: head.lastMessageId ?? inputId,
    outcome: null,
    attempts: 0,
    startedAt: change.now,
  };
  head.statePinned = true;
  startAttempt(change, { turn, ...origin, ...sender }, newCarryOver(turnId, isUnattended));
}

/**
 * Starts another attempt at a turn that crashed, failed or was stopped. It begins with the tasks that a crash
 * cut off (G2), and with one approved call that had not started (E15).
 */
export function startNextAttempt(change: Change, progress: TurnCarryOver): void {
  const { head, records } = change;
  const waits = inboxItems(head, "wait").flatMap(({ waitId, crashedTurnId }) =>
    crashedTurnId === progress.id ? mustExist(records.waits.get(waitId), "a wait") : [],
  );
  // The AI SDK runs only the approved calls of the last step, so any further ones get turns of their own.
  const [wait] = waits;
  if (wait) {
    removeFromInbox(head, "wait", wait.id);
    tellDecided(change, wait);
  }
  const tasks = backgroundWaits(change)
    .filter(isTask)
    .filter(({ turnId, task }) => task.wasCutOff && turnId === progress.id);
  for (const task of tasks) {
    removeFromInbox(head, "result", task.id);
    tellDecided(change, task);
  }
  startAttempt(change, turnRecord(change, progress.id), progress);
  if (tasks.length > 0) resumeTasks(change, tasks);
  if (wait) resumeCall(change, wait);
  if (tasks.some(isOpen)) startWaiting(change);
}

/** Counts the attempt and gives its message an id before anything runs (T2, C4). */
function startAttempt(change: Change, record: TurnRecord, progress: TurnCarryOver): void {
  const { error: _error, finishReason: _reason, endedAt: _endedAt, ...earlier } = record.turn;
  const turn: Turn = { ...earlier, outcome: null, attempts: earlier.attempts + 1 };
  const attempt: Attempt = {
    startedAt: change.now,
    usage: {},
    countedParts: 0,
    fileBytes: 0,
    tools: { announced: [], client: [] },
    repeatedRequests: 0,
    prompt: {},
  };
  change.head.turn = { ...progress, phase: { name: "running" }, attempt, run: newRun(change) };
  change.head.failedTurnId = null;
  change.records.turns.put({ ...record, turn });
  openDraft(change, turn);
  startRun(change);
}

export function openDraft(change: Change, turn: Turn): void {
  const draft: Message = {
    id: change.newId(),
    role: "assistant",
    parts: [],
    turnId: turn.id,
    author: null,
    createdAt: change.now,
    position: 0,
    status: "draft",
    remembered: true,
  };
  change.draftBytes = 0;
  change.emit({ type: "turn-started", turn, draft });
}

/** Ends the live run. The end of a commit starts the next, once no wait is blocking. */
export function startWaiting(change: Change): void {
  openTurn(change).phase = { name: "waiting" };
  releaseRun(change);
  syncWaits(change);
}

/** Ends the live run, and starts the next at once. */
export function restartRun(change: Change): void {
  releaseRun(change);
  startRun(change);
}

/** Starts the open attempt's next run. The new epoch makes the session refuse any earlier run's output. */
export function startRun(change: Change): void {
  const turn = openTurn(change);
  turn.run = newRun(change);
  turn.phase = { name: "running" };
  // An approved call runs before the next prompt is built, and its result carries the note.
  if (!toolPartsOf(change).some(isApproved)) {
    tellChangedFiles(change);
    markFilesSeen(change);
  }
  change.outputAt = change.now;
  change.head.epoch++;
  planRun(change);
  offerRun(change);
}

function newRun(session: SessionData): Run {
  return {
    firstPart: session.draft?.parts.length ?? 0,
    firstBytes: replyBytesOf(session),
    runningCalls: [],
    hasUnreadAnswer: false,
    prompt: { version: "", memoryTokens: null },
  };
}

/** The size of the draft, with the files that it has stored. */
export function replyBytesOf({ head, draftBytes }: SessionData): number {
  return draftBytes + (head.turn?.attempt.fileBytes ?? 0);
}
