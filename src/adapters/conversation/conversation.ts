import type { Context } from "hono";
import { handleOf, type SessionCaller, type SessionHandle } from "../../actors/handle.ts";
import type { Command } from "../../core/commands/table.ts";
import { type ErrorCode, refuse, StetError } from "../../core/protocol/errors.ts";
import type { InputPart } from "../../core/protocol/fields.ts";
import { idSchema, inputPartsSchema } from "../../core/protocol/fields.ts";
import { fingerprint } from "../../core/protocol/fingerprint.ts";
import { requireDepth, requireSize } from "../../core/protocol/json.ts";
import { FIXED_LIMITS, type Limits } from "../../core/protocol/limits.ts";
import { parse } from "../../core/protocol/parse.ts";
import type { Message, Turn, View } from "../../core/protocol/types.ts";
import type { Caller } from "../../core/session/access.ts";
import { draftOf } from "../../core/view/reduce.ts";
import { isSettled, isToolPart, type ToolPart } from "../../core/view/tool-parts.ts";
import type { Api } from "../../routes/api.ts";

/** A user message from an upload, checked and stripped to what a send may carry. */
interface Uploaded {
  id: string;
  parts: InputPart[];
  metadata: unknown;
}

/** `input` is the arguments that the client takes its decision to be about, if it says. */
export type CallAnswer = Command<"approve" | "tool-result"> & { input?: unknown };

/** Checked before the session is created, so that a bad first message leaves nothing behind. */
export function uploaded(
  { id, parts }: { id?: unknown; parts?: unknown },
  fields: object,
  limits: Limits,
): Uploaded {
  const metadata = Object.keys(fields).length > 0 ? fields : undefined;
  const input = { id: parse(idSchema, id), parts: parse(inputPartsSchema, parts), metadata };
  if (input.parts.every((part) => part.type === "text" && part.text.trim() === "")) {
    refuse("invalid", "The input is empty.");
  }
  requireDepth(input, limits.jsonDepth);
  requireSize("The input", input.parts, limits.inputBytes);
  requireSize("The metadata", metadata, limits.metadataBytes);
  return input;
}

/**
 * A session as a stock client sees it. Such a client says what its history looks like, not what it
 * wants done, and may say it twice. Each method finds the command that is meant, and returns the
 * id of the turn to follow.
 */
export class Conversation {
  readonly session: SessionHandle;
  /** From before any command of this request. */
  readonly view: View;

  /** A5. Only an input creates a session, and only the owner is served. */
  static async open(caller: SessionCaller, input?: Uploaded): Promise<Conversation> {
    // A2. A stream follows one reply, which may take longer than a short-lived token lasts.
    const { user } = caller.caller;
    const session: SessionHandle = handleOf(caller, user && { user: { ...user, exp: undefined } });
    const view = await (input
      ? session.command({ type: "create" })
      : session.query({ type: "view" }));
    if (view.role !== "owner") refuse("forbidden", "Only the session's owner may use this route.");
    return new Conversation(session, view);
  }

  private constructor(session: SessionHandle, view: View) {
    this.session = session;
    this.view = view;
  }

  /** Their Stop only disconnects and they know of no recovery, so a send settles both (C3). */
  async send(input: Uploaded): Promise<string> {
    const stored = this.view.messages.find(({ id }) => id === input.id);
    const answered = stored && isSame(stored, input) && this.turnOf(input.id);
    if (answered) return answered.id;
    const how = { whenBusy: "interrupt", whenCrashed: "keep" } as const;
    return (await this.session.command({ type: "send", ...input, ...how })).turnId as string;
  }

