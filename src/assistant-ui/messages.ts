// Turns a session into assistant-ui's tree of messages.
import {
  type ExportedMessageRepository,
  fromThreadMessageLike,
  type MessageStatus,
  type ThreadMessage,
  type ThreadMessageLike,
} from "@assistant-ui/react";
import type { Message, Part, PendingSend, Turn, View } from "../client/index.ts";
import { inReadingOrder } from "../client/reading-order.ts";
import { isWorking } from "../core/fold/reduce.ts";
import { type CallExtras, extrasOfOpenCalls } from "./open-calls.ts";
import { isPicture, isToolPart, type PictureUrls, textOf, toContent, toFile } from "./parts.ts";

/** What a message's `metadata.custom` holds. */
export type StetMessageDetails = {
  /** The message as Stet stores it. */
  message?: Message;
  /** A send that the server has not shown yet, or has refused. */
  pending?: PendingSend;
  /** A turn that ended with no reply. This message only stands in for one. */
  turn?: Turn;
};

export interface ThreadSource {
  view: View | null;
  /** The sends that belong in the thread and not in the queue. */
  pending: PendingSend[];
  pictures: PictureUrls;
  /** What each client tool that is running has asked the user, by its call's id. */
  questions: Readonly<Record<string, unknown>>;
}

const COMPLETE: MessageStatus = { type: "complete", reason: "stop" };
const NEEDS_ANSWER: MessageStatus = { type: "requires-action", reason: "tool-calls" };

/** A message that has not changed keeps its identity, so that assistant-ui does not draw it again. */
const converted = new WeakMap<Message, { key: string; message: ThreadMessage }>();

/** The current branch. It leaves out what the agent has forgotten, and what was erased. */
export function shownMessages(view: View | null): Message[] {
  return view?.messages.filter(({ forgottenBy, erased }) => !forgottenBy && !erased) ?? [];
}

/** A turn that waits only for jobs or sub-agents needs no person, and can be stopped. */
export function isRunning(view: View | null): boolean {
  return view !== null && (view.status === "running" || isWorking(view));
}

export function detailsOf(message: Pick<ThreadMessage, "metadata">): StetMessageDetails {
  return message.metadata.custom;
}

/** The current branch, with each other version as an empty sibling for the branch picker to count. */
export function toRepository(source: ThreadSource): ExportedMessageRepository {
  const { view, pending, pictures } = source;
  const messages: ExportedMessageRepository["messages"] = [];
  let headId: string | null = null;

  function append(message: ThreadMessage, versions: string[] = []): void {
    for (const id of versions.includes(message.id) ? versions : [...versions, message.id]) {
      const sibling = id === message.id ? message : build(id, { role: "user", content: [] });
      messages.push({ parentId: headId, message: sibling });
    }
    // assistant-ui orders siblings by when they joined their parent, and a reply learns of its older
    // versions only when it ends. Leaving the parent and joining it again puts it after them.
    if (versions.length > 1 && versions.at(-1) === message.id) {
      messages.push({ parentId: versions[0] ?? null, message }, { parentId: headId, message });
    }
    headId = message.id;
  }

  if (view) {
    const convert = converterFor(view, source);
    const unanswered = turnsWithNoReply(view);
    for (const message of inReadingOrder(shownMessages(view))) {
      append(convert(message), message.versions);
      const turn = unanswered.get(message.id);
      if (turn) append(notice(`${turn.id}:end`, endingOf(turn), { turn }), repliesTo(view, turn));
    }
  }
  for (const send of pending) {
    const custom = { pending: send };
    append(build(send.id, { ...inputOf(send.parts, pictures), metadata: { custom } }));
    if (send.error) append(notice(`${send.id}:end`, failure(send.error), custom));
  }
  return { headId, messages };
}

function build(id: string, like: ThreadMessageLike): ThreadMessage {
  return fromThreadMessageLike(like, id, COMPLETE);
}

/** assistant-ui shows an error and a retry button only on an assistant message. */
function notice(id: string, status: MessageStatus, custom: StetMessageDetails): ThreadMessage {
  return build(id, { role: "assistant", content: [], status, metadata: { custom } });
}

/** The last turn of each input that has no reply on this branch, if that turn was cut short. */
function turnsWithNoReply({ messages, turns }: View): Map<string, Turn> {
  const replies = messages.filter(({ role, forgottenBy }) => role === "assistant" && !forgottenBy);
  const replied = new Set(replies.map(({ turnId }) => turnId));
  const byInput = new Map(turns.map((turn) => [turn.inputId, turn]));
  for (const turn of turns) {
    const isCutShort = turn.outcome !== null && turn.outcome !== "completed";
    const isLast = byInput.get(turn.inputId) === turn;
    if (replied.has(turn.id) || (isLast && !isCutShort)) byInput.delete(turn.inputId);
  }
  return byInput;
}

