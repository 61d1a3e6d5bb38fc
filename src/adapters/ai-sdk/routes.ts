import type { Context } from "hono";
import * as z from "zod";
import { refuse } from "../../core/protocol/errors.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { parse } from "../../core/protocol/parse.ts";
import type { Message, View } from "../../core/protocol/types.ts";
import { isToolPart } from "../../core/view/tool-parts.ts";
import type { Api } from "../../routes/api.ts";
import { KEY_HEADER } from "../../routes/api.ts";
import { streamEvents } from "../../routes/event-stream.ts";
import { logOf } from "../../runners/log.ts";
import { Conversation, readUpload, unless, uploaded } from "../conversation/conversation.ts";
import { follow, TURN_HEADER } from "../conversation/follow.ts";
import { answersIn, type Copy, copySchema, heldParts } from "./read-answers.ts";
import { ChunkWriter } from "./write-chunks.ts";

const messageSchema = z.looseObject({ id: z.string(), role: z.string() });

/** What `DefaultChatTransport` sends. Any other field is the send's `metadata`. */
export const chatSchema = z.looseObject({
  id: idSchema,
  messages: z.array(messageSchema).optional(),
  /** In place of `messages`, from a transport that uploads only the last. */
  message: messageSchema.optional(),
  trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
  messageId: z.string().nullish(),
});

/** The routes that `useChat` calls. */
export function addChatRoutes(api: Api): void {
  const gives = { events: "The AI SDK's UI message stream" };
  const post = {
    route: "POST /chat",
    name: "chat",
    summary: "Serve the AI SDK's `useChat`",
    takes: chatSchema,
    gives,
    header: KEY_HEADER,
  };
  api.add(post, async (c) => {
    const { caller, body } = await readUpload(c, api);
    const { id, messages = [], message, trigger, messageId, ...fields } = parse(chatSchema, body);
    const history = message ? [...messages, message] : messages;
    const session = api.session(c, caller, id);
    const key = parse(idSchema.optional(), c.req.header(KEY_HEADER));
    if (trigger === "regenerate-message") {
      const asked = history.findLast(({ role }) => role === "user");
      const input = asked && uploaded(asked, fields, api.limits);
      const chat = await Conversation.open(session, input);
      return stream(c, api, chat, await chat.regenerate(input, messageId ?? undefined, key));
    }

    const subject =
      history.findLast((item) => item.id === messageId) ??
      history.findLast(({ role }) => role !== "system");
    if (subject?.role === "assistant") {
      const copy = parse(copySchema, subject);
      return goOn(c, api, await Conversation.open(session), copy);
    }
    if (subject?.role !== "user") refuse("invalid", "messages: expected a user message last.");
    const input = uploaded(subject, fields, api.limits);
    const chat = await Conversation.open(session, input);
    const turnId = await (messageId ? chat.edit(messageId, input, key) : chat.send(input));
    return stream(c, api, chat, turnId);
  });

  const resume = {
    route: "GET /chat/:id/stream",
    name: "resume-chat",
    summary: "Replay and follow the current reply",
    takes: z.object({ turnId: z.string().optional() }),
    gives,
    noContent: "There is no reply to resume",
  };
  api.add(resume, async (c) => {
    // `useChat` asks before its first message, when there is no session yet.
    const session = api.session(c, { user: await api.user(c) });
    const chat = await unless("not_found", Conversation.open(session));
    const turnId = chat && turnToResume(chat.view, c.req.query("turnId"));
    if (!chat || !turnId) return c.body(null, 204, { "Cache-Control": "no-store" });
    const reply = chat.view.messages.findLast((message) => message.turnId === turnId);
    return stream(c, api, chat, turnId, { from: reply?.id });
  });
}

/** A 204 reads as success, so a last turn that went wrong is replayed too, up to its error. */
function turnToResume({ turns, messages, status }: View, missed?: string): string | undefined {
  const last = turns.at(-1);
  if (!last) return undefined;
  const stands = messages.some(({ id, remembered }) => id === last.inputId && remembered);
  const wentWrong = last.outcome === "crashed" ? status === "crashed" : last.outcome === "failed";
  return last.outcome === null || last.id === missed || (wentWrong && stands) ? last.id : undefined;
}

/** The client sent its copy of a reply: with answers in it, or to hear the rest. */
async function goOn(c: Context, api: Api, chat: Conversation, copy: Copy): Promise<Response> {
  const reply = originalOf(copy, chat.view.messages);
  if (!reply?.turnId) refuse("not_found", "That reply is not among the session's newest messages.");
  const answers = answersIn(copy, reply, chat);
  await chat.answer(answers);
  const held = heldParts(copy, reply);
  const turn = chat.view.turns.find(({ id }) => id === reply.turnId);
  const runs = turn?.outcome === null && chat.view.status === "running";
  const idle = answers.length === 0 && !runs && held.length === reply.parts.length;
  const writer = new ChunkWriter({ message: { ...reply, parts: held }, idle });
  return stream(c, api, chat, reply.turnId, { from: reply.id, writer });
}

/** A client that followed a turn through a crash holds all its attempts under the first one's id. */
function originalOf(copy: Copy, messages: Message[]): Message | undefined {
  const replies = messages.filter(({ role }) => role === "assistant");
  const named = replies.find(({ id }) => id === copy.id);
  const callId = copy.parts.findLast(({ toolCallId }) => toolCallId)?.toolCallId;
  const holder = replies.findLast(
    ({ turnId, parts }) =>
      (!named || turnId === named.turnId) &&
      parts.some((part) => isToolPart(part) && part.toolCallId === callId),
  );
  return holder ?? named;
}

function stream(
  c: Context,
  api: Api,
  { session, view }: Conversation,
  turnId: string,
  { from, writer = new ChunkWriter() }: { from?: string; writer?: ChunkWriter } = {},
): Response {
  c.header("X-Vercel-AI-UI-Message-Stream", "v1");
  c.header(TURN_HEADER, turnId);
  return streamEvents(c, api, async function* (signal) {
    for await (const progress of follow(session, { view, turnId, from }, signal, logOf(c.env))) {
      for (const chunk of writer.write(progress)) yield { data: JSON.stringify(chunk) };
    }
    yield { data: "[DONE]" };
  });
}
