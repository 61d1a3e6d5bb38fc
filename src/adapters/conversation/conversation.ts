import type { FileUIPart } from "ai";
import { handleOf, type SessionCaller, type SessionHandle } from "../../actors/handle.ts";
import type { Command } from "../../core/commands/table.ts";
import { withFileIds } from "../../core/files/inline.ts";
import { draftOf } from "../../core/fold/reduce.ts";
import { isSettled, isToolPart, type ToolPart } from "../../core/fold/tool-parts.ts";
import { base64Of } from "../../core/protocol/data-url.ts";
import { type ErrorCode, refuse, StetError } from "../../core/protocol/errors.ts";
import { inputPartsSchema } from "../../core/protocol/fields.ts";
import { fingerprint } from "../../core/protocol/fingerprint.ts";
import type { Message, Turn, View } from "../../core/protocol/types.ts";
import { withCustomerCalls } from "./customer-calls.ts";
import { PageFiles } from "./page-files.ts";
import type { Uploaded } from "./upload.ts";

/** `input` is the arguments that the client takes its decision to be about, if it says. */
export type CallAnswer = Command<"approve" | "tool-result"> & { input?: unknown };

/** Their Stop only disconnects and they know of no recovery, so a send settles both (C3). */
const SEND = { type: "send", whenBusy: "interrupt", whenCrashed: "keep" } as const;

/**
 * A session as a stock client sees it. Such a client says what its history looks like, not what it
 * wants done, and may say it twice. Each method finds the command that is meant, and returns the
 * id of the turn to follow, or null if a hold has kept one from starting.
 */
export class Conversation {
  readonly session: SessionHandle;
  readonly files: PageFiles;
  readonly userId: string | undefined;
  /** From before any command of this request. */
  readonly followedFrom: View;
  /** The same, with its messages as the client is sent them. */
  readonly view: View;
  /** The page's ids of the user messages that this request has sent, or had answered again. */
  readonly sent = new Set<string>();
  /** The input whose turn this request has replaced. */
  #redone: string | undefined;

  /** Only an input creates a session, and a member of someone else's is not served (A5). */
  static async open(caller: SessionCaller, input?: Uploaded): Promise<Conversation> {
    // A stream follows one reply, which may take longer than a short-lived token lasts (A2).
    const { user } = caller.caller;
    const session: SessionHandle = handleOf(caller, user && { user: { ...user, exp: undefined } });
    const view = await (input
      ? session.command({ type: "create" })
      : session.query({ type: "view" }));
    if (view.role === "writer" || view.role === "viewer") {
      refuse("forbidden", "Only the session's owner may use this route.");
    }
    return new Conversation(session, new PageFiles(caller), view, user?.id);
  }

  private constructor(session: SessionHandle, files: PageFiles, view: View, userId?: string) {
    this.userId = userId;
    this.session = session;
    this.files = files;
    this.followedFrom = view;
    this.view = { ...view, messages: view.messages.map((item) => withCustomerCalls(item, view)) };
  }

  /** What the session remembers of the view, up to the messages that were `sent`. */
  get remembered(): Message[] {
    const { messages } = this.view;
    const at = messages.findIndex(
      ({ id, editOf = id }) => this.sent.has(id) || this.sent.has(editOf),
    );
    const end = at >= 0 ? at : this.#redone === undefined ? messages.length : 0;
    return messages.slice(0, end).filter(isInHistory);
  }

  /** `answers` and `earlier` are what the page had done before it, and has not sent. */
  async send(
    input: Uploaded,
    { answers = [], earlier = [] }: { answers?: CallAnswer[]; earlier?: Uploaded[] } = {},
  ): Promise<string | null> {
    this.sent.add(input.id);
    const queued = this.view.queue.find(({ id }) => id === input.id)?.turnId;
    const stored = this.view.messages.find(({ id }) => id === input.id);
    const answered = queued ?? (stored && isSame(stored, input) && this.turnOf(input.id)?.id);
    if (answered) return answered;
    for (const message of earlier) await this.#store(message);
    // The send itself denies what is open, and without setting the turn going first.
    const told = answers.filter((item) => item.type !== "approve" || item.approved || item.reason);
    const approves = told.some((item) => item.type === "approve" && item.approved);
    // An interruption would cut off the approved call, and leave its outcome unknown (E2).
    const whenBusy = (await this.answer(told)) && approves ? "queue" : SEND.whenBusy;
    return (await this.session.command({ ...SEND, ...input, whenBusy })).turnId;
  }

