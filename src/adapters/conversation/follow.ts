import type { SessionHandle } from "../../actors/handle.ts";
import { foldChunks } from "../../core/fold/fold.ts";
import { applyEdits } from "../../core/fold/patch.ts";
import { draftOf, isWorking, reduce } from "../../core/fold/reduce.ts";
import { type ErrorBody, refuse, toError } from "../../core/protocol/errors.ts";
import type { Commit, StateEdit } from "../../core/protocol/events.ts";
import type { Chunk, Message, Turn, View } from "../../core/protocol/types.ts";
import { errorBodyOf } from "../../engine/faults.ts";
import { readUntil } from "../../routes/event-stream.ts";
import type { Log } from "../../system/log.ts";
import { withCustomerCalls } from "./customer-calls.ts";

/** Names the turn that a response follows, so that a stop can name it too (T4). */
export const TURN_HEADER = "Stet-Turn";

/** A turn to follow, from a view that may be older than the turn. */
interface Lead {
  view: View;
  turnId: string;
  /** The reply to begin with, if the client has no use for those of earlier attempts. */
  from?: string;
}

/** What a follower is told. The last is always one of the endings. */
export type Progress =
  /** A reply as it now stands, and the chunk that made it so, if it was seen live. */
  | { type: "reply"; message: Message; chunk?: Chunk; withheld?: ReadonlySet<string> }
  /** `change` is given for a large state that has changed in part. */
  | { type: "state"; state: unknown; change?: { before: unknown; edits: StateEdit[] } }
  | Ending;

export type Ending =
  | { type: "completed" | "stopped" | "waiting"; turn: Pick<Turn, "usage" | "finishReason"> }
  | { type: "error"; error: ErrorBody };

/** The input is stored, and a person will answer it (O5). */
const HELD: Ending = { type: "completed", turn: {} };

/** Sockets in a row that may break without bringing a commit. */
const RECONNECTS = 3;
const LOST = "The connection to the session was lost. The reply may still be running.";

/** Follows one turn, through its attempts and restarts of the object, until it ends or waits. */
export async function* follow(
  session: SessionHandle,
  { turnId, ...lead }: Omit<Lead, "turnId"> & { turnId: string | null },
  signal: AbortSignal,
  log: Log,
): AsyncGenerator<Progress> {
  try {
    if (turnId === null) yield HELD;
    else yield* new Follower({ ...lead, turnId }).run(session, signal);
  } catch (error) {
    yield { type: "error", error: errorBodyOf(error, log) };
  }
}

class Follower {
  #turnId: string;
  /** Replies that the client is done with. */
  readonly #passed: Set<string>;
  #view: View;
  #reply: Message | undefined;

  constructor({ view, turnId, from }: Lead) {
    const ids = view.messages.map(({ id }) => id);
    this.#turnId = turnId;
    this.#passed = new Set(from === undefined ? [] : ids.slice(0, ids.indexOf(from)));
    this.#view = view;
  }

