import { patched } from "../fold/fold-part.ts";
import { sortFeedback, sortSchedules } from "../fold/reduce.ts";
import { approvalsOf, effectIdsOf, toolCallOf } from "../fold/tool-parts.ts";
import { missing } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type {
  Approval,
  Effect,
  Message,
  Page,
  Recovery,
  Role,
  Schedule,
  Snapshot,
  TurnAnswer,
  View,
} from "../protocol/types.ts";
import { authorizeReader, type Caller, mayDecide } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import { WHOLE } from "../session/context.ts";
import { statusOf } from "../session/head.ts";
import { inboxItems } from "../session/inbox.ts";
import { turnIdFor, userOfWait } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { withVersions } from "../session/versions.ts";
import type { Wait } from "../session/waits.ts";
import { summaryOf } from "../session/workspace.ts";
import { contextOf } from "./context.ts";
import { outsiderOf, outsideView } from "./outside.ts";
import { fitPage, fitRoom } from "./pages.ts";
import { queueOf } from "./queue.ts";
import { briefReceipt, receiptId } from "./receipts.ts";
import { hasReplacedTitle, shownTitle } from "./title.ts";
import { shownWaits, waitsOnlyForTasks } from "./waits.ts";

const { pageBytes, pageItems, pageMessages } = FIXED_LIMITS;
const END = Number.MAX_SAFE_INTEGER;

/** The view that this caller gets: the full one, or the outside one. */
export function viewOf(session: SessionData, caller: Caller): View {
  const { role, kind } = authorizeReader(session, caller);
  const outsider = outsiderOf(session, kind);
  const view = unfilteredView(session, caller, role);
  if (outsider) view.title = shownTitle(session.head, true);
  if (kind === "share" && hasReplacedTitle(session, view.title)) view.title = null;
  return outsider ? outsideView(view, outsider) : view;
}

function unfilteredView(session: SessionData, caller: Caller, role: Role): View {
  const { head, records, seq } = session;
  const page = pageOf(session, caller);
  const base = mustExist(records.snapshots.get(head.base.snapshotId), "the base").snapshot;
  const others = page.snapshots.filter(({ id }) => id !== base.id);
  return {
    id: head.id,
    log: head.log,
    seq,
    title: shownTitle(head, false),
    role,
    status: statusOf(head),
    activity: head.turn?.activity ?? null,
    ...page,
    snapshots: [...others, base].sort((a, b) => a.number - b.number),
    approvals: [...page.approvals, ...parkedApprovalsOf(session, caller)],
    hold: head.hold,
    schedules: schedulesOf(session),
    forkedFrom: head.forkedFrom,
    ...(head.workspace && { workspace: summaryOf(head.workspace) }),
    waits: shownWaits(session),
    queue: queueOf(session),
    state: records.states.get(head.memory.stateId),
    baseSnapshotId: base.id,
    recovery: recoveryOf(session),
    context: contextOf(session, records.contexts.get(head.prompting.contextId) ?? WHOLE),
  };
}

export function pageOf(
  session: SessionData,
  caller: Caller,
  before?: string,
  limit: number = pageMessages,
): Page {
  const { records, draft } = session;
  const drafts = before === undefined && draft ? [draft] : [];
  const newest = before === undefined || before === draft?.id;
  const end = newest ? END : (records.entries.find(before) ?? missing("message"));
  const room = limit - drafts.length;
  const found = records.entries.before(end, room + 1, authorizeReader(session, caller).kind);
  const rated = records.feedback.bytes(found.map(({ messageId }) => messageId));
  const links = found.map(({ position, messageId, bytes }) => ({
    position,
    bytes: bytes + (rated.get(messageId) ?? 0),
  }));
  // A draft that is larger than a page is the one item of any size that a page may hold (F5).
  const isLarge = drafts.length > 0 && session.draftBytes > pageBytes;
  const { items, hasMore } = isLarge ? fitRoom(links, room, pageBytes) : fitPage(links, room);
  const settled = items.map(({ position }) =>
    mustExist(records.entries.get(position).message, "a message"),
  );
  const messages: Message[] = [...withVersions(records, settled.reverse()), ...drafts];
  const ids = messages.map(({ id }) => id);
  return {
    messages,
    turns: records.turns.of(messages),
    snapshots: records.snapshots.after(hasMore ? ids : [null, ...ids]),
    approvals: approvalsOf(messages, (_, call) => mayDecide(session, caller, call)),
    effects: records.effects.statuses(effectIdsOf(messages)),
    feedback: sortFeedback(records.feedback.of(ids)),
    hasMore,
  };
}

