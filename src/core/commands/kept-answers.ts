import { effectRecord } from "../calls/ledger.ts";
import type { Effect, Receipt, Schedule } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { mustExist } from "../session/records.ts";
import { receiptPage } from "../view/receipts.ts";
import type { KeptAnswer } from "./row.ts";

function receiptIn(session: SessionData, id: string): Receipt {
  return receiptPage(session, mustExist(session.records.receipts.get(id), "a receipt"));
}

/** The answer to an edit or a regeneration. */
export const RESTARTED: KeptAnswer<{ messageId: string; turnId: string; receipt: Receipt }> = {
  pack: ({ receipt, ...ids }) => ({ ...ids, receiptId: receipt.id }),
  unpack: (
    { receiptId, ...ids }: { messageId: string; turnId: string; receiptId: string },
    session,
  ) => ({
    ...ids,
    receipt: receiptIn(session, receiptId),
  }),
};

/** A state that has been pruned since is null. Format 1 kept the `state` itself. */
export const REVERTED: KeptAnswer<Receipt & { state: unknown }> = {
  pack: ({ id }, { head }) => ({ receiptId: id, stateId: head.memory.stateId }),
  unpack: (kept: { receiptId: string; stateId: number; state?: unknown }, session) => ({
    ...receiptIn(session, kept.receiptId),
    state: "state" in kept ? kept.state : (session.records.states.get(kept.stateId) ?? null),
  }),
};

export const SETTLED: KeptAnswer<Effect> = {
  pack: ({ id }) => ({ id }),
  unpack: ({ id }: { id: string }, session) => effectRecord(session, id).effect,
};

/**
 * The text is not stored, because a repeat carries it again. So no copy outlives the erasure of
 * a firing (D1).
 */
export const SCHEDULED: KeptAnswer<Schedule> = {
  pack: ({ text: _, ...timing }) => timing,
  unpack: (timing: Omit<Schedule, "text">, _, { text }: { text: string }) => ({ ...timing, text }),
};
