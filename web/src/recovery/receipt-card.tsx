import { History } from "lucide-react";
import type { ReactNode } from "react";
import type { Receipt } from "stet/client";
import { EffectList } from "../details/effect-list.tsx";
import { useControls, useView } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { count, excerptOf } from "../wording.ts";
import { SendAgain } from "./send-again.tsx";
import { useReceiptPages } from "./use-receipt-pages.ts";

/** What a revert cost, beyond what the dimmed messages above it already show. */
export function ReceiptCard({ receipt }: { receipt: Receipt }): ReactNode {
  const { query } = useControls();
  const { messages } = useView();
  const { discardedInputs, effects, hasMore, more, refresh } = useReceiptPages(receipt, (after) =>
    query({ type: "receipt", receiptId: receipt.id, after }),
  );
  const shown = new Set(messages.map(({ id }) => id));
  const unseen = discardedInputs.filter(({ id }) => !shown.has(id));
  const isEdit = receipt.snapshotId === null;
  if (effects.length + (isEdit ? unseen : discardedInputs).length === 0 && !hasMore) return null;

  const atLeast = hasMore ? "at least " : "";
  return (
    <fieldset className="receipt" aria-label="Receipt">
      <header>
        <History />
        <p>
          <strong>{isEdit ? "Went back to answer again." : "Reverted."}</strong>
          {discardedInputs.length > 0 &&
            ` The agent forgot ${atLeast}${count(discardedInputs.length, "input")}.`}
          {effects.length > 0 && " Going back undid nothing outside the session:"}
        </p>
      </header>
      <EffectList effects={effects} onResolved={refresh} />
      {unseen.length > 0 && <h2>Discarded, and not shown above</h2>}
      <ol className="rows">
        {unseen.map((input) => (
          <li key={input.id} className="row">
            <span className="clip grow">{excerptOf(input.parts)}</span>
            <SendAgain input={input} />
          </li>
        ))}
      </ol>
      {hasMore && <TaskButton task={more}>Show more</TaskButton>}
    </fieldset>
  );
}