  async *run(session: SessionHandle, signal: AbortSignal): AsyncGenerator<Progress> {
    yield* this.#replies();
    for (let tries = 0; tries <= RECONNECTS && !signal.aborted; tries++) {
      const frames = await session.watch(`${this.#view.log}:${this.#view.seq}`);
      // Until `ready`, the view may lack the command that began or resumed the turn.
      let ready = false;
      for await (const frame of readUntil(frames, signal)) {
        if (frame.type === "error") throw toError(frame.error);
        if (frame.type === "ready") ready = true;
        if (frame.type === "view") yield* this.#replace(frame.view);
        if (frame.type === "commit") {
          tries = 0;
          yield* this.#apply(frame);
        }
        if (ready) await this.#endWaitAhead(session);
        const ending = ready && endingOf(this.#view, this.#turnId);
        if (ending) return yield ending;
      }
    }
    refuse("unavailable", LOST);
  }

  /** A send ends a wait, so one that was queued does not stay behind a new wait either (T7). */
  async #endWaitAhead(session: SessionHandle): Promise<void> {
    const { status, turns } = this.#view;
    if (status !== "waiting" || isWorking(this.#view) || !isQueued(this.#view, this.#turnId))
      return;
    await session.command({ type: "stop", turnId: turns.at(-1)?.id });
  }

  *#replace(view: View): Generator<Progress> {
    this.#view = view;
    yield* this.#replies();
    if (hasState(view)) yield { type: "state", state: view.state };
  }

  *#replies(): Generator<Progress> {
    for (const message of this.#view.messages) {
      const isReply = message.role === "assistant" && message.turnId === this.#turnId;
      if (isReply && !this.#passed.has(message.id)) yield this.#show(message);
    }
  }

  *#apply(commit: Commit): Generator<Progress> {
    let { state } = this.#view;
    const inputId = this.#view.queue.find(({ turnId }) => turnId === this.#turnId)?.id;
    this.#view = this.#slim(reduce(this.#view, commit) ?? refuse("unavailable", LOST));
    for (const event of commit.events) {
      if (event.type === "state") {
        state = event.state;
        yield { type: "state", state };
      } else if (event.type === "state-edited") {
        const change = { before: state, edits: event.edits };
        state = applyEdits(state, event.edits);
        yield { type: "state", state, change };
      }
      // A queued input that was taken as a steer is answered by the rest of the open turn (R8).
      if (event.type === "message" && event.message.id === inputId && event.message.steer) {
        this.#turnId = event.message.turnId ?? this.#turnId;
        const draft = draftOf(this.#view);
        for (const { id } of this.#view.messages) if (id !== draft?.id) this.#passed.add(id);
        if (draft) yield this.#show(draft);
      }
      if (event.type === "turn-started" && event.turn.id === this.#turnId) {
        yield this.#show(event.draft);
      }
      if (event.type === "output" && event.messageId === this.#reply?.id) {
        for (const chunk of event.chunks) yield this.#show(foldChunks(this.#reply, [chunk]), chunk);
      }
      if (event.type === "parts" && event.messageId === this.#reply?.id) {
        const parts = [...this.#reply.parts.slice(0, event.start), ...event.parts];
        yield this.#show({ ...this.#reply, parts });
      }
    }
  }

  /** What else is said while a turn is followed is not kept (F5). */
  #slim(view: View): View {
    const isOther = ({ role, turnId, status, parts }: Message): boolean =>
      status !== "draft" && parts.length > 0 && (role === "user" || turnId !== this.#turnId);
    if (!view.messages.some(isOther)) return view;
    const messages = view.messages.map((message) =>
      isOther(message) ? { ...message, parts: [], metadata: undefined } : message,
    );
    return { ...view, messages };
  }

  #show(message: Message, chunk?: Chunk): Progress {
    if (this.#reply && this.#reply.id !== message.id) this.#passed.add(this.#reply.id);
    this.#reply = message;
    return { type: "reply", message: withCustomerCalls(message, this.#view), chunk };
  }
}

/** A customer's view has none unless it is exposed, and their page's own must then be left alone. */
export function hasState({ role, state }: View): boolean {
  return role !== "customer" || state !== null;
}

function isQueued({ queue }: View, turnId: string): boolean {
  return queue.some((input) => input.turnId === turnId);
}

const CRASHED: Ending = {
  type: "error",
  error: {
    code: "recovery_needed",
    message: "The reply was cut off by a crash. Send a message to go on from here.",
  },
};

/** A crash that is continued by itself is no ending: the same commit starts the next attempt. */
function endingOf(view: View, turnId: string): Ending | null {
  if (isQueued(view, turnId)) return view.status === "crashed" ? CRASHED : null;
  const turn = view.turns.find(({ id }) => id === turnId);
  if (!turn && view.hold) return HELD;
  if (!turn) refuse("conflict", "That message was answered earlier. Reload the conversation.");
  switch (turn.outcome) {
    case null:
      return view.status === "waiting" && !isWorking(view) ? { type: "waiting", turn } : null;
    case "failed":
      return {
        type: "error",
        error: turn.error ?? { code: "runner_error", message: "It failed." },
      };
    case "crashed":
      return CRASHED;
    default:
      return { type: turn.outcome, turn };
  }
}
