import type { JSONValue } from "ai";
import { noted } from "../context/notes.ts";
import { clippedTextOf, withNote } from "../context/results.ts";
import { isNested, isSettled, type ToolPart } from "../fold/tool-parts.ts";
import { currentState, setState, stateRefusal } from "../memory/state.ts";
import { markFilesSeen } from "../memory/workspace-notes.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { isDeeper, jsonBytes } from "../protocol/json.ts";
import { mcpErrorText } from "../protocol/mcp.ts";
import { redact } from "../protocol/redact.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Chunk, Empty } from "../protocol/types.ts";
import { removeSchedules } from "../schedules/schedules.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emitOutput, findCall, openTurn } from "../session/open-turn.ts";
import type { EffectRecord } from "../session/records.ts";
import { stateChangeOf } from "../session/state-change.ts";
import { storeLateOutcome } from "./effect-notes.ts";
import { putEffect, sameResultNote, withCompletionMark, withStatus } from "./ledger.ts";
import { loopWarning } from "./loops.ts";
import { replayNote } from "./replays.ts";
import { replyHasRoom, storeReplyFiles } from "./reply-chunks.ts";
import { blockingTaskOf, moveTaskToBackground } from "./tasks.ts";
import { syncWaits } from "./waits.ts";
import { interruptedText, RUNNING, unknownOutcomeText } from "./wording.ts";
import { commitWrites, planWrites, takeFilesText } from "./workspace-calls.ts";

type Result = Report<"result">;

/** Stores a tool's result, its effect's status and its change of state in one commit. */
export function storeResult(change: Change, report: Result): ReportResults["result"] {
  const { run } = openTurn(change);
  run.runningCalls = run.runningCalls.filter((id) => id !== report.toolCallId);
  if (report.deferred) return storeDeferral(change, report);
  const part = findCall(change, report.toolCallId);
  // A pure call has an effect only if it went on to defer, and that has a key of its own.
  const found =
    change.records.effects.get(report.key) ?? change.records.effects.get(part?.effectId ?? "");
  const record = found?.toolCallId === report.toolCallId ? found : undefined;
  if (!record && part && isSettled(part)) return answerToDuplicateReport(part);

  const fitted = fitResult(change, part?.replayed ? report : asOutcome(report, record));
  const isStillUnknown = fitted.status === "failed" && record?.doubted;
  const result: Result = isStillUnknown ? { ...fitted, status: "unknown" } : fitted;
  const { writes, refusal: filesRefusal } = planWrites(change, result);
  const refusal = refusalOfState(change, result) ?? filesRefusal;
  const state = refusal || isInStateAlready(record, result) ? undefined : result.state;
  const fileChanges = (refusal ? undefined : commitWrites(change, writes)) ?? record?.fileChanges;
  if (record) endEffect(change, { ...record, fileChanges }, { ...result, state });
  if (record && result.status === "failed" && !record.firstResult)
    removeSchedules(change, ({ effectId }) => effectId === report.key);

  const { chunk, note } = chunkWithNotes(change, result, { part, record, refusal });
  if (!report.reportsSteps && run.runningCalls.length === 0) markFilesSeen(change);
  change.draftBytes += jsonBytes(chunk);
  emitOutput(change, [chunk]);
  if (state !== undefined) setState(change, state);
  syncWaits(change);
  const kept = report.state !== undefined && state === undefined && { state: currentState(change) };
  if (chunk.type === "tool-output-error") return { errorText: chunk.errorText, ...kept };
  // Without `modelOutput` the model reads `output` itself, so the runner is given the copy that has no base64
  // in it.
  const isAsGiven = fitted.output === report.output || fitted.modelOutput !== undefined;
  return { ...(!isAsGiven && { output: result.output }), ...(note && { note }), ...kept };
}

