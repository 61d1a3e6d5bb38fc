import { SHARE_TOKEN_PREFIX } from "../../src/core/protocol/events.ts";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import type { Message, Role, View } from "../../src/core/protocol/types.ts";
import { isShown, type Outsider, outsideView } from "../../src/core/view/outside.ts";
import type { Json } from "../support/caller.ts";
import { CUSTOMER, type Model } from "./model.ts";
import { isEqual, type World } from "./world.ts";

/** A writer whom `canApprove` turns down. */
export const CANNOT_APPROVE = "cy";

/** The whole session after one commit, as someone who never left has it. */
export interface Moment {
  view: View;
  roles: Map<string, Role>;
  isCustomers: boolean;
  outsideTitle?: string | null;
}

const SHARED = [
  "id",
  "log",
  "title",
  "status",
  "activity",
  "waits",
  "queue",
  "state",
  "baseSnapshotId",
  "recovery",
  "context",
  "hold",
  "schedules",
] as const;

/** Promise 2. A reader may hold fewer messages than there are, but nothing that differs. */
export function checkView(world: World, who: string, view: View, moment: Moment, userId: string) {
  const same = (actual: unknown, expected: unknown, what: string) => {
    if (isEqual(actual, expected)) return;
    world.checkEqual(actual, expected, `Promise 2: ${who} differs in ${what} at seq ${view.seq}.`);
  };
  const role = moment.roles.get(userId) ?? "viewer";
  const whole = visibleTo(userId, role, moment);
  const messages = whole.messages.slice(Math.max(0, whole.messages.length - view.messages.length));
  for (const field of SHARED) same(view[field], whole[field], field);
  same(view.role, role, "role");
  same(view.messages, messages, "messages");
  same(view.hasMore, messages.length < whole.messages.length, "hasMore");

  const ids = new Set<string | null>(view.hasMore ? [] : [null]);
  for (const { id, turnId } of messages) ids.add(id).add(turnId ?? id);
  same(
    view.turns,
    whole.turns.filter(({ id, afterMessageId }) => ids.has(id) || ids.has(afterMessageId)),
    "turns",
  );
  same(
    view.snapshots,
    whole.snapshots.filter(
      ({ id, afterMessageId }) => id === whole.baseSnapshotId || ids.has(afterMessageId),
    ),
    "snapshots",
  );
  const named = new Set(messages.flatMap(({ parts }) => parts.map((part: Json) => part.effectId)));
  const byId = (a, b) => (a.id < b.id ? -1 : 1);
  same(
    view.effects.toSorted(byId),
    whole.effects.filter(({ id }) => named.has(id)).sort(byId),
    "effects",
  );
  const canDecide = role !== "viewer" && role !== "customer" && userId !== CANNOT_APPROVE;
  const parked = whole.approvals.flatMap((one) => (one.parked ? { ...one, canDecide } : []));
  same(view.approvals, [...approvalsIn(messages, canDecide), ...parked], "approvals");
  const feedback = whole.feedback.filter(({ messageId }) => ids.has(messageId));
  same(view.feedback, feedback, "feedback");
}

/** What gets through is checked apart from the code that decides it, in `checkOutsider`. */
function visibleTo(who: string, role: Role, moment: Moment): View {
  const isShare = who.startsWith(SHARE_TOKEN_PREFIX);
  if (!isShare && (!moment.isCustomers || role === "operator")) return moment.view;
  const { outsideTitle = moment.view.title } = moment;
  const view = { ...moment.view, title: outsideTitle };
  const kind = isShare ? "share" : who === CUSTOMER ? "customer" : "guest";
  const outsider: Outsider = {
    kind,
    expose: new Set(),
    customerId: kind === "customer" ? who : "",
  };
  const messages = view.messages.filter((message) => isShown(message, outsider));
  // O1. Nor does a share get a title that quotes a first input which it is not shown.
  const first = view.messages.find(
    ({ role, to, position }) => role === "user" && !to && position <= FIXED_LIMITS.pageMessages,
  );
  const isReplaced = first?.forgottenBy === "edit" && (first.parts[0] as Json)?.text === view.title;
  const title = kind === "share" && isReplaced ? null : view.title;
  return outsideView({ ...view, title, messages }, outsider);
}

function approvalsIn(messages: Message[], mayDecide: boolean): unknown[] {
  const approvals: unknown[] = [];
  for (const { parts } of messages) {
    for (const { approval, state } of parts as Json[]) {
      if (!approval) continue;
      const canDecide = mayDecide && state === "approval-requested";
      approvals.push({ id: approval.id, canDecide, decidedBy: approval.decidedBy ?? null });
    }
  }
  return approvals;
}

/** S3, T3. The transcript marks exactly what the model remembers, and no settled part looks busy. */
export function checkTranscript(world: World, view: View, model: Model): void {
  const { messages, state } = view;
  for (const { id, status } of view.effects) {
    world.checkEqual(status, model.effects.get(id)?.status, "E10: a card has the ledger's status.");
  }
  world.checkEqual(state, model.state, "S6: the view shows the state in memory.");
  const settled = messages.filter(({ status }) => status !== "draft");
  world.checkEqual(
    settled.filter(({ remembered }) => remembered).map(({ id }) => id),
    model.items.filter((item) => item.kind === "input" || item.stored).map(({ id }) => id),
    "S3: the messages marked as remembered are those in memory.",
  );
  for (const { state } of (settled.at(-1)?.parts ?? []) as Json[]) {
    const isOver = state === undefined || state === "done" || state.startsWith("output-");
    world.check(isOver, "T3: a settled message has an open part.", settled.at(-1));
  }
}
