import type { Context } from "hono";
import { refuse } from "../../core/protocol/errors.ts";
import { type InputPart, idSchema, inputPartsSchema } from "../../core/protocol/fields.ts";
import { requireDepth, requireSize } from "../../core/protocol/json.ts";
import { FIXED_LIMITS, type Limits } from "../../core/protocol/limits.ts";
import { parse, requireObject } from "../../core/protocol/parse.ts";
import type { Caller } from "../../core/session/access.ts";
import type { Api } from "../../routes/api.ts";

/** A user message from an upload, checked and stripped to what a send may carry. */
export interface Uploaded {
  id: string;
  parts: InputPart[];
  metadata: unknown;
  messageMetadata: unknown;
}

/** Something in an upload that the session did not act on. The page is sent a list of these. */
export interface Ignored {
  field: string;
  reason: string;
  /** The messages that it is about. */
  ids?: string[];
}

/** The name of the data part, or of the custom event, that carries that list. */
export const IGNORED = "stet-ignored";

/** The caller and the body of a request that uploads a history, of which only the end is checked. */
export async function readUpload(c: Context, api: Api): Promise<{ caller: Caller; body: object }> {
  const user = await api.user(c);
  const { historyBytes, inputBytes, replyBytes } = api.limits;
  // A message's files are in it as base64.
  const messageChars = 1.5 * Math.max(inputBytes, replyBytes);
  const body = await (await api.bodyOf(c)).largeJson(historyBytes, messageChars);
  requireDepth(body, FIXED_LIMITS.reportDepth);
  return { caller: { user }, body: requireObject(body) };
}

/** Checked before the session is created, so that a bad first message leaves nothing behind. */
export function uploaded(
  message: { id?: unknown; parts?: unknown; metadata?: unknown },
  fields: object,
  limits: Limits,
): Uploaded {
  const input = {
    id: parse(idSchema, message.id),
    parts: parse(inputPartsSchema, message.parts),
    metadata: Object.keys(fields).length > 0 ? fields : undefined,
    messageMetadata: message.metadata ?? undefined,
  };
  if (input.parts.every((part) => part.type === "text" && part.text.trim() === "")) {
    refuse("invalid", "The input is empty.");
  }
  requireDepth(input, limits.jsonDepth);
  requireSize("The input", input.parts, limits.inputBytes);
  requireSize("The metadata", input.metadata, limits.metadataBytes);
  requireSize("The message's metadata", input.messageMetadata, limits.metadataBytes);
  return input;
}

/**
 * The user messages straight before the one at `index`. One that cannot be sent is left out: it
 * was refused when it was new, and must not fail every later request of a page that still shows it.
 */
export function typedBefore<M extends { role: string }>(
  messages: M[],
  index: number,
  read: (message: M) => Uploaded,
): Uploaded[] {
  const before = messages.slice(0, index);
  const start = before.findLastIndex(({ role }) => role !== "user") + 1;
  return before
    .slice(start)
    .slice(-FIXED_LIMITS.pageMessages)
    .flatMap((message) => {
      try {
        return read(message);
      } catch {
        return [];
      }
    });
}

/** Anyone can write a page's system message, so it is only ever data for `reply` to judge. */
export function pageInstructions(messages: { role: string; text: string }[]): {
  fields: object;
  ignored: Ignored[];
} {
  const reason =
    "A page's instructions are not given to the model. `reply` gets them, as pageInstructions in its metadata.";
  return {
    fields: messages.length > 0 ? { pageInstructions: messages.map(({ text }) => text) } : {},
    ignored: [...new Set(messages.map(({ role }) => `messages.${role}`))].map((field) => ({
      field,
      reason,
    })),
  };
}

/** Names each field of `value` that holds something and is not one of those that were `taken`. */
export function fieldsBeyond(path: string, value: object, taken: string[]): Ignored[] {
  return Object.entries(value)
    .filter(([name, held]) => held !== null && held !== undefined && !taken.includes(name))
    .map(([name]) => ({ field: `${path}.${name}`, reason: "Stet has no place for it." }));
}
