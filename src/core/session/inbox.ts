/** Something that can start a turn. `turns/inbox.ts` takes the next one at the end of each commit. */
export type InboxItem =
  /** A wait that was answered in the background. `crashedTurnId` is the turn that was about to run it. */
  | { kind: "wait"; waitId: string; crashedTurnId?: string }
  | InputItem
  /** The result of a job or a child that ran in the background. */
  | { kind: "result"; waitId: string }
  /** A schedule whose time came while the session could not start a turn. */
  | { kind: "schedule"; scheduleId: string };

/** A queued input. Its content is in the record `inputs`. */
export interface InputItem {
  kind: "input";
  inputId: string;
  turnId: string;
  bytes: number;
  /** The queue was too large for a view to hold this input whole (F5). */
  isClipped?: boolean;
  /** The turn that may take it between two steps. For any other turn it is an ordinary input (R8). */
  steersTurnId?: string;
}

interface HasInbox {
  inbox: InboxItem[];
}

const RANK: Record<InboxItem["kind"], number> = { wait: 0, input: 1, result: 2, schedule: 3 };

/** Answered waits come first, then inputs, results and schedules. Each kind keeps its order of arrival. */
export function addToInbox({ inbox }: HasInbox, item: InboxItem): void {
  const last = inbox.findLastIndex(({ kind }) => RANK[kind] <= RANK[item.kind]);
  inbox.splice(last + 1, 0, item);
}

/** Whether something in the inbox would start before a new input. */
export function hasItemsAhead({ inbox }: HasInbox): boolean {
  return inbox.some(({ kind }) => RANK[kind] <= RANK.input);
}

export function removeFromInbox(head: HasInbox, kind: InboxItem["kind"], id: string): void {
  head.inbox = head.inbox.filter((item) => item.kind !== kind || idOf(item) !== id);
}

export function inboxItems<Kind extends InboxItem["kind"]>(
  { inbox }: HasInbox,
  kind: Kind,
): Extract<InboxItem, { kind: Kind }>[] {
  return inbox.filter((item): item is Extract<InboxItem, { kind: Kind }> => item.kind === kind);
}

function idOf(item: InboxItem): string {
  if ("waitId" in item) return item.waitId;
  return item.kind === "input" ? item.inputId : item.scheduleId;
}
