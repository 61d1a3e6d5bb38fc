import type { Context } from "hono";
import * as z from "zod";
import { isToolPart } from "../../core/fold/tool-parts.ts";
import { refuse } from "../../core/protocol/errors.ts";
import { idSchema } from "../../core/protocol/fields.ts";
import { parse } from "../../core/protocol/parse.ts";
import type { Message, View } from "../../core/protocol/types.ts";
import { type Api, KEY_HEADER } from "../../routes/api.ts";
import { streamEvents } from "../../routes/event-stream.ts";
import { logOf } from "../../system/log.ts";
import { claiming } from "../conversation/claims.ts";
import { type CallAnswer, Conversation, unless } from "../conversation/conversation.ts";
import { follow, TURN_HEADER } from "../conversation/follow.ts";
import {
  IGNORED,
  type Ignored,
  readUpload,
  typedBefore,
  uploaded,
} from "../conversation/upload.ts";
import { answersIn, type Copy, copySchema, heldParts } from "./read-answers.ts";
import { chatSchema, historyDifferences, type PageMessage, readInput } from "./read-upload.ts";
import { ChunkWriter } from "./write-chunks.ts";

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
    const regenerates = trigger === "regenerate-message";
    const subject = regenerates
      ? history.findLast(({ role }) => role === "user")
      : (history.findLast((item) => item.id === messageId) ??
        history.findLast(({ role }) => role !== "system"));
    if (subject?.role === "assistant") {
      const copy = parse(copySchema, subject);
      return goOn(c, api, await Conversation.open(session), copy);
    }
    if (!subject && regenerates) {
      const chat = await Conversation.open(session);
      return stream(c, api, chat, await chat.regenerate(undefined, messageId ?? undefined, key));
    }
    if (subject?.role !== "user") refuse("invalid", "messages: expected a user message last.");

    const { input, ignored } = readInput(subject, history, fields, api.limits);
    const chat = await Conversation.open(session, input);
    const at = history.indexOf(subject);
    const before = history.slice(0, at);
    let turnId: string | null;
    if (regenerates) turnId = await chat.regenerate(input, messageId ?? undefined, key);
    else if (messageId) turnId = await chat.edit(messageId, input, key);
    else {
      const earlier = typedBefore(history, at, (item) => uploaded(item, {}, api.limits));
      turnId = await chat.send(input, { answers: answersBefore(before, chat), earlier });
    }
    if (!message) {
      const page = before.filter((item) => !chat.sent.has(item.id));
      ignored.push(...historyDifferences(chat.remembered, page, chat.view.hasMore));
    }
    return stream(c, api, chat, turnId, { ignored });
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
    return stream(c, api, chat, turnId, { from: reply?.id, joins: true });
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
  const joins = !(await chat.answer(answers));
  const held = heldParts(copy, reply);
  const turn = chat.view.turns.find(({ id }) => id === reply.turnId);
  const runs = turn?.outcome === null && chat.view.status === "running";
  const idle = answers.length === 0 && !runs && held.length === reply.parts.length;
  const writer = new ChunkWriter({ message: chat.files.inReply({ ...reply, parts: held }), idle });
  return stream(c, api, chat, reply.turnId, { from: reply.id, writer, joins });
}

/** The answers that a page gave to open calls, and did not send until its next message. */
function answersBefore(history: PageMessage[], chat: Conversation): CallAnswer[] {
  if (chat.openCalls.length === 0) return [];
  const copy = copySchema.safeParse(history.findLast(({ role }) => role === "assistant")).data;
  const reply = copy && originalOf(copy, chat.view.messages);
  return copy && reply ? answersIn(copy, reply, chat) : [];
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

interface Telling {
  from?: string;
  writer?: ChunkWriter;
  ignored?: Ignored[];
  /** This request did not set the turn going, so other pages may be following it too. */
  joins?: boolean;
}

function stream(
  c: Context,
  api: Api,
  { session, files, followedFrom: view }: Conversation,
  turnId: string | null,
  { from, writer = new ChunkWriter(), ignored = [], joins = false }: Telling = {},
): Response {
  c.header("X-Vercel-AI-UI-Message-Stream", "v1");
  c.header(TURN_HEADER, turnId ?? undefined);
  return streamEvents(c, api, async function* (signal) {
    const followed = follow(session, { view, turnId, from }, signal, logOf(c.env));
    for await (const progress of joins ? claiming(session, followed) : followed) {
      for (const chunk of writer.write(files.inProgress(progress))) {
        yield files.event(chunk);
        if (chunk.type !== "start" || ignored.length === 0) continue;
        yield { data: JSON.stringify({ type: `data-${IGNORED}`, data: ignored, transient: true }) };
      }
    }
    yield { data: "[DONE]" };
  });
}
