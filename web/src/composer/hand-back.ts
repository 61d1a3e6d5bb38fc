import { textOf } from "../wording.ts";
import { attachmentOf, isUploaded, type UnsentPart } from "./attachments.ts";
import { readDraft, writeDraft } from "./drafts.ts";

export function draftOf(sessionId: string): string {
  return `session ${sessionId}`;
}

/** Returns an input to its session's composer, after whatever is being written there. */
export function handBack(sessionId: string, parts: UnsentPart[]): void {
  const name = draftOf(sessionId);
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
