import { type ErrorBody, StetError } from "../core/protocol/errors.ts";
import { causeOf, type Log } from "../system/log.ts";

/** A refusal goes to the caller as it is. Any other error goes to the log, and the caller may retry. */
export function errorBodyOf(error: unknown, log: Log): ErrorBody {
  if (error instanceof StetError) return error.toJSON();
  log({ event: "fault", cause: causeOf(error) });
  return { code: "unavailable", message: "The session could not be reached. Try again." };
}
