import { type ReactNode, useState } from "react";
import { useStetSession } from "./session.ts";

interface Props {
  /** Becomes `data-action`, for a style sheet to select. */
  name: string;
  action(): Promise<unknown>;
  children: ReactNode;
}

/** A button that is disabled while its action runs. A failure goes to the runtime's `onError`. */
export function ActionButton({ name, action, children }: Props): ReactNode {
  const { report } = useStetSession();
  const [isBusy, setBusy] = useState(false);
  function start(): void {
    setBusy(true);
    action()
      .catch(report)
      .finally(() => setBusy(false));
  }
  return (
    <button type="button" data-action={name} disabled={isBusy} onClick={start}>
      {children}
    </button>
  );
}
