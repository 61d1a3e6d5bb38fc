import type { Commit, SessionEvent } from "../protocol/events.ts";
import type {
  Effect,
  EffectStatus,
  Feedback,
  Message,
  Page,
  Recovery,
  Schedule,
  View,
} from "../protocol/types.ts";
import { finalizeDraft, reduceDraft } from "./draft.ts";
import { applyEdits } from "./patch.ts";
import { approvalsOf, awaitsAnswer, effectIdsOf, isToolPart } from "./tool-parts.ts";

/**
 * The snapshots that a page lists after one message, and the turns that started there. It is not
 * among the other limits, because a client would then carry them all.
 */
export const PER_MESSAGE = 20;

/**
 * The view after a commit. A commit that it already holds changes nothing. Null means that the
 * commit cannot be applied, because of a gap or an event from a newer release: fetch a view.
 * Whatever the commit does not touch keeps its identity.
 */
export function reduce<V extends View>(view: V, commit: Commit): V | null {
  if (commit.seq <= view.seq) return view;
  if (commit.seq !== view.seq + 1) return null;
  let next: View = { ...view, seq: commit.seq };
  for (const event of commit.events) {
    const changes = changesOf(next, event);
    if (!changes) return null;
    next = { ...next, ...changes };
  }
  return (commit.events.every(isOnlyDeltas) ? next : tidy(next)) as V;
}

/** Whether an event holds only deltas. Any other output can open, close or remove an approval. */
export function isOnlyDeltas(event: SessionEvent): boolean {
  return event.type === "output" && event.chunks.every(({ type }) => type.endsWith("-delta"));
}

/** The view with an older page in front. Only valid if no revert came since the page was read. */
export function withOlder<V extends View>(view: V, page: Page): V {
  const messages = [...page.messages, ...view.messages];
  return {
    ...view,
    messages,
    effects: effectsNamedBy(messages, [...page.effects, ...view.effects]),
    turns: upsert(page.turns, view.turns),
    snapshots: upsert(page.snapshots, view.snapshots),
    approvals: [...page.approvals, ...view.approvals],
    feedback: sortFeedback([...page.feedback, ...view.feedback]),
    hasMore: page.hasMore,
  };
}

export function draftOf({ messages }: Pick<Page, "messages">): Message | null {
  const last = messages.at(-1);
  return last?.status === "draft" ? last : null;
}

/** Whether the open turn waits, and for no person: only for jobs and children that need nobody's approval (W5). */
export function isWorking(
  view: Pick<View, "status" | "waits" | "approvals" | "messages">,
): boolean {
  const blocking = view.waits.filter(({ background }) => !background);
  if (view.status !== "waiting" || blocking.length === 0) return false;
  if (view.approvals.some(({ parked }) => blocking.some(({ id }) => id === parked?.waitId)))
    return false;
  const open = (draftOf(view)?.parts ?? []).filter(isToolPart).filter(awaitsAnswer);
  return open.every((part) => blocking.some(({ toolCallId }) => toolCallId === part.toolCallId));
}

