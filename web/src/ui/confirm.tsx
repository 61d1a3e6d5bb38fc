import type { ReactNode } from "react";
import { Dialog } from "./dialog.tsx";
import { TaskButton } from "./task-button.tsx";
import { useCancel } from "./use-cancel.ts";

interface Props {
  title: string;
  /** The word on the button that goes ahead. */
  verb: string;
  task(options: { signal?: AbortSignal }): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

/** Asks before something that cannot be undone. */
export function Confirm({ title, verb, task, onClose, children }: Props): ReactNode {
  const cancel = useCancel();
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <footer className="choices">
        <button type="button" className="button" data-autofocus onClick={onClose}>
          Cancel
        </button>
        <TaskButton className="button danger" task={() => task(cancel()).then(onClose)}>
          {verb}
        </TaskButton>
      </footer>
    </Dialog>
  );
}
