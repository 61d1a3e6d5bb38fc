import { type ReactNode, useState } from "react";
import type { QueryResults, SessionActions, View } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { useRead } from "../ui/use-read.ts";
import { EffectList } from "./effect-list.tsx";

/** Every effect of the session, newest first. */
export function Ledger(): ReactNode {
  const { query } = useControls();
  const [pages, setPages] = useState(1);
  const [settled, setSettled] = useState(0);
  const ledger = useRead(
    () => readPages(query, pages),
    `${pages} ${settled} ${versionOf(useView())}`,
  );
  if (!ledger) return null;
  if (ledger.effects.length === 0) return <p className="none muted">None so far.</p>;
  return (
    <>
      <EffectList
        effects={ledger.effects.toReversed()}
        onResolved={() => setSettled((count) => count + 1)}
      />
      {ledger.hasMore && (
        <button type="button" className="button" onClick={() => setPages(pages + 1)}>
          Show older effects
        </button>
      )}
    </>
  );
}

/** The view holds only the effects of its page, so all are read after any commit but one of streaming text. */
function versionOf({ status, seq, effects }: View): string {
  return status === "running" ? JSON.stringify(effects) : `${seq}`;
}

async function readPages(
  query: SessionActions["query"],
  pages: number,
  before?: string,
): Promise<QueryResults["effects"]> {
  const page = await query({ type: "effects", before });
  if (pages === 1 || !page.hasMore) return page;
  const older = await readPages(query, pages - 1, page.effects[0]?.id);
  return { effects: [...older.effects, ...page.effects], hasMore: older.hasMore };
}