/** The earlier replies to a turn's input, which stay within reach when a regeneration gives none. */
function repliesTo({ messages, turns }: View, { inputId }: Turn): string[] {
  const turnIds = turns.flatMap((turn) => (turn.inputId === inputId ? turn.id : []));
  const reply = messages.find(
    ({ role, turnId }) => role === "assistant" && turnIds.includes(turnId ?? ""),
  );
  return reply ? (reply.versions ?? [reply.id]) : [];
}

function converterFor(view: View, source: ThreadSource): (message: Message) => ThreadMessage {
  const turns = new Map(view.turns.map((turn) => [turn.id, turn]));
  const lastOfTurn = new Map(
    view.messages.flatMap(({ role, turnId, id }) => (role === "assistant" ? [[turnId, id]] : [])),
  );
  const feedback = new Map(view.feedback.map((given) => [given.messageId, given]));
  const extrasByMessage = extrasOfOpenCalls(view, source.questions);

  return (message) => {
    const { id, parts, turnId } = message;
    const turn = lastOfTurn.get(turnId) === id ? turns.get(turnId ?? "") : undefined;
    const extras: CallExtras = extrasByMessage.get(id) ?? new Map();
    const hasSubAgentApproval = [...extras.values()].some(({ approval }) => approval);
    const status = hasSubAgentApproval ? NEEDS_ANSWER : statusOf(message, view, turn);
    const rated = feedback.get(id);
    const key = JSON.stringify([
      status,
      rated,
      parts.filter(isPicture).map(({ url }) => source.pictures[url]),
      [...extras],
    ]);
    const cached = converted.get(message);
    if (cached?.key === key) return cached.message;

    const submittedFeedback = rated && {
      type: rated.rating === "up" ? ("positive" as const) : ("negative" as const),
      comment: rated.comment,
    };
    const result = build(id, {
      ...bodyOf(message, status, source.pictures, extras),
      createdAt: new Date(message.createdAt),
      metadata: { submittedFeedback, custom: { message } },
    });
    converted.set(message, { key, message: result });
    return result;
  };
}

function bodyOf(
  { role, parts }: Message,
  status: MessageStatus,
  pictures: PictureUrls,
  extras: CallExtras,
): ThreadMessageLike {
  if (role === "system") return { role, content: textOf(parts) };
  if (role === "user") return inputOf(parts, pictures);
  const content = parts
    .flatMap((part) => toContent(part, pictures))
    .map((part) =>
      part.type === "tool-call" ? { ...part, ...extras.get(part.toolCallId) } : part,
    );
  return { role, content, status };
}

function inputOf(parts: Part[], pictures: PictureUrls): ThreadMessageLike {
  return {
    role: "user",
    content: parts
      .flatMap((part) => toContent(part, pictures))
      .filter(({ type }) => type === "text" || type === "data"),
    attachments: parts
      .filter((part) => part.type === "file")
      .map((file, index) => ({
        id: String(index),
        type: isPicture(file) ? "image" : "file",
        name: file.filename ?? "File",
        contentType: file.mediaType,
        status: { type: "complete" },
        content: [toFile(file, pictures)],
      })),
  };
}

/** `turn` is given only for a turn's last reply. */
function statusOf({ status, parts }: Message, view: View, turn: Turn | undefined): MessageStatus {
  if (status === "draft" && isRunning(view)) return { type: "running" };
  // An approval can stay open after its turn has ended.
  const asks = parts.some((part) => isToolPart(part) && part.state === "approval-requested");
  if (status === "draft" || asks) return NEEDS_ANSWER;
  if (turn?.outcome) return endingOf(turn);
  return status === "interrupted" ? { type: "incomplete", reason: "other" } : COMPLETE;
}

function endingOf({ outcome, error, finishReason }: Turn): MessageStatus {
  if (outcome === "stopped") return { type: "incomplete", reason: "cancelled" };
  if (outcome === "crashed") return { type: "incomplete", reason: "other" };
  if (outcome === "failed") return failure(error);
  const isCut = finishReason === "length" || finishReason === "content-filter";
  return isCut ? { type: "incomplete", reason: finishReason } : COMPLETE;
}

function failure(error: { code: string; message: string } | undefined): MessageStatus {
  const details = error && { code: error.code, message: error.message };
  return { type: "incomplete", reason: "error", error: details };
}
