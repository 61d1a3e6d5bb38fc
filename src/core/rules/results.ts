import type { JSONValue } from "ai";
import { withNote } from "../prompt/results.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { isDeeper, jsonBytes } from "../protocol/json.ts";
import { redact } from "../protocol/redact.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Chunk, Empty } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { EffectRecord } from "../session/records.ts";
import { stateChangeOf } from "../session/state-change.ts";
import { isSettled, type ToolPart } from "../view/tool-parts.ts";
import { resolveLate } from "./effect-notes.ts";
import { INTERRUPTED, inDoubt, putEffect, withStatus } from "./effects.ts";
import { currentState, setState, stateRefusal } from "./memory.ts";
import { emitOutput, findCall, openTurn } from "./open-turn.ts";
import { hasRoom, storeReplyFiles } from "./output.ts";
import { removeSchedules } from "./schedules.ts";

type Result = Report<"result">;

/** Stores a tool's result, its effect's status and its change of state in one commit. */
export function storeResult(change: Change, report: Result): ReportResults["result"] {
  const { attempt } = openTurn(change);
  attempt.runningCalls = attempt.runningCalls.filter((id) => id !== report.toolCallId);
  const found = change.records.effects.get(report.key);
  const record = found?.toolCallId === report.toolCallId ? found : undefined;
  const part = findCall(change, report.toolCallId);
  if (!record && part && isSettled(part)) return repeatedResult(part);

  const fitted = fitResult(change, report);
  const isStillUnknown = fitted.status === "failed" && record?.doubted;
  const result: Result = isStillUnknown ? { ...fitted, status: "unknown" } : fitted;
  const refusal = refusalOfState(change, result);
  const state = refusal ? undefined : result.state;
  if (record) release(change, record, { ...result, state });

  if (record && result.status === "failed")
    removeSchedules(change, ({ effectId }) => effectId === report.key);

  // An effect that is done must not read as an error, which the model would try again.
  const note = record && refusal;
  const chunk = note
    ? resultChunk({ ...result, modelOutput: withNote(result, note) }, undefined, record)
    : resultChunk(result, refusal, record);
  change.draftBytes += jsonBytes(chunk);
  emitOutput(change, [chunk]);
  if (state !== undefined) setState(change, state);
  if (chunk.type === "tool-output-error") return { errorText: chunk.errorText };
  // With no conversion the model reads the output itself, and base64 would only crowd its prompt.
  const isAsGiven = fitted.output === report.output || fitted.modelOutput !== undefined;
  return { ...(!isAsGiven && { output: result.output }), ...(note && { note }) };
}

function refusalOfState(change: Change, { state, stateError }: Result): string | undefined {
  const lead = "The tool ran, but its change of state was refused";
  if (stateError !== undefined) return `${lead}. ${redact(stateError)}`;
  const why = state === undefined ? undefined : stateRefusal(change, state);
  return why && `${lead} ${why}`;
}

/** An effect that is not running was done before this call, or by an earlier run's late result. */
function release(change: Change, held: EffectRecord, { status, output, state }: Result): void {
  const stateChange = state === undefined ? undefined : stateChangeOf(currentState(change), state);
  const record = { ...held, toolCallId: "", stateChange: held.stateChange ?? stateChange };
  if (held.effect.status === "running") putEffect(change, withStatus(record, status, output));
  else change.records.effects.put(record);
}

/** The first result stands, and so does the state, which may have moved on since. */
function repeatedResult(part: ToolPart): ReportResults["result"] {
  if (part.state === "output-available") return {};
  return { errorText: part.errorText ?? "The call was denied." };
}

/** The effect that this runner was cleared to run under this key, if any. */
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
 * E9. A result from a revoked run cannot touch the message or the state, but it outranks a person's
 * verdict. Any run can show that the effect happened. Only its one run can show that it did not.
 */
export function storeLateResult(change: Change, record: EffectRecord, report: Result): Empty {
  const { status, output } = fitResult(change, report);
  const { effect, doubted, runs } = record;
  const isNews = effect.status !== status || effect.settledBy !== undefined;
  const isOpen = effect.status === "unknown" || effect.settledBy !== undefined;
  const isOnlyRun = !doubted && runs.at(-1)?.epoch === report.epoch;
  if (isNews && (status === "done" || (status === "failed" && isOpen && isOnlyRun))) {
    resolveLate(change, record, withStatus(record, status, output).effect);
  }
  return {};
}

/** The tool has run, so a result that cannot be kept is replaced rather than refused. */
function fitResult(change: Change, result: Result): Result {
  const { replyBytes, jsonDepth } = change.settings.limits;
  const { output, modelOutput } = result;
  const isShallow = !isDeeper(output, jsonDepth);
  if (isShallow && hasRoom(change, jsonBytes([output, modelOutput]))) {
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
    const repeatable = record?.runs.at(-1)?.repeatable;
    return failure(errorText ? inDoubt(redact(errorText), repeatable) : INTERRUPTED);
  }
  if (refusal) return failure(refusal);
  if (status === "failed") return failure(redact(errorText ?? "The tool failed."));
  if (modelOutput === undefined) return { type: "tool-output-available", toolCallId, output };
  const providerMetadata = { stet: { modelOutput: modelOutput as JSONValue } };
  return { type: "tool-output-available", toolCallId, output, providerMetadata };
}
