import { missing } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Input } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { type InputItem, inboxItems } from "../session/inbox.ts";
import { pick } from "./outside.ts";
import { inputOf } from "./receipts.ts";

/** The queue as a view holds it. */
export function queueOf(session: SessionData): Input[] {
  return inboxItems(session.head, "input").map((item) =>
    shownInput(inputOf(session, item.inputId), item),
  );
}

export function shownInput(input: Input, { isClipped, steersTurnId }: InputItem): Input {
  return { ...(isClipped ? clipInput(input) : input), ...(steersTurnId && { steer: true }) };
}

export function queuedInputOf(session: SessionData, inputId: string): Input {
  const isQueued = inboxItems(session.head, "input").some((item) => item.inputId === inputId);
  return isQueued ? inputOf(session, inputId) : missing("queued input");
}

function clipInput(input: Input): Input {
  const { clippedInputChars } = FIXED_LIMITS;
  const whole = input.parts.find((part) => part.type === "text")?.text ?? "";
  // A string slice keeps the whole text in memory, and a joined string does not.
  const text = [...whole.slice(0, 2 * clippedInputChars)].slice(0, clippedInputChars).join("");
  const parts = text ? [{ type: "text" as const, text }] : [];
  return { ...pick(input, "id", "turnId", "author", "to", "guest"), parts, clipped: true };
}
