import type { ReactNode } from "react";

/** The end of a dialog's form. */
export function SaveOrCancel({ onCancel }: { onCancel(): void }): ReactNode {
  return (
    <footer className="choices">
      <button type="button" className="button" onClick={onCancel}>
        Cancel
      </button>
      <button type="submit" className="button primary">
        Save
      </button>
    </footer>
  );
}
