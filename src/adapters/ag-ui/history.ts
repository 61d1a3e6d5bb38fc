import { isSettled, isToolPart } from "../../core/fold/tool-parts.ts";
import { jsonBytes } from "../../core/protocol/json.ts";
import type { Message } from "../../core/protocol/types.ts";
import { type Conversation, isInHistory } from "../conversation/conversation.ts";
import { withCustomerCalls } from "../conversation/customer-calls.ts";
import { differences, idInPage, type Line } from "../conversation/differences.ts";
import type { Ignored } from "../conversation/upload.ts";
import {
  type AguiMessage,
  activityOf,
  aguiIds,
  toolCall,
  toolMessage,
  userMessage,
} from "./messages.ts";
import { isInstruction } from "./read-run.ts";
import { type AguiEvent, type Held, heldIn, isJson } from "./write-events.ts";

/** What the page should show before the turn's events begin. */
interface Expected {
  remembered: Message[];
  /** The page's own messages that this run has sent. */
  sent: AguiMessage[];
  /** The turn that the run follows. Its events bring what the page lacks of its replies. */
  turnId: string | undefined;
}

/**
 * The events that make a page's history the session's, and what it then holds of the turn. They
 * carry about `maxBytes` of older messages, and twice that of files.
 */
export async function reconcile(
  thread: Conversation,
  page: AguiMessage[],
  { remembered, sent, turnId }: Expected,
  maxBytes: number,
): Promise<{ events: AguiEvent[]; held: Held; ignored: Ignored[] }> {
  const { hasMore } = thread.view;
  const [toPage, withFiles] = [
    withAuthors(thread, pageWriter(page)),
    thread.files.within(2 * maxBytes),
  ];
  const writeAll = (messages: Message[]) =>
    messages
      .toReversed()
      .map((message) => ({ message, messages: toPage(withFiles(message)) }))
      .reverse();
  const written = writeAll(remembered);
  const ours = [...written.flatMap(({ messages }) => messages), ...sent];
  const ofTurn = written.flatMap(({ message, messages }) =>
    message.role === "assistant" && message.turnId === turnId ? messages : [],
  );

  const shown = new Map(linesOf(page).map((line) => [line.id, line]));
  const streamed = new Set(linesOf(ofTurn).map(({ id }) => id));
  const due = linesOf(ours).filter(({ id }) => shown.has(id) || !streamed.has(id));
  const ignored = differences(due, [...shown.values()], hasMore);
  const isCut = due.some(({ id, text }) => !streamed.has(id) && shown.get(id)?.text !== text);
  if (ignored.length === 0 && !isCut) {
    const since = page.slice(page.findLastIndex(({ role }) => role === "user") + 1);
    return { events: [], held: heldIn(since), ignored };
  }

  const ids = new Set(ours.map(({ id }) => id));
  const rest = page.filter((message) => !isInstruction(message));
  const first = rest.findIndex(({ id }) => ids.has(id));
  const ownOlder = hasMore ? rest.slice(0, Math.max(first, 0)) : [];
  const older =
    ownOlder.length > 0
      ? ownOlder
      : writeAll(await olderOf(thread, maxBytes)).flatMap(({ messages }) => messages);
  const messages = [...page.filter(isInstruction), ...older, ...ours];
  return {
    events: snapshots(page, messages),
    held: heldIn(ofTurn),
    ignored: shown.size > 0 ? ignored : [],
  };
}

/** The remembered messages before the view's, as far back as `maxBytes` reaches. */
async function olderOf({ session, view }: Conversation, maxBytes: number): Promise<Message[]> {
  const older: Message[] = [];
  let { messages, hasMore } = view;
  for (let bytes = jsonBytes(messages); hasMore && bytes < maxBytes; bytes += jsonBytes(messages)) {
    ({ messages, hasMore } = await session.query({ type: "messages", before: messages[0]?.id }));
    older.unshift(...messages.filter(isInHistory).map((item) => withCustomerCalls(item, view)));
  }
  return older;
}

