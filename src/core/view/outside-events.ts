import { reduceDraft } from "../fold/draft.ts";
import { foldChunks } from "../fold/fold.ts";
import type { Commit, SessionEvent } from "../protocol/events.ts";
import type { Chunk, Message } from "../protocol/types.ts";
import type { ReaderKind } from "../session/head.ts";
import {
  isShown,
  type Outsider,
  outsideActivity,
  outsideApproval,
  outsideFeedback,
  outsideInput,
  outsideMessage,
  outsideParts,
  outsideTurn,
  outsideWait,
  pick,
} from "./outside.ts";

/**
 * A commit's events as an outside reader gets them. Reducing them takes that reader's view to the one that a
 * reload would give. `draft` is the full one, from before the commit (O1).
 */
export function outsideEvents(
  draft: Message | null,
  events: SessionEvent[],
  outsider: Outsider,
): SessionEvent[] {
  let current = draft;
  return events.flatMap((event) => {
    const before = current;
    current = reduceDraft(before, event);
    return outsideEvent(event, { before, after: current }, outsider);
  });
}

/** Whether an outside reader needs a whole view in place of this commit's events. */
export function needsView({ events }: Commit, kind: ReaderKind): boolean {
  // What a share may see changes with each edit, and with each revert that undoes one.
  return events.some(({ type }) => type === "erased" || (kind === "share" && type === "reverted"));
}

interface Drafts {
  before: Message | null;
  after: Message | null;
}

/** A new type of event does not compile until it has a case here. */
function outsideEvent(event: SessionEvent, drafts: Drafts, outsider: Outsider): SessionEvent[] {
  const { expose } = outsider;
  const { type } = event;
  switch (type) {
    case "message":
      return isShown(event.message, outsider)
        ? [{ type, message: outsideMessage(event.message, outsider) }]
        : [];
    case "queued":
      return event.input.to ? [] : [{ type, input: outsideInput(event.input, outsider) }];
    case "turn-started":
      return [
        {
          type,
          turn: outsideTurn(event.turn, outsider),
          draft: outsideMessage(event.draft, outsider),
        },
      ];
    case "turn-ended":
      return [
        {
          ...pick(event, "type", "turnId", "outcome", "position"),
          turn: outsideTurn(event.turn, outsider),
        },
      ];
    case "output":
      return drafts.before?.id === event.messageId
        ? outsideOutput(drafts.before, event.chunks, outsider)
        : [];
    case "approval-requested": {
      const call = { ...pick(event.call, "toolCallId", "toolName"), input: null };
      return [{ ...pick(event, "type", "approvalId", "canDecide"), call }];
    }
    case "approval-parked":
      return [{ type, approval: outsideApproval(event.approval, outsider) }];
    case "effect": {
      if (
        event.effect.sessionId ||
        !expose.has("effects") ||
        !expose.has(`tool-${event.effect.tool}`)
      )
        return [];
      const effect = { ...pick(event.effect, "id", "turnId", "tool", "status"), input: null };
      return [...changedParts(drafts, outsider), { type, effect }];
    }
    case "effect-dropped":
      return changedParts(drafts, outsider);
    case "recovery-needed":
      return [{ type }];
    case "reverted":
      return [pick(event, "type", "cause", "keptThrough", "restored", "replaced")];
    case "feedback": {
      if (event.by !== outsider.customerId) return [];
      const feedback = event.feedback && outsideFeedback(event.feedback);
      return [{ ...pick(event, "type", "messageId", "by"), feedback }];
    }
    case "state":
    case "state-edited":
      return expose.has("state") ? [event] : [];
    case "workspace":
      return expose.has("workspace") ? [event] : [];
    case "context":
      return expose.has("context") ? [event] : [];
    case "schedule":
      return expose.has("schedules") ? [event] : [];
    case "versions":
      return event.to ? [] : [pick(event, "type", "messageIds")];
    case "wait":
      return [{ type, waitId: event.waitId, wait: event.wait && outsideWait(event.wait) }];
    case "turn-changed":
      return [{ type, turn: outsideTurn(event.turn, outsider) }];
    case "dequeued":
      return [pick(event, "type", "inputId")];
    case "approval-closed":
      return [pick(event, "type", "approvalId")];
    case "status":
      return [{ type, status: event.status, activity: outsideActivity(event.activity ?? null) }];
    case "reply-ended":
      return [pick(event, "type", "messageId", "position")];
    case "title":
      return [{ type, title: event.outsideTitle === undefined ? event.title : event.outsideTitle }];
    case "hold":
      return [{ type, hold: event.hold && { by: event.hold.by } }];
    case "recovered":
      return [{ type }];
    case "approval-decided":
    case "snapshot":
    case "pruned":
    case "access-changed":
    case "erased":
    case "parts":
      return [];
  }
}

/**
 * Text is passed on as chunks. For a tool chunk the whole part is sent, because its meaning depends on that
 * part.
 */
function outsideOutput(draft: Message, chunks: Chunk[], outsider: Outsider): SessionEvent[] {
  const events: SessionEvent[] = [];
  let current = draft;
  let start = 0;
  for (const [index, chunk] of chunks.entries()) {
    const changesCalls = chunk.type.startsWith("tool-") || chunk.type === "reset-step";
    if (changesCalls) {
      const before = foldChunks(current, chunks.slice(start, index));
      [current, start] = [foldChunks(before, [chunk]), index + 1];
      events.push(...changedParts({ before, after: current }, outsider));
      continue;
    }
    const shown = outsideChunk(chunk, outsider);
    const last = events.at(-1);
    if (shown && last?.type === "output") last.chunks.push(shown);
    else if (shown) events.push({ type: "output", messageId: draft.id, chunks: [shown] });
  }
  return events;
}

function outsideChunk(chunk: Chunk, { expose }: Outsider): Chunk | null {
  if ("messageMetadata" in chunk) {
    const { messageMetadata } = chunk;
    return expose.has("metadata") ? { type: "message-metadata", messageMetadata } : null;
  }
  if (chunk.type.startsWith("data-")) {
    const data = chunk as Extract<Chunk, { data: unknown }>;
    return expose.has(chunk.type) ? pick(data, "type", "id", "data", "transient") : null;
  }
  if (chunk.type.startsWith("reasoning-") && !expose.has("reasoning")) return null;
  switch (chunk.type) {
    case "text-start":
    case "text-end":
    case "reasoning-start":
    case "reasoning-end":
      return pick(chunk, "type", "id") as Chunk;
    case "text-delta":
    case "reasoning-delta":
      return pick(chunk, "type", "id", "delta") as Chunk;
    case "file":
    case "source-url":
    case "source-document":
      return outsideParts([chunk], { expose } as Outsider)[0] as Chunk;
    case "start-step":
    case "finish-step":
      return { type: chunk.type };
    default:
      return null;
  }
}

function changedParts({ before, after }: Drafts, outsider: Outsider): SessionEvent[] {
  if (!before || !after) return [];
  // A fold keeps the identity of the parts that it does not touch.
  const differs = before.parts.findIndex((part, index) => part !== after.parts[index]);
  const first = differs < 0 ? before.parts.length : differs;
  const old = outsideParts(before.parts.slice(first), outsider);
  const parts = outsideParts(after.parts.slice(first), outsider);
  if (JSON.stringify(old) === JSON.stringify(parts)) return [];
  const start = outsideParts(before.parts.slice(0, first), outsider).length;
  return [{ type: "parts", messageId: after.id, start, parts }];
}
