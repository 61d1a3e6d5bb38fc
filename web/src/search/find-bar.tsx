import { X } from "lucide-react";
import { createContext, type ReactNode, useEffect, useRef, useState } from "react";
import type { QueryResults, SessionActions } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { useRead } from "../ui/use-read.ts";
import { count } from "../wording.ts";
import { Marked } from "./marked.tsx";
import { SearchBox } from "./search-box.tsx";
import { useJump } from "./use-jump.ts";

/** What the list is being searched for. A session that is opened from it looks for the same. */
export const ListSearchContext = createContext("");

/** Searches the whole session on the server, so it finds what the page has not loaded. */
export function FindBar({ initial, onClose }: { initial: string; onClose(): void }): ReactNode {
  const [q, setQ] = useState(initial);
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (initial === "") box.current?.focus();
  }, [initial]);
  return (
    <search
      className="find-bar"
      aria-label="This session"
      onKeyDown={({ key }) => key === "Escape" && onClose()}
    >
      <div className="row">
        <SearchBox ref={box} label="Search this session" initial={initial} onSearch={setQ} />
        <IconButton icon={X} label="Close the search" onClick={onClose} />
      </div>
      <div aria-live="polite">{q && <Hits key={q} q={q} />}</div>
    </search>
  );
}

function Hits({ q }: { q: string }): ReactNode {
  const { query } = useControls();
  const { messages } = useView();
  const jump = useJump();
  const [pages, setPages] = useState(1);
  const newestId = messages.findLast(({ status }) => status !== "draft")?.id;
  const found = useRead(() => readPages(query, q, pages), `${pages} ${newestId}`);
  if (!found) return <p className="muted small">Searching…</p>;
  const { hits, hasMore } = found;
  if (hits.length === 0) return <p className="muted small">No message holds that.</p>;
  return (
    <>
      <p className="muted small">
        {hasMore && "More than "}
        {count(hits.length, "message")}
        {hits.length > 1 && ", newest first"}
      </p>
      <ol className="hits" aria-label="Matches" aria-live="off">
        {hits.map(({ messageId, snippet }) => (
          <li key={messageId}>
            <button type="button" onClick={() => jump(messageId)}>
              <Marked text={snippet} q={q} />
            </button>
          </li>
        ))}
        {hasMore && (
          <li>
            <button type="button" className="muted" onClick={() => setPages(pages + 1)}>
              Show older matches
            </button>
          </li>
        )}
      </ol>
    </>
  );
}

async function readPages(
  query: SessionActions["query"],
  q: string,
  pages: number,
  before?: string,
): Promise<QueryResults["search"]> {
  const page = await query({ type: "search", q, before });
  if (pages === 1 || !page.hasMore) return page;
  const older = await readPages(query, q, pages - 1, page.hits.at(-1)?.messageId);
  return { hits: [...page.hits, ...older.hits], hasMore: older.hasMore };
}
