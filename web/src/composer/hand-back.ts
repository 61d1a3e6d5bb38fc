import type { Message } from "stet/client";
import { textOf } from "../wording.ts";
import { attachmentOf, isUploaded, type UnsentPart } from "./attachments.ts";
import { readDraft, writeDraft } from "./drafts.ts";

/** O4. Each audience has a draft of its own, so that a note never becomes a reply. */
export function draftOf(sessionId: string, to?: Message["to"]): string {
  return `${to ?? "session"} ${sessionId}`;
}

/** Returns an input to its session's composer, after whatever is being written there. */
export function handBack(sessionId: string, parts: UnsentPart[], to: Message["to"]): void {
  const name = draftOf(sessionId, to);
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