/** The chunk for a result, and the note that the model reads after it. `refusal` says why its changes were not made. */
function chunkWithNotes(
  change: Change,
  result: Result,
  { part, record, refusal }: { part?: ToolPart; record?: EffectRecord; refusal?: string },
): { chunk: Chunk; note: string } {
  // An effect that is done must not read as an error, which the model would try again.
  const warning =
    result.status === "done" && record
      ? (sameResultNote(record, result.output) ?? loopWarning(change))
      : undefined;
  const ownNote = record && (part?.replayed ? replayNote(record) : (refusal ?? warning));
  const filesNote = part && isNested(part) ? undefined : takeFilesText(change);
  const note = [ownNote, filesNote].filter(Boolean).join("\n");
  const modelOutput = note ? withNote(result, note) : result.modelOutput;
  const chunk = resultChunk({ ...result, modelOutput }, ownNote ? undefined : refusal, record);
  if (chunk.type === "tool-output-error" && filesNote) chunk.errorText += `\n${noted(filesNote)}`;
  return { chunk, note };
}

/** Stores the changes that a call made before it deferred or delegated. Its result comes later (W1). */
function storeDeferral(change: Change, report: Result): ReportResults["result"] {
  const { writes, refusal: filesRefusal } = planWrites(change, report);
  const note = refusalOfState(change, report) ?? filesRefusal;
  const record = change.records.effects.get(findCall(change, report.toolCallId)?.effectId ?? "");
  const { state } = report;
  if (note === undefined) {
    const stateChange =
      state === undefined ? record?.stateChange : stateChangeOf(currentState(change), state);
    const fileChanges = commitWrites(change, writes) ?? record?.fileChanges;
    // A call that is later given this effect's stored result gets these changes with it (E7).
    if (record) change.records.effects.put({ ...record, stateChange, fileChanges });
    if (state !== undefined) setState(change, state);
  }
  const kept = note !== undefined && { state: currentState(change) };
  const found = blockingTaskOf(change, report.toolCallId);
  const wait = found && { ...found, task: { ...found.task, note } };
  if (wait && note) change.records.waits.put(wait);
  if (!wait?.task.isBackground) return { waiting: true, ...kept };
  moveTaskToBackground(change, wait);
  return { output: RUNNING, ...kept };
}

/** An MCP result with `isError` counts as a throw (E13). A call with no `effect` is pure. */
function asOutcome(result: Result, effect: EffectRecord | undefined): Result {
  const errorText = result.status === "done" ? mcpErrorText(result.output) : undefined;
  if (errorText === undefined) return result;
  const { type, epoch, toolCallId, key } = result;
  return { type, epoch, toolCallId, key, status: effect ? "unknown" : "failed", errorText };
}

/** A rerun that gives the same output as the first run does not change the state twice (E12). */
function isInStateAlready(record: EffectRecord | undefined, { output = null }: Result): boolean {
  const first = record?.firstResult;
  return first?.isInState === true && fingerprint(first.output ?? null) === fingerprint(output);
}

function refusalOfState(change: Change, { state, stateError }: Result): string | undefined {
  const lead = "The tool ran, but its change of state was refused";
  if (stateError !== undefined) return `${lead}. ${redact(stateError)}`;
  const why = state === undefined ? undefined : stateRefusal(change, state);
  return why && `${lead} ${why}`;
}

/**
 * If the effect is not running, it was replayed or an earlier run's late result completed it. Its status then
 * stays.
 */
function endEffect(
  change: Change,
  running: EffectRecord,
  { status, output, modelOutput, state }: Result,
): void {
  const before = currentState(change);
  const stateChange = state === undefined ? undefined : stateChangeOf(before, state);
  const record = { ...running, toolCallId: "", stateChange: stateChange ?? running.stateChange };
  if (running.effect.status !== "running") {
    change.records.effects.put(record);
    return;
  }
  if (status === "done") record.outputForModel = clippedTextOf(modelOutput);
  putEffect(
    change,
    withCompletionMark(change, withStatus(record, status, output), state ?? before),
  );
}

