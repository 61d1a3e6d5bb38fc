import { File as FileIcon } from "lucide-react";
import { type ReactNode, use, useState } from "react";
import type { WorkspaceFile } from "stet/client";
import { Disclosure } from "../ui/disclosure.tsx";
import { sizeOf } from "../wording.ts";
import { OpenPlaceContext } from "./place.ts";

const PAGE_ROWS = 200;
/** With more files than this, folders start closed. */
const OPEN_FILES = 40;

interface Props {
  files: WorkspaceFile[];
  /** The folder that holds them all, with its last slash. */
  folder?: string;
  startsOpen?: boolean;
}

/** Folders first, and then files. */
export function Tree({
  files,
  folder = "",
  startsOpen = files.length <= OPEN_FILES,
}: Props): ReactNode {
  const open = use(OpenPlaceContext);
  const [shown, setShown] = useState(PAGE_ROWS);
  const byName = Map.groupBy(
    files,
    ({ path }) => /^[^/]*\/?/.exec(path.slice(folder.length))?.[0] ?? "",
  );
  const rows = [...byName].sort(([a], [b]) => +b.endsWith("/") - +a.endsWith("/"));
  return (
    <ul className="tree">
      {rows.slice(0, shown).map(([name, inside]) => (
        <li key={name}>
          {name.endsWith("/") ? (
            <Disclosure
              summary={<span className="clip">{name.slice(0, -1)}</span>}
              startsOpen={startsOpen}
            >
              <Tree files={inside} folder={folder + name} startsOpen={startsOpen} />
            </Disclosure>
          ) : (
            <button
              type="button"
              className="leaf"
              onClick={() => open({ kind: "file", path: folder + name })}
            >
              <FileIcon /> <span className="clip grow">{name}</span>
              <span className="muted">{sizeOf(inside[0]?.bytes ?? 0)}</span>
            </button>
          )}
        </li>
      ))}
      {rows.length > shown && (
        <li>
          <button
            type="button"
            className="button quiet"
            onClick={() => setShown(shown + PAGE_ROWS)}
          >
            Show more of {(rows.length - shown).toLocaleString()}
          </button>
        </li>
      )}
    </ul>
  );
}