/**
 * `HttpAgent` leaves the messages that it has where they are, and adds the others at the end. If
 * that would be the wrong order, it is first emptied. It gives up its reasoning and its activity
 * only to a snapshot that has some, hence the blanks.
 */
function snapshots(page: AguiMessage[], messages: AguiMessage[]): AguiEvent[] {
  const ids = new Set(messages.map(({ id }) => id));
  const uploadable = messages.filter(({ role }) => role !== "activity");
  const kept = page.filter(({ id }) => ids.has(id));
  const whole = { type: "MESSAGES_SNAPSHOT", messages };
  if (kept.every(({ id }, index) => uploadable[index]?.id === id)) return [whole];
  const blanks = [
    { id: "stet-blank-reasoning", role: "reasoning", content: "" },
    { id: "stet-blank-activity", role: "activity", activityType: "blank", content: {} },
  ].filter((blank) => messages.some(({ role }) => role === blank.role));
  return [{ ...whole, messages: blanks }, whole];
}

/** A page makes up the ids of its own results, so those are known by their calls. */
function linesOf(messages: AguiMessage[]): Line[] {
  return messages.flatMap(({ id, role, content, toolCallId }): Line[] => {
    if (role === "tool") return [{ id: toolCallId ?? id, text: "" }];
    if (role !== "user" && role !== "assistant") return [];
    const texts = Array.isArray(content) ? content.flatMap((part) => part?.text ?? []) : [content];
    return [{ id, text: texts.join("\n"), mayBeCut: role === "assistant" }];
  });
}

/**
 * A page draws every `user` message as its own user's words. So another person's has their `name`, and
 * a customer gets it on the assistant's side.
 */
function withAuthors({ userId, view }: Conversation, write: Writer): Writer {
  return (message) => {
    const { role, author } = message;
    if (role !== "user" || author === null || author === userId) return write(message);
    const side = view.role === "customer" ? "assistant" : role;
    return write({ ...message, role: side }).map((item) =>
      item.role === side ? { ...item, name: author } : item,
    );
  };
}

type Writer = (message: Message) => AguiMessage[];

/**
 * Writes a stored message as its events would have left it in the page. An open call that the page
 * lacks is left to those events, since the page runs a tool when it hears of its call.
 */
function pageWriter(page: AguiMessage[]): Writer {
  const pageIds = new Set(page.map(({ id }) => id));
  const { calls } = heldIn(page);
  return (message) => {
    if (message.role === "user")
      return [userMessage({ ...message, id: idInPage(message, pageIds) })];
    const ids = aguiIds(message);
    const messages = new Map<string, AguiMessage>();
    const add = (item: AguiMessage): unknown => messages.set(item.id, item);
    for (const [index, part] of message.parts.entries()) {
      const id = ids[index] as string;
      const activity = activityOf(part);
      if (activity) add({ id, role: "activity", ...activity });
      if ("text" in part && part.text !== "") {
        const citations = "citations" in part && { metadata: { citations: part.citations } };
        const role = part.type === "text" ? "assistant" : "reasoning";
        add({ id, role, content: part.text, ...citations });
      }
      if (!isToolPart(part) || !(isSettled(part) || isJson(calls.get(part.toolCallId)))) continue;
      const holder = messages.get(id) ?? { id, role: "assistant" };
      add({ ...holder, toolCalls: [...(holder.toolCalls ?? []), toolCall(part)] });
      const result = isSettled(part)
        ? toolMessage(part, `${message.id}-${index}-result`)
        : page
            .slice(
              page.findLastIndex((item) =>
                item.toolCalls?.some((call) => call.id === part.toolCallId),
              ),
            )
            .find(({ toolCallId }) => toolCallId === part.toolCallId);
      if (result) add(result);
    }
    return [...messages.values()];
  };
}