  /** The client goes on using the input's first id, so the new text is stored under one made here. */
  async edit(messageId: string, input: Uploaded, key?: string): Promise<string> {
    if (!(await this.#holds(messageId))) return this.send(input);
    const last = this.view.turns.at(-1);
    const current = this.view.messages.find(({ id }) => id === last?.inputId);
    const isRetry = current?.editOf === messageId && isSame(current, input);
    const stands = current?.remembered && (last?.outcome ?? "completed") === "completed";
    if (!key && last && isRetry && stands) return last.id;
    const id = key ?? fingerprint(["edit", messageId, input.parts, last?.id]);
    const command = { ...input, type: "edit", id, messageId } as const;
    return (await this.session.command({ ...command, whenBusy: "interrupt" })).turnId;
  }

  /**
   * Answers again the text that the client shows. This is also its way to retry, so that text may
   * never have arrived. Unless it names the reply to replace, a second request looks just like a
   * retry, and is taken for one while the first still runs.
   */
  async regenerate(input?: Uploaded, named?: string, key?: string): Promise<string> {
    const { messages, turns, status } = this.view;
    const last = turns.at(-1);
    const replyId = named === input?.id ? undefined : named;
    let messageId = named ?? last?.inputId;
    if (input && !messages.some(({ id }) => id === replyId)) {
      messageId = await this.#versionOf(input);
      if (messageId === undefined) return this.edit(input.id, input, key);
    }
    if (messageId === undefined) refuse("not_found", "There is no reply to regenerate.");
    const isRedo = last?.afterMessageId !== messageId || turns.at(-2)?.inputId === messageId;
    const underWay = last?.inputId === messageId && isRedo && status === "running";
    if (!key && !replyId && underWay) return last.id;
    const id = key ?? fingerprint(["regenerate", messageId, replyId ?? last?.id]);
    const command = { type: "regenerate", id, messageId, metadata: input?.metadata } as const;
    return (await this.session.command({ ...command, whenBusy: "interrupt" })).turnId;
  }

  /** The calls that the session waits to hear about. */
  get openCalls(): ToolPart[] {
    const draft = this.view.status === "waiting" ? draftOf(this.view) : null;
    return draft?.parts.filter(isToolPart).filter((part) => !isSettled(part)) ?? [];
  }

  /** E4. If another tab answered first, its answer stands and this client is shown it. */
  async answer(answers: CallAnswer[]): Promise<void> {
    for (const answer of answers) this.#requireStoredInput(answer);
    for (const { input: _, ...command } of answers) {
      await unless("conflict", this.session.command(command));
    }
  }

  turnOf(inputId: string | undefined): Turn | undefined {
    return this.view.turns.findLast((turn) => turn.inputId === inputId);
  }

  /** Only the stored arguments can run, and whoever changed them has not approved those. */
  #requireStoredInput(answer: CallAnswer): void {
    if (answer.type !== "approve" || answer.input === undefined) return;
    const call = this.openCalls.find(({ approval }) => approval?.id === answer.approvalId);
    if (call && fingerprint(call.input ?? null) !== fingerprint(answer.input)) {
      refuse("invalid", "A decision cannot change a call's arguments. Deny it, and ask again.");
    }
  }

  async #holds(id: string): Promise<boolean> {
    const shown = this.view.messages.some((message) => message.id === id);
    if (shown || !this.view.hasMore) return shown;
    const page = this.session.query({ type: "messages", before: id, limit: 1 });
    return (await unless("not_found", page)) !== undefined;
  }

  /** The newest stored input that the client knows by this id and that reads as it does there. */
  async #versionOf(input: Uploaded): Promise<string | undefined> {
    if (!(await this.#holds(input.id))) return undefined;
    for (let { messages, hasMore } = this.view; ; ) {
      for (const message of messages.toReversed()) {
        const named = message.id === input.id || message.editOf === input.id;
        if (named && isSame(message, input)) return message.id;
        if (message.id === input.id) return undefined;
      }
      if (!hasMore) return undefined;
      const before = messages[0]?.id;
      ({ messages, hasMore } = await this.session.query({ type: "messages", before }));
    }
  }
}

function isSame(stored: Message, input: Uploaded): boolean {
  const parts = inputPartsSchema.safeParse(stored.parts).data ?? null;
  return stored.role === "user" && fingerprint(parts) === fingerprint(input.parts);
}

/** Undefined in place of that one refusal. */
export function unless<T>(code: ErrorCode, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof StetError && error.code === code) return undefined;
    throw error;
  });
}

/** The caller and the body of a request that uploads a history, of which only the end is checked. */
export async function readUpload(c: Context, api: Api): Promise<{ caller: Caller; body: object }> {
  const user = await api.user(c);
  const body = await api.body(c, api.limits.historyBytes, FIXED_LIMITS.reportDepth);
  return { caller: { user }, body };
}
