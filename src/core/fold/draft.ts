import type { SessionEvent } from "../protocol/events.ts";
import type { Message, Outcome, Part } from "../protocol/types.ts";
import { foldChunks } from "./fold.ts";
import { patched } from "./fold-part.ts";
import { isToolPart } from "./tool-parts.ts";

/** The draft after one event. The server, its replay after a crash and every client run this. */
export function reduceDraft(draft: Message | null, event: SessionEvent): Message | null {
  switch (event.type) {
    case "turn-started":
      return event.draft;
    case "output":
      return draft?.id === event.messageId ? foldChunks(draft, event.chunks) : draft;
    case "approval-decided":
      return withParts(draft, (part) => withDecider(part, event));
    case "effect":
      if (event.partIndex === undefined) return draft;
      return withPartAt(draft, event.partIndex, {
        effectId: event.effect.id,
        replayed: event.replayed,
      });
    case "effect-dropped":
      return withParts(draft, (part) =>
        isToolPart(part) && part.effectId === event.effectId
          ? patched(part, { effectId: undefined })
          : part,
      );
    case "parts":
      if (draft?.id !== event.messageId) return draft;
      return { ...draft, parts: [...draft.parts.slice(0, event.start), ...event.parts] };
    case "reply-ended":
    case "turn-ended":
      return null;
    default:
      return draft;
  }
}

function withParts(draft: Message | null, map: (part: Part) => Part): Message | null {
  return draft && { ...draft, parts: draft.parts.map(map) };
}

function withPartAt(draft: Message | null, at: number, changes: object): Message | null {
  const part = draft?.parts[at];
  return draft && part ? { ...draft, parts: draft.parts.with(at, patched(part, changes)) } : draft;
}

function withDecider(part: Part, decision: { approvalId: string; decidedBy: string }): Part {
  if (!isToolPart(part) || part.approval?.id !== decision.approvalId) return part;
  const approval = { ...part.approval, decidedBy: decision.decidedBy };
  return { ...part, approval } as Part;
}

/** The message that a draft becomes. Its open parts were closed by the output just before. */
export function finalizeDraft(draft: Message, outcome: Outcome, position: number): Message {
  return { ...draft, position, status: outcome === "completed" ? "complete" : "interrupted" };
}
