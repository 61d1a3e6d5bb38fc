import { History } from "lucide-react";
import type { ReactNode } from "react";
import type { Receipt } from "stet/client";
import { Fold } from "../content/fold.tsx";
import { EffectList } from "../details/effect-list.tsx";
import { useControls, useView } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { count, excerptOf } from "../wording.ts";
import { ChangedFiles } from "../workspace/changed-files.tsx";
import { SendAgain } from "./send-again.tsx";
import { UndoButton } from "./undo-button.tsx";
import { useReceiptPages } from "./use-receipt-pages.ts";

interface Props {
  receipt: Receipt;
  /** Whether a later receipt follows it at once. That one lists the same effects. */
  isSuperseded: boolean;
}

const HEADINGS = {
  revert: "Reverted.",
  edit: "Went back to answer again.",
  switch: "Switched to another version.",
};

/** What a revert cost, beyond what the dimmed messages above it already show. It says only what is still so. */
export function ReceiptCard({ receipt, isSuperseded }: Props): ReactNode {
  const { query } = useControls();
  const { messages } = useView();
  const pages = useReceiptPages(receipt, (after) =>
    query({ type: "receipt", receiptId: receipt.id, after }),
  );
  const { discardedInputs, hasMore, more, refresh } = pages;
  const shown = new Map(messages.map((message) => [message.id, message]));
  const unseen = discardedInputs.filter(({ id }) => !shown.has(id));
  const forgotten = receipt.undone
    ? []
    : discardedInputs.filter(({ id }) => !shown.get(id)?.remembered);
  const isRevert = receipt.reason === "revert";
  const isOutdated = receipt.undone || (isSuperseded && !isRevert);
  const effects = isOutdated ? [] : pages.effects;
  // Going to another version forgets inputs and changes files as a matter of course, and "‹ ›" leads back.
  const files = isRevert && !isOutdated ? pages.files : [];
  const told = effects.length + unseen.length + files.length + (isRevert ? forgotten.length : 0);
  if (told === 0 && (isOutdated || !hasMore)) return null;

  const atLeast = hasMore ? "at least " : "";
  return (
    <fieldset className="receipt" aria-label="Receipt">
      <header>
        <History />
        <p className="grow">
          <strong>{receipt.undone ? "A revert here was undone." : HEADINGS[receipt.reason]}</strong>
          {forgotten.length > 0 &&
            ` The agent forgot ${atLeast}${count(forgotten.length, "input")}.`}
          {effects.length > 0 && " Going back undid nothing outside the session:"}
        </p>
        {!receipt.undone && <UndoButton receipt={receipt} />}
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
      {files.length > 0 && (
        <Fold label={`${count(files.length, "file")} changed`}>
          <ChangedFiles files={files} />
        </Fold>
      )}
      {hasMore && <TaskButton task={more}>Show more</TaskButton>}
    </fieldset>
  );
}
