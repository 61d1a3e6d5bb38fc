import { resume } from "../calls/approvals.ts";
import { abandonCallsInFlight } from "../calls/closing.ts";
import { append } from "../calls/reply-chunks.ts";
import { dropUnstartedEffects } from "../calls/unannounced.ts";
import { retriesRefusal } from "../context/refusals.ts";
import { isOwed } from "../fold/tool-parts.ts";
import { redact } from "../protocol/redact.ts";
import type { Failure, Report } from "../protocol/reports.ts";
import { INCOMPLETE } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import type { Attempt } from "../session/head.ts";
import { openTurn, toolPartsOf } from "../session/open-turn.ts";
import { startNext, yieldIfBlocking } from "./inputs.ts";
import { releaseRun } from "./lease.ts";
import { endTurn, startRun } from "./turns.ts";

/** The run is over: the turn completes, fails, waits for a person, or runs again with an answer. */
export function finishRun(change: Change, report: Report<"finish">): void {
  append(change, report);
  const turn = openTurn(change);
  const failure = failureOf(report, turn.attempt);
  if (failure && retriesRefusal(change, failure)) {
    releaseRun(change);
    startRun(change);
    return;
  }
  const { finishReason = "stop", answered } = turn.attempt;
  const mayGoOn = !failure && finishReason !== "length" && finishReason !== "content-filter";
  if (mayGoOn) {
    dropUnstartedEffects(change);
    abandonCallsInFlight(change);
  }
  const owed = toolPartsOf(change).some(isOwed);

  if (mayGoOn && (owed || answered)) {
    turn.phase = "waiting";
    releaseRun(change);
    if (owed) yieldIfBlocking(change);
    else resume(change);
    return;
  }
  const first = failure?.promptRefused && turn.attempt.refused?.first;
  endTurn(change, failure ? "failed" : "completed", first || failure);
  startNext(change);
}

function failureOf({ error }: Report<"finish">, attempt: Attempt): Failure | undefined {
  if (typeof error === "string") return { message: redact(error) };
  if (error)
    return { ...error, message: redact(error.message), cause: error.cause && redact(error.cause) };
  if (attempt.failure) return attempt.failure;
  if (attempt.finishReason === "interrupted") return INCOMPLETE;
  if (attempt.finishReason === "error") {
    return { code: "provider_error", message: "The model stopped with an error." };
  }
  return undefined;
}
