import { RaisedError, StetError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Failure } from "../core/protocol/reports.ts";
import type { StepAdmission, User } from "../core/protocol/types.ts";
import { type Clock, withTimeLimit } from "../system/clock.ts";
import { causeOf } from "../system/log.ts";
import type { Hooks } from "./configuration.ts";

/** Asks `admitStep` (R7). A hook that fails refuses too, since a cap must not open when its store is down. */
export async function refusalOfStep(
  { admitStep }: Hooks,
  clock: Clock,
  { user, step }: { user: User; step: StepAdmission },
): Promise<Failure | undefined> {
  try {
    const late = (): Error => new RaisedError("unavailable", "admitStep took too long.");
    await withTimeLimit(clock, FIXED_LIMITS.admitMs, admitStep?.(user, step), late);
    return undefined;
  } catch (error) {
    return failureOfAdmission(error);
  }
}

export function failureOfAdmission(error: unknown): Failure {
  if (error instanceof StetError && !(error instanceof RaisedError))
    return { code: "over_budget", message: error.message };
  const message = "The step could not be admitted. The server's log says why.";
  return { code: "runner_error", message, cause: causeOf(error) };
}