function parkedApprovalsOf(session: SessionData, caller: Caller): Approval[] {
  return session.records.waits
    .withStatus("background")
    .filter(({ kind }) => kind === "approval")
    .map((wait) => {
      const call = toolCallOf(mustExist(wait.saved, "a saved call").part);
      return parkedApprovalOf(session, wait, mayDecide(session, caller, call));
    });
}

/** An approval that waits in the background, as readers see it. */
export function parkedApprovalOf(session: SessionData, wait: Wait, canDecide: boolean): Approval {
  const { part, savedAt } = mustExist(wait.saved, "a saved call");
  const details = {
    call: toolCallOf(part),
    messageId: wait.messageId,
    askedBy: userOfWait(session, wait).id,
    parkedAt: savedAt,
  };
  const parked = patched(details, {
    requestReason: part.approval?.requestReason,
    waitId: wait.childWaitId,
  });
  return { id: wait.id, canDecide, decidedBy: null, parked };
}

export function schedulesOf({ records }: SessionData): Schedule[] {
  return sortSchedules(records.schedules.all().map(({ schedule }) => schedule));
}

/** A turn that is queued has no record yet. */
export function turnAnswerOf(session: SessionData, givenId: string): TurnAnswer {
  const turnId = turnIdFor(session, givenId);
  const { head, records, draft } = session;
  const standing = {
    status: statusOf(head),
    ...(waitsOnlyForTasks(session) && { working: true as const }),
  };
  if (inboxItems(head, "input").some((queued) => queued.turnId === turnId))
    return { turn: null, message: null, ...standing };
  const { turn } = records.turns.get(turnId) ?? missing("turn");
  if (draft?.turnId === turnId) return { turn, message: draft, ...standing };
  const position = records.entries.replyOf(turnId);
  const reply = position && records.entries.get(position).message;
  return { turn, message: (reply && withVersions(records, [reply])[0]) || null, ...standing };
}

function recoveryOf(session: SessionData): Recovery {
  const { crash, base, counts } = session.head;
  const last = session.records.receipts.get(receiptId(counts.reverts));
  return {
    needed: crash !== null,
    ...(crash && { reason: crash.reason, snapshotId: base.snapshotId }),
    ...(crash?.turn && { turnId: crash.turn.id }),
    ...(last && { lastRevert: briefReceipt(session, last) }),
  };
}

export function snapshotsOf(
  { records }: SessionData,
  before?: string,
): { snapshots: Snapshot[]; hasMore: boolean } {
  const end =
    before === undefined
      ? END
      : (records.snapshots.get(before) ?? missing("snapshot")).snapshot.number;
  const found = records.snapshots.before(end, pageItems + 1);
  return { snapshots: found.slice(0, pageItems).reverse(), hasMore: found.length > pageItems };
}

export function effectsOf(
  { records }: SessionData,
  before?: string,
): { effects: Effect[]; hasMore: boolean } {
  if (before !== undefined && !records.effects.get(before)) missing("effect");
  const { items, hasMore } = fitPage(records.effects.before(before, pageItems + 1), pageItems);
  const effects = items.map(({ id }) => mustExist(records.effects.get(id), "an effect").effect);
  return { effects: effects.reverse(), hasMore };
}
