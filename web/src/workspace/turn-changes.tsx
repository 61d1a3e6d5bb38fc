import { type ReactNode, use, useState } from "react";
import type { QueryResults, SessionActions } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { useRead } from "../ui/use-read.ts";
import { ChangeBadge } from "./change-badge.tsx";
import { FileDiff } from "./diff.tsx";
import { OpenPlaceContext } from "./place.ts";

/** Each diff reads two versions, so only the first few start open. */
const OPEN_DIFFS = 3;

export function TurnChanges({ turnId }: { turnId: string }): ReactNode {
  const { query } = useControls();
  const open = use(OpenPlaceContext);
  const [pages, setPages] = useState(1);
  const version = `${pages} ${useView().workspace?.revision}`;
  const changes = useRead(() => readPages(query, turnId, pages), version);
  if (!changes) return <p className="muted small">Reading…</p>;
  return (
    <>
      {changes.files.length === 0 && <p className="muted">It left every file as it was.</p>}
      {changes.files.map(({ path, change, version, previousVersion }, index) => (
        <Disclosure
          key={path}
          startsOpen={index < OPEN_DIFFS}
          summary={
            <>
              <code className="clip grow">{path}</code> <ChangeBadge change={change} />
            </>
          }
        >
          <FileDiff path={path} from={previousVersion} to={version} />
          <button
            type="button"
            className="button quiet"
            onClick={() => open({ kind: "file", path })}
          >
            Open the file
          </button>
        </Disclosure>
      ))}
      {changes.hasMore && (
        <button type="button" className="button" onClick={() => setPages(pages + 1)}>
          Show more files
        </button>
      )}
    </>
  );
}

async function readPages(
  query: SessionActions["query"],
  turnId: string,
  pages: number,
  after?: string,
): Promise<QueryResults["turn-files"]> {
  const page = await query({ type: "turn-files", turnId, after });
  if (pages === 1 || !page.hasMore) return page;
  const later = await readPages(query, turnId, pages - 1, page.files.at(-1)?.path);
  return { files: [...page.files, ...later.files], hasMore: later.hasMore };
}
