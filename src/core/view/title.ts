import type { Part } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";

const TITLE_CHARS = 80;

export function titleOf(parts: Part[]): string {
  const text = parts.map((part) => (part.type === "text" ? part.text.trim() : "")).find(Boolean);
  const line = (text ?? "").slice(0, TITLE_CHARS * 4).replace(/\s+/g, " ");
  return [...line].slice(0, TITLE_CHARS).join("").trim().toWellFormed();
}

/** O1. Whether the title quotes a first input that an edit replaced, as one from format 1 may. */
export function hasReplacedTitle({ head, records: { entries } }: SessionData): boolean {
  const first = entries.after(0);
  const message = first && entries.get(first.position).message;
  return message?.forgottenBy === "edit" && titleOf(message.parts) === head.title;
}
