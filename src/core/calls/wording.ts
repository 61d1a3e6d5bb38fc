// What the model and people read about a call that was cut off, or that repeats an earlier one.

const MAY_HAVE_ACTED = "its outcome is unknown: it may have taken effect.";
const DO_NOT_REPEAT = "Do not repeat it. Ask the user to check.";

function advice(isRepeatable: boolean): string {
  return isRepeatable ? "It is safe to repeat." : DO_NOT_REPEAT;
}

export function interruptedText(isRepeatable = false): string {
  return `The call was interrupted while it ran, so ${MAY_HAVE_ACTED} ${advice(isRepeatable)}`;
}

/** A tool's error, and then what follows from it (E8). */
export function unknownOutcomeText(errorText: string, isRepeatable = false): string {
  return `${errorText}\n\nThe call ended in an error, but ${MAY_HAVE_ACTED} ${advice(isRepeatable)}`;
}

export const NOT_REPEATED = `The call did not run, because the same call was made before and ${MAY_HAVE_ACTED} ${DO_NOT_REPEAT}`;

export const NOT_DONE_AGAIN =
  "The call did not run, because the same call was done before and nothing has changed since. " +
  "Doing it a second time needs a person's approval.";

/** What a person is told before they approve a call that repeats an effect (E6, E11). */
export const REPEAT_WARNINGS = {
  unknown:
    "The same call was made before, and its outcome is unknown: it may have happened. Approving runs it again.",
  secondTime: "The same call was done before. Approving does it a second time.",
  replay:
    "The same call was done before. Approving gives the agent that result, and does not run it again.",
};

/** What the model reads after a stored result (E11). */
export const REPLAY_NOTES = {
  stored:
    "This call did not run, because the same call was done before. This is its stored result, " +
    "which may be out of date.",
  noResult:
    "This call did not run, because the same call was made before. A person has confirmed that it " +
    "was done, but its result is not known.",
  erased:
    "This call did not run, because the same call was done before. Its result has been erased.",
  stateKept: "Any change that it made to the session's state then has not been made again.",
  filesKept: "Any change that it made to files or state then has not been made again.",
  askingAgain: "Asking again would do it a second time.",
};

export const TOO_MANY_REPEATS =
  "The call did not run, because the same call ran too many times in a row.";

export function cancelledText(isRepeatable = false): string {
  return `The call was cancelled while it ran, so ${MAY_HAVE_ACTED} ${advice(isRepeatable)}`;
}

export const TIMED_OUT = "No result came before the deadline.";

export const RUNNING = {
  status: "running",
  message:
    "This call is still running, in the background. You will be told when it ends. Do not make it again, and do not say that it is done.",
};

export const UNDER_WAY = {
  status: "running",
  message:
    "This call did not run, because the same call is already under way. Do not make it again, and do not say that it is done.",
};

export const SAME_RESULT =
  "This call ran again, under the same idempotency key, and gave the same result as before. Its service may have recognised the key and returned the earlier result.";
