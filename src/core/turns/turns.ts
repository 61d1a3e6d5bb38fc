import { closeOpenParts } from "../calls/closing.ts";
import { tellForgottenEffects } from "../calls/effect-notes.ts";
import { tellLapsedCalls } from "../calls/wait-notes.ts";
import { completeUsage } from "../context/model-use.ts";
import { planAfterTurn, planRun } from "../context/summaries.ts";
import { settleDraft } from "../fold/draft.ts";
import { hasOutput } from "../fold/fold.ts";
import { addJob } from "../jobs/jobs.ts";
import { addMessage, addNote } from "../memory/entries.ts";
import { snapshotAfterTurn } from "../memory/snapshots.ts";
import type { Failure } from "../protocol/reports.ts";
import type { Input, Message, Outcome, Turn } from "../protocol/types.ts";
import { addUsage } from "../protocol/usage.ts";
import type { Change } from "../session/change.ts";
import type { OpenTurn } from "../session/head.ts";
import { unfinishedTurnId } from "../session/head.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { type QueuedInput, type Sender, stored, type TurnRecord } from "../session/records.ts";
import { offerRun, releaseRun } from "./lease.ts";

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
    { during: unfinishedTurnId(change.head), firedAt },
  );
  change.emit({ type: "message", message });
}

export function startTurn(
  change: Change,
  { input, ...sender }: QueuedInput,
  origin?: InputOrigin,
): void {
  const before = { ...change.head.memory };
  tellForgottenEffects(change);
  tellLapsedCalls(change);
  addInput(change, input, origin);
  answerInput(change, { turnId: input.turnId, inputId: input.id, before }, sender);
}

/** Starts a turn for an input that memory already holds. */
export function answerInput(
  change: Change,
  {
    turnId,
    inputId,
    ...origin
  }: { turnId: string; inputId: string } & Pick<TurnRecord, "before" | "decided">,
  sender: Sender,
): void {
  const { head } = change;
  const turn: Turn = {
    id: turnId,
    number: ++head.counts.turns,
    inputId,
    afterMessageId: head.lastMessageId ?? inputId,
    outcome: null,
    attempts: 0,
  };
  head.statePinned = true;
  startAttempt(change, { turn, ...origin, ...sender }, { retries: 0, actedUnasked: false });
}

/** T2, C4. The attempt is counted, and its message has an id, before anything runs. */
export function startAttempt(
  change: Change,
  record: TurnRecord,
  carried: Pick<OpenTurn, "retries" | "actedUnasked">,
): void {
  const { error: _error, finishReason: _reason, ...earlier } = record.turn;
  const turn: Turn = { ...earlier, outcome: null, attempts: earlier.attempts + 1 };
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
  const tools = { announced: [], client: [] };
  const attempt = { startedAt: change.now, usage: {}, tools, runningCalls: [], answered: false };
  change.head.turn = { id: turn.id, phase: "running", ...carried, attempt };
  change.head.failedTurnId = null;
  change.draftBytes = 0;
  change.records.turns.put({ ...record, turn });
  change.emit({ type: "turn-started", turn, draft });
  startRun(change);
}

/** A run is one call of `reply`. An attempt has one, and another after each wait for a person. */
export function startRun(change: Change): void {
  const turn = openTurn(change);
  turn.phase = "running";
  turn.attempt.answered = false;
  turn.attempt.finishReason = undefined;
  turn.attempt.runningCalls = [];
  change.outputAt = change.now;
  turn.attempt.partsBeforeRun = change.draft?.parts.length;
  change.head.epoch++;
  planRun(change);
  offerRun(change);
}

/** T3. Settles the draft and ends the attempt. */
export function endAttempt(change: Change, outcome: Outcome, failure?: Failure): void {
  const { head } = change;
  const open = openTurn(change);
  completeUsage(change, outcome !== "completed");
  const messageId = settle(change, outcome);
  const position = messageId === null ? null : head.memory.position;
  if (outcome !== "completed") addNote(change, { kind: "interrupted", outcome }, open.id);
  const record = turnRecord(change, open.id);
  const { model, instructionsId } = open.attempt;
  const turn = { ...endedTurn(record.turn, open, outcome, failure), ...(model && { model }) };
  const given = open.attempt.given && { ...open.attempt.given, instructionsId };
  change.records.turns.put({ ...record, turn, given });
  change.emit({ type: "turn-ended", turnId: turn.id, outcome, turn, position });
  head.turn = null;
  head.failedTurnId = outcome === "failed" ? turn.id : null;
  releaseRun(change);

  const { usage, startedAt } = open.attempt;
  change.logLines.push({
    event: "turn-ended",
    turnId: turn.id,
    messageId,
    outcome,
    attempt: turn.attempts,
    durationMs: change.now - startedAt,
    ...usage,
    code: turn.error?.code,
    cause: failure?.cause,
  });
  if (change.settings.hasTurnEndHook) {
    const { user, metadata } = record;
    const ending = { sessionId: head.id, turn, messageId, usage, user, metadata };
    addJob(change, `turn:${turn.id}:${turn.attempts}`, { kind: "onTurnEnd", ending });
  }
}

/** Ends a turn that did not crash. The caller decides what runs next. */
export function endTurn(
  change: Change,
  outcome: Exclude<Outcome, "crashed">,
  failure?: Failure,
): void {
  const { clipTokens } = openTurn(change).attempt;
  endAttempt(change, outcome, failure);
  planAfterTurn(change, outcome === "completed", clipTokens);
  snapshotAfterTurn(change);
}

/** Stores the draft if it shows anything, and returns its id if so. */
function settle(change: Change, outcome: Outcome): string | null {
  closeOpenParts(change);
  const draft = stored(change.draft, "the draft");
  if (!hasOutput(draft.parts)) return null;
  addMessage(change, (position) => settleDraft(draft, outcome, position));
  change.head.lastAssistantAt = change.now;
  return draft.id;
}

function endedTurn(turn: Turn, { attempt }: OpenTurn, outcome: Outcome, failure?: Failure): Turn {
  const ended: Turn = { ...turn, outcome };
  const usage = addUsage(turn.usage, attempt.usage);
  if (Object.keys(usage).length > 0) ended.usage = usage;
  if (failure) ended.error = { code: failure.code ?? "runner_error", message: failure.message };
  if (outcome === "completed" && attempt.finishReason) ended.finishReason = attempt.finishReason;
  return ended;
}
