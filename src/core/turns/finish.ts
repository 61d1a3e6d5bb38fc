import { abandonRunningCalls } from "../calls/closing.ts";
import { dropUnstartedEffects } from "../calls/unannounced.ts";
import { syncWaits } from "../calls/waits.ts";
import { awaitsAnswer } from "../fold/tool-parts.ts";
import { redact } from "../protocol/redact.ts";
import type { Failure, Report } from "../protocol/reports.ts";
import { INCOMPLETE } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import { openTurn, toolPartsOf } from "../session/open-turn.ts";
import type { Run } from "../session/turn.ts";
import { endTurn } from "./ending.ts";
import { releaseRun } from "./lease.ts";
import { append } from "./output.ts";
import { retriesRefusedRun } from "./steps.ts";
import { startRun } from "./turns.ts";

/** Ends a run. Its turn then completes, fails, waits, or runs again with a smaller prompt. */
export function finishRun(change: Change, report: Report<"finish">): void {
  append(change, report);
  const turn = openTurn(change);
  const { run, attempt } = turn;
  const failure = failureOf(report, run);
  if (failure && retriesRefusedRun(change, failure)) {
    releaseRun(change);
    startRun(change);
    return;
  }
  const mayGoOn =
    !failure && run.finishReason !== "length" && run.finishReason !== "content-filter";
  if (mayGoOn) {
    dropUnstartedEffects(change);
    abandonRunningCalls(change);
  }
  if (mayGoOn && (run.hasUnreadAnswer || toolPartsOf(change).some(awaitsAnswer))) {
    // If no wait is blocking, the end of this commit starts the next run.
    turn.phase = { name: "waiting" };
    releaseRun(change);
    syncWaits(change);
    return;
  }
  const firstRefusal = failure?.promptRefused ? attempt.prompt.refusal?.failure : undefined;
  endTurn(change, failure ? "failed" : "completed", firstRefusal ?? failure);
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
