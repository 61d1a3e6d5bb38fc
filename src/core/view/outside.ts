import {
  approvalsOf,
  effectIdsOf,
  isToolPart,
  pendingApprovalOf,
  type ToolPart,
  toolCallOf,
} from "../fold/tool-parts.ts";
import type {
  Activity,
  Approval,
  EffectStatus,
  Feedback,
  Input,
  Message,
  Page,
  Part,
  Turn,
  View,
  Wait,
} from "../protocol/types.ts";
import { creatorOf } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import type { ReaderKind } from "../session/head.ts";

/**
 * A customer or a share. This file is the allow-list of what they may read. Nothing here copies a whole
 * object, so a new field stays hidden until it is listed (O1).
 */
export interface Outsider {
  kind: Exclude<ReaderKind, "full">;
  /** What `expose` names: `tool-<name>`, `data-<name>`, `reasoning`, `state` and the like. */
  expose: ReadonlySet<string>;
  /** The session's customer, whose own feedback they may see. */
  customerId: string | undefined;
}

export const FAILED = "The reply could not be completed.";

/** Null for a reader who gets the full view. */
export function outsiderOf({ head, settings }: SessionData, kind: ReaderKind): Outsider | null {
  if (kind === "full") return null;
  const customerId = kind === "customer" ? creatorOf(head) : undefined;
  return { kind, expose: settings.expose, customerId };
}

/** The named fields that have a value. */
export function pick<T extends object, K extends keyof T>(value: T, ...names: K[]): Pick<T, K> {
  const present = names.filter((name) => value[name] !== undefined);
  return Object.fromEntries(present.map((name) => [name, value[name]])) as Pick<T, K>;
}

export function isShown({ to, role, forgottenBy }: Message, { kind }: Outsider): boolean {
  return to === undefined && role !== "system" && !(kind === "share" && forgottenBy === "edit");
}

export function outsideParts(parts: Part[], outsider: Outsider): Part[] {
  return parts.flatMap((part) => outsidePart(part, outsider) ?? []);
}

function outsidePart(part: Part, outsider: Outsider): Part | null {
  const { expose } = outsider;
  if (isToolPart(part)) return outsideCall(part, outsider);
  if ("data" in part) return expose.has(part.type) ? pick(part, "type", "id", "data") : null;
  switch (part.type) {
    case "text":
    case "reasoning": {
      // An open part holds its stream's id, which is how later deltas find it.
      const shown = pick(part as typeof part & { id?: string }, "type", "id", "text", "state");
      return part.type === "text" || expose.has("reasoning") ? (shown as Part) : null;
    }
    case "file":
      return pick(part, "type", "mediaType", "filename", "url");
    case "source-url":
      return pick(part, "type", "sourceId", "url", "title");
    case "source-document":
      return pick(part, "type", "sourceId", "mediaType", "title", "filename");
    case "step-start":
      return { type: "step-start" };
    default:
      return null;
  }
}

function outsideCall(part: ToolPart, { expose }: Outsider): Part {
  const { toolName } = toolCallOf(part);
  const named = {
    ...pick(part, "type", "toolCallId"),
    ...(part.type === "dynamic-tool" && { toolName }),
  };
  const { approval } = part;
  // A call has an `input` exactly if it is exposed.
  const exposed = expose.has(`tool-${toolName}`) && { ...named, input: part.input ?? null };
  if (pendingApprovalOf(part))
    return { ...(exposed || named), state: "approval-requested" } as Part;
  if (!exposed) {
    const state =
      part.state === "output-available" && part.preliminary ? "input-available" : part.state;
    const asks = state === "approval-requested" && approval && { approval: { id: approval.id } };
    return { ...named, state, ...asks } as Part;
  }
  return {
    ...exposed,
    ...pick(
      part as ToolPart & { preliminary?: boolean },
      "state",
      "output",
      "preliminary",
      "providerExecuted",
    ),
    ...(part.state === "output-error" && {
      errorText: expose.has("errors") ? part.errorText : "The call failed.",
    }),
    ...(expose.has("effects") && pick(part, "effectId", "replayed")),
    ...(approval && {
      approval: {
        ...pick(approval, "id", "approved", "requestReason"),
        ...(expose.has("denials") && pick(approval, "reason")),
      },
    }),
  } as Part;
}

