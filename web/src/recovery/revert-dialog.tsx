import { type ReactNode, useState } from "react";
import type { Receipt, StetError } from "stet/client";
import { EffectList } from "../details/effect-list.tsx";
import { useControls, useNameOf, useView } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { TaskButton } from "../ui/task-button.tsx";
import { useCancel } from "../ui/use-cancel.ts";
import { useRead } from "../ui/use-read.ts";
import { excerptOf, snapshotName } from "../wording.ts";
import { ChangedFiles } from "../workspace/changed-files.tsx";
import { useReceiptPages } from "./use-receipt-pages.ts";

interface Props {
  /** Left out after a crash, so that two people who revert at once cause one revert. */
  snapshotId?: string;
  /** With `restore` and `undo`, forgotten messages are remembered again. */
  purpose?: keyof typeof WORDS;
  onClose(): void;
}

const WORDS = {
  revert: { title: "Revert this session?", verb: "Revert" },
  restore: { title: "Restore this snapshot?", verb: "Restore" },
  undo: { title: "Undo this revert?", verb: "Undo" },
};

export function RevertDialog(props: Props): ReactNode {
  const { title } = WORDS[props.purpose ?? "revert"];
  return (
    <Dialog title={title} onClose={props.onClose}>
      <Preview {...props} />
    </Dialog>
  );
}

/** A dry run says what the revert would cost, and `ifSeq` holds the real one to that. */
function Preview({ snapshotId, purpose = "revert", onClose }: Props): ReactNode {
  const { command, status } = useControls();
  const { seq, snapshots, baseSnapshotId, workspace } = useView();
  const cancel = useCancel();
  const [tries, setTries] = useState(0);
  const dryRun = (after?: string) => command({ type: "revert", snapshotId, dryRun: true, after });
  const preview = useRead(async () => ({ seq, receipt: await dryRun() }), tries);
  const target = snapshots.find(({ id }) => id === (snapshotId ?? baseSnapshotId));

  const named = target ? snapshotName(target) : "the snapshot";
  const place = purpose === "undo" ? "how they were before that revert" : named;

  async function revert(): Promise<void> {
    try {
      await command({ type: "revert", snapshotId, ifSeq: preview?.seq }, cancel());
      onClose();
    } catch (error) {
      if ((error as StetError).code !== "failed_precondition") throw error;
      setTries(tries + 1);
      throw new Error("The session changed, so nothing was reverted. Check the list again.");
    }
  }

  return (
    <>
      <p className="muted">
        The agent’s {workspace ? "memory, state and files" : "memory and state"} go back to {place}.
        {purpose !== "revert" && " It will remember the messages up to there again."}
        {(status === "running" || status === "waiting") && " The current reply is stopped."} The
        transcript keeps everything.
      </p>
      {preview ? (
        <Cost key={preview.seq} first={preview.receipt} read={dryRun} />
      ) : (
        <p className="muted">Working out what would change…</p>
      )}
      <footer className="choices">
        <button type="button" className="button" data-autofocus onClick={onClose}>
          Cancel
        </button>
        <TaskButton className="button primary" disabled={!preview} task={revert}>
          {WORDS[purpose].verb}
        </TaskButton>
      </footer>
    </>
  );
}

function Cost(props: { first: Receipt; read(after?: string): Promise<Receipt> }): ReactNode {
  const { discardedInputs, effects, files, hasMore, more } = useReceiptPages(
    props.first,
    props.read,
  );
  const nameOf = useNameOf();
  return (
    <div className="cost">
      <section aria-label="Effects that will still stand">
        <h3>Effects that will still stand</h3>
        <p className="muted">
          {effects.length === 0
            ? "None. The agent forgets nothing that it did."
            : "A revert cannot undo these. The agent will not remember making them, and will be told of them."}
        </p>
        <EffectList effects={effects} />
      </section>
      <section aria-label="Inputs to be discarded">
        <h3>Inputs to be discarded</h3>
        {discardedInputs.length === 0 && !hasMore && <p className="muted">None.</p>}
        <ol className="rows">
          {discardedInputs.map(({ id, author, parts }) => (
            <li key={id} className="row">
              <span className="clip grow">{excerptOf(parts)}</span>
              <span className="clip muted small">{nameOf(author)}</span>
            </li>
          ))}
        </ol>
      </section>
      {files.length > 0 && (
        <section aria-label="Files that will change">
          <h3>Files that will change</h3>
          <ChangedFiles files={files} />
        </section>
      )}
      {hasMore && <TaskButton task={more}>Show more</TaskButton>}
    </div>
  );
}
