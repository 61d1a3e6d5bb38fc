import type { Message } from "stet/client";
import { textOf } from "../wording.ts";
import { attachmentOf, isUploaded, type UnsentPart } from "./attachments.ts";
import { readDraft, writeDraft } from "./drafts.ts";

/** The draft on the page that starts a session. */
export const NEW_DRAFT = "new";

/** O4. Each audience has a draft of its own, so that a note never becomes a reply. */
export function draftOf(sessionId: string, to?: Message["to"]): string {
  return `${to ?? "session"} ${sessionId}`;
}

/** Returns an input to its session's composer, after whatever is being written there. */
export function handBack(sessionId: string, parts: UnsentPart[], to: Message["to"]): void {
  addToDraft(draftOf(sessionId, to), parts);
}

/** For a session that was never created: returns its first input, and its draft, to the page that starts one. */
export function handBackToStart(sessionId: string, parts: UnsentPart[]): void {
  const name = draftOf(sessionId);
  const text = readDraft(name, "text");
  const files = (readDraft(name, "attachments") ?? []).map(({ file }) => file);
  addToDraft(NEW_DRAFT, [...parts, ...files, ...(text ? [{ type: "text", text } as const] : [])]);
  writeDraft(name, "text");
  writeDraft(name, "attachments");
}

function addToDraft(name: string, parts: UnsentPart[]): void {
  const text = [readDraft(name, "text"), textOf(parts.filter(isUploaded))]
    .filter(Boolean)
    .join("\n\n");
  const files = parts.flatMap((part) =>
    part instanceof File || part.type === "file" ? attachmentOf(part) : [],
  );
  writeDraft(name, "text", text || undefined);
  if (files.length > 0) {
    writeDraft(name, "attachments", [...(readDraft(name, "attachments") ?? []), ...files]);
  }
}