/**
 * Answers a `result` report that was sent twice. The first result stays, and the state is not changed again.
 */
function answerToDuplicateReport(part: ToolPart): ReportResults["result"] {
  if (part.state === "output-available") return part.effectId ? {} : { output: part.output };
  return { errorText: part.errorText ?? "The call was denied." };
}

/** The effect with this key, if the session allowed this runner to run it. */
export function effectRunBy(
  { head, records }: SessionData,
  token: string | null,
  { key, epoch, toolCallId }: Result,
): EffectRecord | undefined {
  const record = head.life === "live" ? records.effects.get(key) : undefined;
  const runner = fingerprint(token);
  const ranIt = record?.runs.some(
    (run) => run.epoch === epoch && run.toolCallId === toolCallId && run.runner === runner,
  );
  return ranIt ? record : undefined;
}

/**
 * Stores a result from a run that has been fenced (E9). It changes neither the message nor the state, but it
 * overrides a person's verdict. A late `done` always counts. A late `failed` counts only if no other run of
 * this call may have succeeded.
 */
export function storeLateResult(change: Change, record: EffectRecord, report: Result): Empty {
  const { effect, doubted, runs } = record;
  if (report.deferred) return {};
  const outcome = asOutcome(report, record);
  // Once the reply that made the call is erased, only the status may be stored (D1).
  const isErased = record.signature !== undefined;
  const { status, output, modelOutput } = isErased
    ? { ...outcome, output: undefined, modelOutput: undefined }
    : fitResult(change, outcome);
  const changesOutcome = effect.status !== status || effect.settledBy !== undefined;
  const isUnproven = effect.status === "unknown" || effect.settledBy !== undefined;
  const isOnlyRun = !doubted && runs.at(-1)?.epoch === report.epoch;
  if (changesOutcome && (status === "done" || (status === "failed" && isUnproven && isOnlyRun))) {
    const outputForModel = status === "done" ? clippedTextOf(modelOutput) : record.outputForModel;
    storeLateOutcome(
      change,
      withStatus({ ...record, outputForModel }, status, output),
      effect.status === "running",
    );
  }
  return {};
}

/** The tool has run, so a result that cannot be kept is replaced rather than refused. */
function fitResult(change: Change, result: Result): Result {
  const { replyBytes, jsonDepth } = change.settings.limits;
  const { output, modelOutput } = result;
  const isShallow = !isDeeper(output, jsonDepth);
  if (isShallow && replyHasRoom(change, jsonBytes([output, modelOutput]))) {
    return storeReplyFiles(change, (inline) => ({
      ...result,
      modelOutput: inline.fromModelOutput(modelOutput),
      output: inline.from(output),
    }));
  }
  const message = `The tool ran, but its result is too large to keep: a reply holds ${replyBytes} bytes and ${jsonDepth} levels of JSON.`;
  return { ...result, output: { error: { code: "too_large", message } }, modelOutput: undefined };
}

function resultChunk(result: Result, refusal?: string, record?: EffectRecord): Chunk {
  const { toolCallId, status, output = null, modelOutput, errorText } = result;
  const failure = (text: string): Chunk => ({
    type: "tool-output-error",
    toolCallId,
    errorText: text,
  });
  if (status === "unknown") {
    const repeatable = record?.effect.repeatable;
    return failure(
      errorText ? unknownOutcomeText(redact(errorText), repeatable) : interruptedText(repeatable),
    );
  }
  if (refusal) return failure(refusal);
  if (status === "failed") return failure(redact(errorText ?? "The tool failed."));
  if (modelOutput === undefined) return { type: "tool-output-available", toolCallId, output };
  const providerMetadata = { stet: { modelOutput: modelOutput as JSONValue } };
  return { type: "tool-output-available", toolCallId, output, providerMetadata };
}
