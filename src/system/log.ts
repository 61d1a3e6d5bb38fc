import { Fault } from "../core/protocol/errors.ts";
import type { LogLine } from "../core/protocol/events.ts";
import { redact } from "../core/protocol/redact.ts";

export type Log = (line: LogLine) => void;

const CHAIN_LINKS = 4;
const FRAMES = 6;
const NAME = /^\w{0,48}(Error|Exception|Failure|Filter)$/;
/** Words with few digits, or a short number. A card's or an account's number is neither. */
const CODE = /^(?!(.*\d){6})[\w.-]{1,64}$/;
const FRAME = /^ {4}at (.* \(\S*[a-z].*:\d+:\d+\)|(?:async )?\S*[a-z]\S*:\d+:\d+)$/gm;

/** Writes one line of JSON, with the environment's secrets taken out of its cause. */
export function logOf(env: unknown): Log {
  return ({ cause, ...line }) => {
    const safe = typeof cause === "string" ? redact(cause, secretsOf(env)) : undefined;
    console.log(JSON.stringify({ ...line, cause: safe }));
  };
}

/**
 * An error as the log may have it: the name, code and status of each link in its chain, and where it was
 * thrown. Its words may quote a message or a token, so only a `Fault` keeps them (A7).
 */
export function causeOf(error: unknown): string {
  const chain: string[] = [];
  for (let link = error; link != null && chain.length < CHAIN_LINKS; link = Object(link).cause) {
    chain.push(link instanceof Fault ? link.message : labelOf(link));
  }
  return [chain.join(" <- "), ...framesOf(error)].join(" at ");
}

function labelOf(error: unknown): string {
  const { name, code, statusCode, overloaded } = Object(error);
  const isCode = (value: unknown): boolean =>
    (typeof value === "string" || typeof value === "number") && CODE.test(`${value}`);
  const kind = typeof name === "string" && NAME.test(name) ? name : typeof error;
  const labels = [code, statusCode, overloaded === true && "overloaded"].filter(isCode);
  return [kind, ...labels].join(" ");
}

/** A stack begins with the error's words, which may look like frames. */
function framesOf(error: unknown): string[] {
  if (!(error instanceof Error)) return [];
  const { stack = "", message } = error;
  // If its words were changed since, nothing says where the old ones end.
  if (!stack.includes(message)) return [];
  const rest = stack.slice(stack.indexOf(message) + message.length);
  return [...rest.matchAll(FRAME)].slice(0, FRAMES).map(([, frame = ""]) => frame);
}

/** The environment's credentials, which a provider or a tool may repeat in an error. */
export function secretsOf(env: unknown): string[] {
  return Object.entries(Object(env)).flatMap(([name, value]) =>
    /KEY|SECRET|TOKEN|PASSWORD/i.test(name) && typeof value === "string" && value.length >= 8
      ? value
      : [],
  );
}
