import type { ReactNode } from "react";
import type { Receipt } from "stet/client";
import { ChangeBadge } from "./change-badge.tsx";

/** The paths that a revert changes (V5). */
export function ChangedFiles({ files }: Pick<Receipt, "files">): ReactNode {
  return (
    <ul className="rows" aria-label="Changed files">
      {files.map(({ path, change }) => (
        <li key={path} className="row">
          <code className="grow">{path}</code>
          <ChangeBadge change={change} />
        </li>
      ))}
    </ul>
  );
}
