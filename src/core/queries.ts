import { authorize, type Caller, mayDecide } from "./access.ts";
import type { Session } from "./change.ts";
import type { Query, QueryResults, QueryType } from "./commands.ts";
import { refuse } from "./errors.ts";
import { statusOf } from "./head.ts";
import { FIXED_LIMITS } from "./limits.ts";
import { fitPage } from "./pages.ts";
import { inputOf, receiptId, receiptPage } from "./receipts.ts";
import { stored } from "./records.ts";
import { approvalsOf, effectIdsOf } from "./tool-parts.ts";
import type { Message, Page, Recovery, View } from "./types.ts";

const { pageItems, pageMessages } = FIXED_LIMITS;
const END = Number.MAX_SAFE_INTEGER;

/** Answers a read. No read costs more for a longer session (L6). */
export function answer(session: Session, caller: Caller, query: Query): QueryResults[QueryType] {
  authorize(session, caller, query.type);
  const { head, records, now } = session;
  switch (query.type) {
    case "view":
      return viewOf(session, caller);
    case "messages":
      return pageOf(session, caller, query.before, query.limit);
    case "snapshots":
      return snapshotsOf(session, query.before);
    case "effects":
      return effectsOf(session, query.before);
    case "receipt": {
      const record = records.receipts.get(query.receiptId) ?? missing("receipt");
      return receiptPage(session, record, query.after);
    }
    case "members":
      return { members: head.members.map(({ userId, role }) => ({ userId, role })) };
    case "shares":
      return { shares: head.shares.filter(({ expiresAt }) => expiresAt > now) };
  }
}

export function viewOf(session: Session, caller: Caller): View {
  const role = authorize(session, caller, "view");
  const { head, records, seq } = session;
  const page = pageOf(session, caller);
  const base = stored(records.snapshots.get(head.base.snapshotId), "the base").snapshot;
  const others = page.snapshots.filter(({ id }) => id !== base.id);
  return {
    id: head.id,
    log: head.log,
    seq,
    title: head.title,
    role,
    status: statusOf(head),
    ...page,
    snapshots: [...others, base].sort((a, b) => a.number - b.number),
    queue: head.queue.map(({ inputId }) => inputOf(session, inputId)),
    state: records.states.get(head.memory.stateId),
    baseSnapshotId: base.id,
    recovery: recoveryOf(session),
  };
}

function pageOf(
  session: Session,
  caller: Caller,
  before?: string,
  limit: number = pageMessages,
): Page {
  const { records, draft } = session;
  const drafts = before === undefined && draft ? [draft] : [];
  const newest = before === undefined || before === draft?.id;
  const end = newest ? END : (records.entries.find(before) ?? missing("message"));
  const room = limit - drafts.length;
  const { items, hasMore } = fitPage(records.entries.before(end, room + 1), room);
  const settled = items.map(({ position }) =>
    stored(records.entries.get(position).message, "a message"),
  );
  const messages: Message[] = [...settled.reverse(), ...drafts];
  const ids = messages.map(({ id }) => id);
  return {
    messages,
    turns: records.turns.of(messages),
    snapshots: records.snapshots.after(hasMore ? ids : [null, ...ids]),
    approvals: approvalsOf(messages, (_, call) => mayDecide(session, caller, call)),
    effects: records.effects.statuses(effectIdsOf(messages)),
    hasMore,
  };
}

function recoveryOf(session: Session): Recovery {
  const { crashReason: reason, base, turn, counts } = session.head;
  const last = session.records.receipts.get(receiptId(counts.reverts));
  return {
    needed: reason !== null,
    ...(reason !== null && { reason, snapshotId: base.snapshotId }),
    ...(reason !== null && turn && { turnId: turn.id }),
    ...(last && { lastRevert: receiptPage(session, last) }),
  };
}

function snapshotsOf({ records }: Session, before?: string): QueryResults["snapshots"] {
  const end =
    before === undefined
      ? END
      : (records.snapshots.get(before) ?? missing("snapshot")).snapshot.number;
  const found = records.snapshots.before(end, pageItems + 1);
  return { snapshots: found.slice(0, pageItems).reverse(), hasMore: found.length > pageItems };
}

function effectsOf({ records }: Session, before?: string): QueryResults["effects"] {
  if (before !== undefined && !records.effects.get(before)) missing("effect");
  const { items, hasMore } = fitPage(records.effects.before(before, pageItems + 1), pageItems);
  const effects = items.map(({ id }) => stored(records.effects.get(id), "an effect").effect);
  return { effects: effects.reverse(), hasMore };
}

function missing(what: string): never {
  return refuse("not_found", `There is no such ${what}.`);
}
