/** The one table from refusal codes to HTTP statuses. */
export const HTTP_STATUS = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  busy: 409,
  recovery_needed: 409,
  fenced: 409,
  failed_precondition: 409,
  too_large: 413,
  rate_limited: 429,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof HTTP_STATUS;

export interface ErrorBody {
  code: string;
  message: string;
  /** With `rate_limited`: how long to wait. */
  retryAfterSeconds?: number;
}

/** A refusal. The request changed nothing. */
export class StetError extends Error {
  override readonly name = "StetError";
  readonly code: ErrorCode;
  readonly retryAfterSeconds: number | undefined;

  constructor(code: ErrorCode, message: string, retryAfterSeconds?: number) {
    super(message);
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  toJSON(): ErrorBody {
    const { code, message, retryAfterSeconds } = this;
    return retryAfterSeconds === undefined
      ? { code, message }
      : { code, message, retryAfterSeconds };
  }
}

/**
 * A `StetError` that Stet threw, not the application. Inside a tool it means that one request to Stet was
 * refused, not that the tool did nothing (E8).
 */
export class RaisedError extends StetError {}

/** An error whose message holds no session content, so it is safe to log (A7). */
export class Fault extends Error {
  override readonly name = "Fault";
}

/** A result or a refusal, as a value. Errors lose their fields when they cross RPC. */
export type Answer<T> = { ok: true; value: T } | { ok: false; error: ErrorBody };

export function refuse(code: ErrorCode, message: string): never {
  throw new RaisedError(code, message);
}

export function missing(what: string): never {
  return refuse("not_found", `There is no such ${what}.`);
}

export function toError({ code, message, retryAfterSeconds }: ErrorBody): StetError {
  const known = Object.hasOwn(HTTP_STATUS, code) ? (code as ErrorCode) : "unavailable";
  return new RaisedError(known, message, retryAfterSeconds);
}

export function unwrap<T>(answer: Answer<T>): T {
  if (answer.ok) return answer.value;
  throw toError(answer.error);
}