function changesOf(view: View, event: SessionEvent): Partial<View> | null {
  const draft = draftOf(view);
  const withTail = (...tail: (Message | null)[]): Message[] => [
    ...(draft ? view.messages.slice(0, -1) : view.messages),
    ...tail.filter((message) => message !== null),
  ];
  const { lastRevert } = view.recovery;
  const withRecovery = (recovery: Recovery): Partial<View> => ({
    recovery: lastRevert ? { ...recovery, lastRevert } : recovery,
  });

  switch (event.type) {
    case "output":
    case "approval-decided":
    case "effect-dropped":
    case "parts":
      return { messages: withTail(reduceDraft(draft, event)) };
    case "message":
      return { messages: withTail(event.message, draft) };
    case "turn-started":
      return { messages: withTail(event.draft), turns: upsert(view.turns, [event.turn]) };
    case "reply-ended":
      return { messages: withTail(draft && finalizeDraft(draft, "completed", event.position)) };
    case "turn-ended": {
      const { outcome, position, turn } = event;
      const settled = draft && position !== null ? finalizeDraft(draft, outcome, position) : null;
      return { messages: withTail(settled), turns: upsert(view.turns, [turn]) };
    }
    case "queued": {
      const byId = new Map([...view.queue, event.input].map((input) => [input.id, input]));
      return { queue: [...byId.values()] };
    }
    case "dequeued":
      return { queue: view.queue.filter(({ id }) => id !== event.inputId) };
    case "approval-requested": {
      const approval = { id: event.approvalId, canDecide: event.canDecide, decidedBy: null };
      return { approvals: [...view.approvals, approval] };
    }
    case "effect":
      return {
        messages: withTail(reduceDraft(draft, event)),
        effects: [...view.effects, statusOfEffect(event.effect)],
        recovery: withEffect(view.recovery, event.effect),
      };
    case "state":
      return { state: event.state };
    case "state-edited":
      // The view was read before the state was exposed to this reader.
      if (view.state === null) return null;
      return { state: applyEdits(view.state, event.edits) };
    case "context":
      return { context: event.context };
    case "status":
      return { status: event.status, activity: event.activity ?? null };
    case "title":
      return { title: event.title };
    case "snapshot":
      return {
        snapshots: upsert(view.snapshots, [event.snapshot]),
        baseSnapshotId: event.snapshot.id,
      };
    case "pruned":
      return {
        snapshots: view.snapshots.map((snapshot) =>
          event.snapshotIds.includes(snapshot.id) ? { ...snapshot, status: "pruned" } : snapshot,
        ),
      };
    case "recovery-needed": {
      const { type: _, ...recovery } = event;
      return withRecovery({ needed: true, ...recovery });
    }
    case "recovered":
      return withRecovery({ needed: false });
    case "reverted":
      return {
        messages: view.messages.map((message) => afterRevert(message, event)),
        recovery: { needed: false, ...(event.receipt && { lastRevert: event.receipt }) },
      };
    case "approval-parked":
      return { approvals: [...view.approvals, event.approval] };
    case "approval-closed":
      return { approvals: view.approvals.filter(({ id }) => id !== event.approvalId) };
    case "wait": {
      const others = view.waits.filter(({ id }) => id !== event.waitId);
      return { waits: others.concat(event.wait ?? []).sort((a, b) => (a.id < b.id ? -1 : 1)) };
    }
    case "turn-changed":
      return { turns: upsert(view.turns, [event.turn]) };
    case "hold":
      return { hold: event.hold };
    case "feedback": {
      const others = view.feedback.filter(
        ({ messageId, by }) => messageId !== event.messageId || by !== event.by,
      );
      return { feedback: sortFeedback(others.concat(event.feedback ?? [])) };
    }
    case "schedule": {
      const others = view.schedules.filter(({ id }) => id !== event.scheduleId);
      return { schedules: sortSchedules(others.concat(event.schedule ?? [])) };
    }
    case "workspace":
      return { workspace: event.workspace };
    case "versions":
      return { messages: view.messages.map((message) => afterVersion(message, event.messageIds)) };
    case "erased":
      return null;
    case "access-changed":
      return {};
    default:
      // A new event does not compile until it has a case. At run time it is a newer release's.
      event satisfies never;
      return null;
  }
}

export function sortFeedback(feedback: Feedback[]): Feedback[] {
  return feedback.sort((a, b) => (`${a.messageId} ${a.by}` < `${b.messageId} ${b.by}` ? -1 : 1));
}

/** Soonest first. */
export function sortSchedules(schedules: Schedule[]): Schedule[] {
  return schedules.sort((a, b) => a.nextAt - b.nextAt || (a.id < b.id ? -1 : 1));
}

