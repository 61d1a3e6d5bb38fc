import * as z from "zod";
import { refuse } from "../../core/protocol/errors.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import type { Limits } from "../../core/protocol/limits.ts";
import type { Message } from "../../core/protocol/types.ts";
import { differences, idInPage, type Line } from "../conversation/differences.ts";
import {
  fieldsBeyond,
  type Ignored,
  pageInstructions,
  type Uploaded,
  uploaded,
} from "../conversation/upload.ts";

const messageSchema = z.looseObject({ id: z.string(), role: z.string() });

/** What `DefaultChatTransport` sends. Any other field is the send's `metadata`. */
export const chatSchema = z.looseObject({
  id: idSchema,
  messages: z.array(messageSchema).optional(),
  /** From a transport that uploads only the last. `messages` is then not the whole history. */
  message: messageSchema.optional(),
  trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
  messageId: z.string().nullish(),
});

export type PageMessage = z.infer<typeof messageSchema>;

const partsSchema = z.array(z.looseObject({ type: z.string() })).catch([]);

/** The input that a user message is, and what the upload holds besides that has no effect. */
export function readInput(
  message: PageMessage,
  history: PageMessage[],
  fields: object,
  limits: Limits,
): { input: Uploaded; ignored: Ignored[] } {
  const parts = partsSchema.parse(message.parts);
  const other = parts.find(({ type }) => !/^(text$|file$|data-)/.test(type));
  if (other) {
    const name = JSON.stringify(other.type.slice(0, 80));
    refuse("invalid", `parts: a user message holds text, files and data, and no ${name}.`);
  }
  const system = history.filter(({ role }) => role === "system");
  const instructions = pageInstructions(system.map((item) => ({ ...item, text: textOf(item) })));
  const input = uploaded(message, { ...fields, ...instructions.fields }, limits);
  const stripped = parts.flatMap((part, index) =>
    fieldsBeyond(`parts.${part.type}`, part, [...Object.keys(input.parts[index] ?? {}), "state"]),
  );
  return { input, ignored: [...instructions.ignored, ...stripped] };
}

/** How the page's messages differ from those that the session remembers. */
export function historyDifferences(
  remembered: Message[],
  page: PageMessage[],
  hasOlder: boolean,
): Ignored[] {
  const shown = page.filter((message) => message.role !== "system" && hasContent(message));
  const ids = new Set(shown.map(({ id }) => id));
  const ours: (Line & { turnId: string | null })[] = [];
  for (const message of remembered.filter(hasContent)) {
    const { id, role, turnId } = message;
    const last = ours.at(-1);
    // A page that followed a turn through a crash holds all its attempts in one message.
    if (last?.mayBeCut && role === "assistant" && last.turnId === turnId && !ids.has(id)) {
      last.text += textOf(message);
    } else {
      const mayBeCut = role === "assistant";
      ours.push({ id: idInPage(message, ids), text: textOf(message), mayBeCut, turnId });
    }
  }
  const theirs = shown.map((message) => ({ id: message.id, text: textOf(message) }));
  return differences(ours, theirs, hasOlder);
}

function textOf({ parts }: { id: string; parts?: unknown }): string {
  return partsSchema
    .parse(parts)
    .map(({ type, text }) => (type === "text" ? text : ""))
    .join("");
}

/** A turn that fails at once leaves the page an empty reply, and the session none. */
function hasContent({ parts }: { id: string; parts?: unknown }): boolean {
  return partsSchema
    .parse(parts)
    .some(({ type, text }) => text !== "" && type !== "step-start" && type !== "custom");
}
