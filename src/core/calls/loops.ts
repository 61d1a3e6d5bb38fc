import { callSignature } from "../protocol/fingerprint.ts";
import type { Failure, Report } from "../protocol/reports.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn } from "../session/open-turn.ts";

// A model that asks for the same effect again and again is warned, and then stopped (R7).

const WARNED_AT = 3;

/** Counts identical effect calls in a row. Returns false if this one is over `limits.repeats`. */
export function countConsecutiveCall(
  change: Change,
  { kind, toolName, input, parentToolCallId }: Report<"call">,
): boolean {
  const turn = openTurn(change);
  if (parentToolCallId !== undefined) return true;
  const signature = kind === "effect" ? callSignature(toolName, input) : undefined;
  const count = turn.repeated?.signature === signature ? (turn.repeated?.count ?? 0) + 1 : 1;
  turn.repeated = signature === undefined ? undefined : { signature, count };
  return loopFailure(change) === undefined;
}

export function loopFailure(session: SessionData): Failure | undefined {
  const { repeats } = session.settings.limits;
  if ((openTurn(session).repeated?.count ?? 0) <= Math.max(1, repeats)) return undefined;
  return {
    code: "loop",
    message: `The model asked for the same call more than ${repeats} times in a row.`,
  };
}

/** What the model reads after the result of the call that ran last. */
export function loopWarning(session: SessionData): string | undefined {
  const { count = 0 } = openTurn(session).repeated ?? {};
  if (count < WARNED_AT) return undefined;
  return `You have made this same call ${count} times in a row, and it ran each time. Do not repeat it: past ${session.settings.limits.repeats} times, your turn is ended.`;
}
