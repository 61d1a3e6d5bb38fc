// An agent inside a chat platform, with no page of its own. Each thread there is one session here.
import { createAnthropic } from "@ai-sdk/anthropic";
import { isStepCount, isToolUIPart, streamText, tool } from "ai";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { HTTPException } from "hono/http-exception";
import { sha256 } from "hono/utils/crypto";
import type { HookEvent, Message, ReplyTurn } from "stet";
import { defineSession, StetError, sessionHandle } from "stet";
import * as z from "zod";

interface Env {
  CHAT: DurableObjectNamespace<Chat>;
  ANTHROPIC_API_KEY: string;
  /** Where the platform takes posts, and the token that it and this Worker send each other. */
  PLATFORM_URL: string;
  PLATFORM_TOKEN: string;
  /** The platform's ids of those who may decide an approval, separated by commas. */
  MANAGERS: string;
}

type InThread = { id: string; thread: string; user: string };
type Decision = InThread & { approvalId: string; approved: boolean };

/** It owns every session, and the platform's users are members. */
const BOT = { id: "stet:bot" };

/** A foreign id may hold any character, as an email's Message-ID does. Its hash is a valid id. */
async function idOf(kind: "thread" | "question" | "message", foreignId: string): Promise<string> {
  return `${kind}-${await sha256(foreignId)}`;
}

function textOf(message?: Message | null): string {
  return (message?.parts ?? []).map((part) => (part.type === "text" ? part.text : "")).join("");
}

async function post(env: Env, path: string, idempotencyKey: string, body: object): Promise<void> {
  const response = await fetch(env.PLATFORM_URL + path, {
    method: "POST",
    headers: { Authorization: `Bearer ${env.PLATFORM_TOKEN}`, "Idempotency-Key": idempotencyKey },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`The platform answered ${response.status}.`);
}

function toolsOf(turn: ReplyTurn<Env>) {
  return turn.tools({
    announce: tool({
      description: "Post to the whole company. A manager approves it first.",
      inputSchema: z.object({ text: z.string() }),
      async execute(announcement, options) {
        await post(turn.env, "/announcements", turn.call(options).idempotencyKey, announcement);
        return { posted: true };
      },
    }),
    follow_up: tool({
      description: "Come back to this thread later, unless someone writes first.",
      inputSchema: z.object({ text: z.string(), inSeconds: z.number().positive() }),
      execute: (later, options) => turn.call(options).schedule({ ...later, cancelOnReply: true }),
    }),
  });
}

/** It may run twice for one event, so the event's id lets the platform drop a repeat. */
async function forward({ id, type, sessionId, data }: HookEvent, env: Env): Promise<void> {
  const isNews = type === "turn.ended" || type === "approval.requested";
  if (!isNews || !sessionId.startsWith("thread-")) return;
  const session = sessionHandle(env.CHAT, sessionId, BOT);
  const { title: thread, messages, approvals } = await session.query({ type: "view" });
  if (type === "turn.ended") {
    const message = messages.find(({ id }) => id === data.messageId);
    const text = data.outcome === "failed" ? "That did not work. Try again." : textOf(message);
    if (text) await post(env, "/posts", id, { thread, text });
    return;
  }
  // If someone has written since, the approval is parked. If it is in neither place, it is closed.
  const { approvalId } = data;
  const call =
    approvals.find((approval) => approval.id === approvalId)?.parked?.call ??
    messages
      .flatMap(({ parts }) => parts.filter(isToolUIPart))
      .find((part) => part.state === "approval-requested" && part.approval.id === approvalId);
  if (call) await post(env, "/posts", id, { thread, approvalId, input: call.input });
}

export class Chat extends defineSession<Env>({
  recovery: "continue",
  retentionMs: 30 * 86_400_000,
  canApprove: (user, _call, env) => env.MANAGERS.split(",").includes(user.id),
  onEvent: forward,
  reply: (turn) =>
    streamText({
      model: turn.model(
        createAnthropic({ apiKey: turn.env.ANTHROPIC_API_KEY })("claude-sonnet-5-5"),
      ),
      messages: turn.prompt,
      tools: turn.sessionId.startsWith("thread-") ? toolsOf(turn) : undefined,
      toolApproval: { announce: "user-approval" },
      stopWhen: isStepCount(10),
      abortSignal: turn.signal,
    }),
}) {}

/** The thread's session, as one of the platform's users. Its title is the thread's own id. */
async function join(env: Env, thread: string, userId: string) {
  const sessionId = await idOf("thread", thread);
  const own = sessionHandle(env.CHAT, sessionId, BOT);
  await own.command({ type: "create" });
  await own.command({ type: "rename", id: "name", title: thread });
  await own.command({ type: "set-member", userId, role: "writer" });
  return sessionHandle(env.CHAT, sessionId, { id: userId });
}

// The platform may deliver any of these twice. Each command's id makes the repeat do nothing.
export default new Hono<{ Bindings: Env }>()
  .use((c, next) => bearerAuth<{ Bindings: Env }>({ token: c.env.PLATFORM_TOKEN })(c, next))
  .post("/messages", async (c) => {
    const { id, thread, user, text } = await c.req.json<InThread & { text: string }>();
    const session = await join(c.env, thread, user);
    const messageId = await idOf("message", id);
    await session.command({ type: "send", id: messageId, text, whenCrashed: "keep" });
    return c.json({});
  })
  .post("/decisions", async (c) => {
    const { id, thread, user, approvalId, approved } = await c.req.json<Decision>();
    const session = await join(c.env, thread, user);
    await session.command({ type: "approve", id: await idOf("message", id), approvalId, approved });
    return c.json({});
  })
  // A slash command: the platform waits for the answer.
  .post("/questions", async (c) => {
    const { id, text } = await c.req.json<{ id: string; text: string }>();
    const session = sessionHandle(c.env.CHAT, await idOf("question", id), BOT);
    await session.command({ type: "create" });
    const { message } = await session.ask({ id: "question", text });
    return c.json({ text: textOf(message) });
  })
  .onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (!(error instanceof StetError)) throw error;
    return c.json({ error }, error.code === "unavailable" ? 503 : 422);
  });