  /** Whether the stored message of this id came from this very request. It changes nothing (L3). */
  async wasSentAs(input: Uploaded): Promise<boolean> {
    return (await unless("conflict", this.session.command({ ...SEND, ...input }))) !== undefined;
  }

  /** One that is refused is not `sent`, and so the page is told that the session lacks it. */
  async #store(input: Uploaded): Promise<void> {
    if (await this.holds(input.id)) return;
    try {
      await this.session.command({ type: "send", ...input, reply: false });
      this.sent.add(input.id);
    } catch (error) {
      if (!(error instanceof StetError)) throw error;
    }
  }

  /** The client goes on using the input's first id, so the new text is stored under one made here. */
  async edit(messageId: string, input: Uploaded, key?: string): Promise<string | null> {
    if (!(await this.holds(messageId))) return this.send(input);
    this.#redone = messageId;
    this.sent.add(messageId);
    const last = this.view.turns.at(-1);
    const current = this.view.messages.find(({ id }) => id === last?.inputId);
    const isRetry =
      current?.editOf === messageId &&
      isSame(current, input) &&
      fingerprint([current.metadata ?? null]) === fingerprint([input.messageMetadata ?? null]);
    const stands = current?.remembered && (last?.outcome ?? "completed") === "completed";
    if (!key && last && isRetry && stands) return last.id;
    // The id outlives an erasure, so the text has no part in it (D1).
    const id = key ?? fingerprint(["edit", messageId, last?.id]);
    const command = { ...input, type: "edit", id, messageId } as const;
    return (await this.session.command({ ...command, whenBusy: "interrupt" })).turnId;
  }

  /**
   * Answers again the text that the client shows. This is also its way to retry, so that text may
   * never have arrived. Unless it names the reply to replace, a second request looks just like a
   * retry, and is taken for one while the first still runs.
   */
  async regenerate(input?: Uploaded, named?: string, key?: string): Promise<string | null> {
    const { messages, turns, status } = this.view;
    const last = turns.at(-1);
    const replyId = named === input?.id ? undefined : named;
    let messageId = named ?? last?.inputId;
    if (input && !messages.some(({ id }) => id === replyId)) {
      messageId = await this.#versionOf(input);
      if (messageId === undefined) return this.edit(input.id, input, key);
    }
    if (messageId === undefined) refuse("not_found", "There is no reply to regenerate.");
    this.#redone = messageId;
    this.sent.add(input?.id ?? messageId);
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
    const tasks = new Set(this.view.waits.map(({ toolCallId }) => toolCallId));
    return (
      draft?.parts
        .filter(isToolPart)
        .filter((part) => !isSettled(part) && !tasks.has(part.toolCallId)) ?? []
    );
  }

  /** False if none was taken. If another tab answered first, this client is shown its answer (E4). */
  async answer(answers: CallAnswer[]): Promise<boolean> {
    for (const answer of answers) this.#requireStoredInput(answer);
    let taken = false;
    for (const { input: _, ...command } of answers) {
      if (await unless("conflict", this.session.command(command))) taken = true;
    }
    return taken;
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

  async holds(id: string): Promise<boolean> {
    const shown = this.view.messages.some((message) => message.id === id);
    if (shown || !this.view.hasMore) return shown;
    const page = this.session.query({ type: "messages", before: id, limit: 1 });
    return (await unless("not_found", page)) !== undefined;
  }

  /** The newest stored input that the client knows by this id and that reads as it does there. */
  async #versionOf(input: Uploaded): Promise<string | undefined> {
    if (!(await this.holds(input.id))) return undefined;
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

/** A stock page could only show a note or a schedule's text as its user's own words. */
export function isInHistory({ remembered, to, erased }: Message): boolean {
  return remembered && !to && !erased;
}

export function isSame(stored: Message, input: Uploaded): boolean {
  const parts = inputPartsSchema.safeParse(stored.parts).data;
  return stored.role === "user" && !!parts && areSameParts(parts, input.parts);
}

/** A page keeps a file inline and as it typed it. The session may have stored it, or settled its type (F1). */
export function areSameParts(ours: object[], theirs: object[]): boolean {
  const contentOf = (part: object): object => {
    const { url, mediaType: _, ...rest } = part as FileUIPart;
    return url === undefined ? part : { ...rest, url: base64Of(url) ?? url };
  };
  const [a, b] = [ours, theirs].map((parts) => fingerprint(withFileIds(parts).map(contentOf)));
  return a === b;
}

/** Undefined in place of that one refusal. */
export function unless<T>(code: ErrorCode, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof StetError && error.code === code) return undefined;
    throw error;
  });
}