function statusOfEffect({ id, status, settledBy }: Effect): EffectStatus {
  return settledBy === undefined ? { id, status } : { id, status, settledBy };
}

/** A receipt shows each effect as it stands now (E10). */
function withEffect(recovery: Recovery, effect: Effect): Recovery {
  const { lastRevert } = recovery;
  if (!lastRevert?.effects.some(({ id }) => id === effect.id)) return recovery;
  const effects = lastRevert.effects.map((old) => (old.id === effect.id ? effect : old));
  return { ...recovery, lastRevert: { ...lastRevert, effects } };
}

/** Where `known` has an effect twice, the later one counts. */
function effectsNamedBy(messages: Message[], known: EffectStatus[]): EffectStatus[] {
  const byId = new Map(known.map((effect) => [effect.id, effect]));
  return effectIdsOf(messages).flatMap((id) => byId.get(id) ?? []);
}

/** `ids` are the newest versions of a message, which may itself be older than all of them. */
export function withVersionIds(message: Message, ids: string[]): Message {
  return { ...message, versions: ids.includes(message.id) ? ids : [message.id, ...ids] };
}

function afterVersion(message: Message, ids: string[]): Message {
  const isVersion = ids.includes(message.versions?.at(-1) ?? message.id);
  return isVersion ? withVersionIds(message, ids) : message;
}

function afterRevert(message: Message, revert: SessionEvent & { type: "reverted" }): Message {
  const { position } = message;
  if (position <= revert.keptThrough) return message;
  const holds = ([from, to]: [number, number]): boolean => from <= position && position <= to;
  const remembered = revert.restored.some(holds);
  if (remembered === message.remembered) return message;
  const { forgottenBy: _, ...rest } = message;
  const forgottenBy = revert.replaced?.some(holds) ? "edit" : revert.cause;
  return remembered ? { ...rest, remembered } : { ...rest, remembered, forgottenBy };
}

/** Leaves the turns, snapshots, approvals and effects that a freshly read page of the same messages would have. */
function tidy(view: View): View {
  const shown = new Set<string | null>(view.messages.map(({ id }) => id));
  if (!view.hasMore) shown.add(null);
  const owners = new Set(view.messages.map(({ turnId }) => turnId));
  const isBase = ({ id }: { id: string }): boolean => id === view.baseSnapshotId;
  const mine = new Set(view.approvals.filter(({ canDecide }) => canDecide).map(({ id }) => id));
  return {
    ...view,
    turns: newestPerMessage(
      view.turns.filter(({ id, afterMessageId }) => owners.has(id) || shown.has(afterMessageId)),
      ({ id }) => owners.has(id),
    ),
    snapshots: newestPerMessage(
      view.snapshots.filter(
        (snapshot) => isBase(snapshot) || (!snapshot.undo && shown.has(snapshot.afterMessageId)),
      ),
      isBase,
    ),
    approvals: [
      ...approvalsOf(view.messages, (id) => mine.has(id)),
      ...view.approvals.filter(({ parked }) => parked),
    ],
    feedback: view.feedback.filter(({ messageId }) => shown.has(messageId)),
    effects: effectsNamedBy(view.messages, view.effects),
  };
}

function upsert<T extends { id: string; number: number }>(old: T[], fresh: T[]): T[] {
  const byId = new Map([...old, ...fresh].map((item) => [item.id, item]));
  return [...byId.values()].sort((a, b) => a.number - b.number);
}

/** Of a list that is oldest first, the newest few after each message, and those that must stay (F5). */
function newestPerMessage<T extends { afterMessageId: string | null }>(
  items: T[],
  mustStay: (item: T) => boolean,
): T[] {
  const counts = new Map<string | null, number>();
  const isKept = (item: T): boolean => {
    const newer = counts.get(item.afterMessageId) ?? 0;
    counts.set(item.afterMessageId, newer + 1);
    return newer < PER_MESSAGE || mustStay(item);
  };
  return [...items].reverse().filter(isKept).reverse();
}
