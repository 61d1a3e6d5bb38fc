import { abandonRunningCalls } from "../calls/closing.ts";
import { blockingTasks } from "../calls/tasks.ts";
import { dropUnstartedEffects } from "../calls/unannounced.ts";
import { hasOutput } from "../fold/fold.ts";
import { currentStep } from "../fold/fold-part.ts";
import { awaitsAnswer, isSettled } from "../fold/tool-parts.ts";
import { redact } from "../protocol/redact.ts";
import { type Failure, INCOMPLETE, type Report } from "../protocol/reports.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn, toolPartsOf } from "../session/open-turn.ts";
import type { Run } from "../session/turn.ts";
import { endTurn } from "./ending.ts";
import { append } from "./output.ts";
import { tryRetryFailedRun } from "./retries.ts";
import { failIfAtStepLimit, trySmallerPrompt } from "./steps.ts";
import { restartRun, startWaiting } from "./turns.ts";

/** Ends a run. Its turn then completes, fails, waits, or runs again. */
export function finishRun(change: Change, report: Report<"finish">): void {
  append(change, report);
  const turn = openTurn(change);
  const { run, attempt } = turn;
  const failure = failureOf(report, run);
  if (failure && trySmallerPrompt(change, failure)) {
    restartRun(change);
    return;
  }
  const hasTasks =
    toolPartsOf(change).some((part) => !isSettled(part)) && blockingTasks(change).length > 0;
  if (failure && !hasTasks && tryRetryFailedRun(change, failure)) return;
  if (report.again && !failure && failIfAtStepLimit(change)) return;
  const mayGoOn =
    !failure && run.finishReason !== "length" && run.finishReason !== "content-filter";
  if (mayGoOn) {
    dropUnstartedEffects(change);
    abandonRunningCalls(change);
  }
  const isUnfinished =
    report.again || run.hasUnreadAnswer || toolPartsOf(change).some(awaitsAnswer) || hasTasks;
  if (mayGoOn && isUnfinished) {
    startWaiting(change);
    return;
  }
  const firstRefusal = failure?.promptRefused ? attempt.prompt.refusal?.failure : undefined;
  const error = firstRefusal ?? failure ?? (isSilent(change) ? EMPTY_REPLY : undefined);
  endTurn(change, error ? "failed" : "completed", error);
}

const EMPTY_REPLY: Failure = { code: "empty_reply", message: "The model gave no answer." };

/** Whether a person waits for an answer, and the model has stopped with nothing in its last step (R6). */
function isSilent(session: SessionData): boolean {
  const { run, isUnattended } = openTurn(session);
  const parts = session.draft?.parts ?? [];
  const start = currentStep(parts);
  const isFromModel = start > 0 && run.finishReason === "stop" && !session.settings.actsUnasked;
  return isFromModel && !isUnattended && !session.head.hold && !hasOutput(parts.slice(start));
}

function failureOf({ error }: Report<"finish">, run: Run): Failure | undefined {
  if (typeof error === "string") return { message: redact(error) };
  if (error)
    return { ...error, message: redact(error.message), cause: error.cause && redact(error.cause) };
  if (run.failure) return run.failure;
  if (run.finishReason === "interrupted") return INCOMPLETE;
  if (run.finishReason === "error") {
    return { code: "provider_error", message: "The model stopped with an error." };
  }
  return undefined;
}
