import { missing, refuse } from "../protocol/errors.ts";
import { jsonBytes } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Input, Receipt } from "../protocol/types.ts";
import type { PathChange } from "../protocol/workspace.ts";
import type { SessionData } from "../session/change.ts";
import { mustExist, type ReceiptRecord } from "../session/records.ts";
import { pick } from "./outside.ts";
import { fitPage, fitRoom } from "./pages.ts";

/** The `after` that fetches a receipt's first page. No effect or input can have it as its id. */
const START = "@start";

/** Counted rather than random, so that a dry run names the receipt that the real revert gives. */
export function receiptId(number: number): string {
  return `receipt-${number}`;
}

export function fileItem({ path, change }: PathChange): ReceiptRecord["items"][number] {
  return { kind: change, id: `/${path}`, bytes: jsonBytes({ path, change }) };
}

/** `after` is the id of the last item of the page before (S4). */
export function receiptPage(session: SessionData, record: ReceiptRecord, after?: string): Receipt {
  const isFirst = after === undefined || after === START;
  const start = isFirst ? 0 : record.items.findIndex(({ id }) => id === after) + 1;
  if (!isFirst && start === 0) refuse("not_found", "The receipt lists nothing with that id.");
  return receiptWith(session, record, start, FIXED_LIMITS.pageItems);
}

/** What a view holds of a receipt (F5). */
export function briefReceipt(session: SessionData, record: ReceiptRecord): Receipt {
  const { pageItems, viewReceiptBytes } = FIXED_LIMITS;
  return receiptWith(
    session,
    record,
    0,
    fitRoom(record.items, pageItems, viewReceiptBytes).items.length,
  );
}

/** An effect's result may have come since the receipt was made, so effects are measured again. */
function receiptWith(
  session: SessionData,
  record: ReceiptRecord,
  start: number,
  limit: number,
): Receipt {
  const candidates = record.items.slice(start, start + limit);
  const sizes = session.records.effects.sizes(candidates.map(({ id }) => id));
  const { items } = fitPage(
    candidates.map((item) => ({ ...item, bytes: Math.max(item.bytes, sizes.get(item.id) ?? 0) })),
    limit,
  );
  const hasMore = start + items.length < record.items.length;
  const idsOf = (wanted: string): string[] =>
    items.flatMap(({ kind, id }) => (kind === wanted ? id : []));
  return {
    id: record.id,
    snapshotId: record.snapshotId,
    ...pick(record, "afterMessageId", "undone"),
    undoSnapshotId: record.undoSnapshotId ?? null,
    reason: record.isSwitch ? "switch" : record.snapshotId === null ? "edit" : "revert",
    discardedInputs: idsOf("input").map((id) => inputOf(session, id)),
    effects: idsOf("effect").map(
      (id) => mustExist(session.records.effects.get(id), "an effect").effect,
    ),
    files: items.flatMap(({ kind, id }) =>
      kind === "effect" || kind === "input" ? [] : { path: id.slice(1), change: kind },
    ),
    hasMore,
    ...(hasMore ? { next: items.at(-1)?.id ?? START } : {}),
  };
}

/** Each receipt as a view would hold it, newest last. `before` is the id of a page's first. */
export function receiptsOf(
  session: SessionData,
  before?: string,
): { receipts: Receipt[]; hasMore: boolean } {
  const { head, records } = session;
  if (before !== undefined && !records.receipts.get(before)) missing("receipt");
  let number = before === undefined ? head.counts.reverts : Number(before.split("-")[1]) - 1;
  const receipts: Receipt[] = [];
  for (
    let bytes = 0;
    number > 0 && receipts.length < FIXED_LIMITS.pageMessages && bytes < FIXED_LIMITS.pageBytes / 4;
    number--
  ) {
    const receipt = briefReceipt(
      session,
      mustExist(records.receipts.get(receiptId(number)), "a receipt"),
    );
    receipts.push(receipt);
    bytes += jsonBytes(receipt);
  }
  return { receipts: receipts.reverse(), hasMore: number > 0 };
}

export function inputOf({ records }: SessionData, id: string): Input {
  const position = records.entries.find(id);
  if (position === undefined) return mustExist(records.inputs.get(id), "an input").input;
  const message = mustExist(records.entries.get(position).message, "an input");
  const rest = pick(message, "parts", "metadata", "to", "guest", "erased");
  return { id, turnId: message.turnId, author: message.author ?? "", ...rest };
}