export function outsideMessage(message: Message, outsider: Outsider): Message {
  return {
    ...pick(message, "id", "role", "turnId", "author", "createdAt", "position", "status"),
    ...pick(message, "remembered", "forgottenBy", "editOf", "versions", "erased", "guest", "steer"),
    ...(outsider.expose.has("metadata") && pick(message, "metadata")),
    parts: outsideParts(message.parts, outsider),
  };
}

export function outsideInput(input: Input, outsider: Outsider): Input {
  return {
    ...pick(input, "id", "turnId", "author", "erased", "clipped", "guest", "steer"),
    ...(outsider.expose.has("metadata") && pick(input, "metadata")),
    parts: outsideParts(input.parts, outsider),
  };
}

export function outsideTurn(turn: Turn, { expose }: Outsider): Turn {
  const { error } = turn;
  return {
    ...pick(
      turn,
      "id",
      "number",
      "inputId",
      "afterMessageId",
      "outcome",
      "attempts",
      "finishReason",
      "startedAt",
      "endedAt",
    ),
    ...(expose.has("usage") && pick(turn, "usage", "usageByModel")),
    ...(error && {
      error: { code: error.code, message: expose.has("errors") ? error.message : FAILED },
    }),
  };
}

export function outsideApproval(
  { id, canDecide, parked }: Approval,
  { expose }: Outsider,
): Approval {
  // An outside reader gets nothing of a child, and so cannot decide for one either.
  const isExposed = parked && !parked.waitId && expose.has(`tool-${parked.call?.toolName}`);
  const details = isExposed ? pick(parked, "call", "requestReason", "messageId") : {};
  return {
    id,
    canDecide: canDecide && !parked?.waitId,
    decidedBy: null,
    ...(parked && { parked: details }),
  };
}

export function outsideActivity(activity: Activity | null): Activity | null {
  return activity && pick(activity, "kind", "since", "until");
}

export function outsideWait(wait: Wait): Wait {
  return pick(wait, "id", "toolCallId", "background");
}

function outsideEffect({ id, status }: EffectStatus): EffectStatus {
  return { id, status };
}

export function outsideFeedback(feedback: Feedback): Feedback {
  return pick(feedback, "messageId", "by", "rating", "comment");
}

/** Every message in `page` must already have passed `isShown`. */
export function outsidePage(page: Page, outsider: Outsider): Page {
  const messages = page.messages.map((message) => outsideMessage(message, outsider));
  const mine = new Set(page.approvals.filter(({ canDecide }) => canDecide).map(({ id }) => id));
  const named = new Set(effectIdsOf(messages));
  return {
    messages,
    turns: page.turns.map((turn) => outsideTurn(turn, outsider)),
    snapshots: [],
    approvals: approvalsOf(messages, (id) => mine.has(id)),
    effects: page.effects.filter(({ id }) => named.has(id)).map(outsideEffect),
    feedback: page.feedback.filter(({ by }) => by === outsider.customerId).map(outsideFeedback),
    hasMore: page.hasMore,
  };
}

export function outsideView(view: View, outsider: Outsider): View {
  const { expose } = outsider;
  const page = outsidePage(view, outsider);
  const parked = view.approvals.filter((approval) => approval.parked);
  return {
    ...pick(view, "id", "log", "seq", "title", "role", "status"),
    activity: outsideActivity(view.activity),
    hold: view.hold && { by: view.hold.by },
    ...page,
    approvals: [
      ...page.approvals,
      ...parked.map((approval) => outsideApproval(approval, outsider)),
    ],
    waits: view.waits.map(outsideWait),
    queue: view.queue.filter(({ to }) => !to).map((input) => outsideInput(input, outsider)),
    state: expose.has("state") ? view.state : null,
    schedules: expose.has("schedules") ? view.schedules : [],
    context: expose.has("context")
      ? view.context
      : { firstMessageId: null, summary: null, leftOut: [] },
    ...(expose.has("workspace") && pick(view, "workspace")),
    recovery: { needed: view.recovery.needed },
    baseSnapshotId: "",
    forkedFrom: null,
  };
}
