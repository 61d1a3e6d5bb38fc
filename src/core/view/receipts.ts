import { refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Input, Receipt } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { type ReceiptRecord, stored } from "../session/records.ts";
import { fitPage } from "./pages.ts";

/** Counted rather than random, so that a dry run names the receipt that the real revert gives. */
export function receiptId(number: number): string {
  return `receipt-${number}`;
}

/** S4. `after` is the id of the last effect or input of the page before. */
export function receiptPage(session: SessionData, record: ReceiptRecord, after?: string): Receipt {
  const start = after === undefined ? 0 : record.items.findIndex(({ id }) => id === after) + 1;
  if (after !== undefined && start === 0)
    refuse("not_found", "The receipt lists nothing with that id.");
  const { items, hasMore } = fitPage(record.items.slice(start), FIXED_LIMITS.pageItems);
  const idsOf = (wanted: string): string[] =>
    items.flatMap(({ kind, id }) => (kind === wanted ? id : []));
  return {
    id: record.id,
    snapshotId: record.snapshotId,
    discardedInputs: idsOf("input").map((id) => inputOf(session, id)),
    effects: idsOf("effect").map(
      (id) => stored(session.records.effects.get(id), "an effect").effect,
    ),
    hasMore,
    ...(hasMore ? { next: items.at(-1)?.id } : {}),
  };
}

export function inputOf({ records }: SessionData, id: string): Input {
  const position = records.entries.find(id);
  if (position === undefined) return stored(records.inputs.get(id), `input ${id}`).input;
  const { turnId, author, parts, metadata } = stored(
    records.entries.get(position).message,
    "an input",
  );
  return { id, turnId, author: author ?? "", parts, ...(metadata !== undefined && { metadata }) };
}
