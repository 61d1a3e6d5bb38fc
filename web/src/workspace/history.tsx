import { type ReactNode, useState } from "react";
import type { FileChange, QueryResults, SessionActions } from "stet/client";
import { useControls, useNameOf, useView } from "../session/context.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { download } from "../ui/download.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { useRead } from "../ui/use-read.ts";
import { timeOf } from "../wording.ts";
import { ChangeBadge } from "./change-badge.tsx";
import { FileDiff } from "./diff.tsx";
import { useFiles } from "./use-files.ts";

interface Props {
  path: string;
  /** The file's present version, or null if it has been removed. */
  version: string | null;
}

/** The versions of a file on this branch, newest first, each with what it changed. */
export function History({ path, version }: Props): ReactNode {
  const { query } = useControls();
  const nameOf = useNameOf();
  const [pages, setPages] = useState(1);
  const history = useRead(
    () => readPages(query, path, pages),
    `${pages} ${useView().workspace?.revision}`,
  );
  if (!history) return <p className="muted small">Reading…</p>;
  return (
    <>
      {history.changes.length === 0 && <p className="muted">No earlier version is kept.</p>}
      <ol className="stack tight" aria-label="Versions">
        {history.changes.map((change, index) => (
          <li key={change.id}>
            <Disclosure
              startsOpen={index === 0}
              summary={
                <>
                  <strong className="clip">
                    {change.by === null ? "Assistant" : nameOf(change.by)}
                  </strong>
                  <span className="grow muted">{timeOf(change.at)}</span>
                  <ChangeBadge change={change.change} />
                </>
              }
            >
              <FileDiff path={path} from={change.previousVersion} to={change.version} />
              <VersionButtons change={change} present={version} />
            </Disclosure>
          </li>
        ))}
      </ol>
      {history.hasMore && (
        <button type="button" className="button" onClick={() => setPages(pages + 1)}>
          Show older versions
        </button>
      )}
    </>
  );
}

function VersionButtons({
  change,
  present,
}: {
  change: FileChange;
  present: string | null;
}): ReactNode {
  const { path, version } = change;
  const { read, write } = useFiles();
  const { canWrite, isOutside } = useControls();
  if (version === null || version === present) return null;
  return (
    <div className="row">
      {canWrite && !isOutside && (
        <TaskButton
          className="button quiet"
          task={async () => write(path, await read(path, { version }), { ifVersion: present })}
        >
          Restore this version
        </TaskButton>
      )}
      <TaskButton
        className="button quiet"
        task={async () => download(await read(path, { version }), path.replace(/.*\//, ""))}
      >
        Download it
      </TaskButton>
    </div>
  );
}

async function readPages(
  query: SessionActions["query"],
  path: string,
  pages: number,
  before?: number,
): Promise<QueryResults["file-history"]> {
  const page = await query({ type: "file-history", path, before });
  if (pages === 1 || !page.hasMore) return page;
  const older = await readPages(query, path, pages - 1, page.changes.at(-1)?.id);
  return { changes: [...page.changes, ...older.changes], hasMore: older.hasMore };
}
