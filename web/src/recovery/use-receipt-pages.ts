import { use, useState } from "react";
import type { Receipt } from "stet/client";
import { RereadContext } from "../ui/use-read.ts";

type Pages = Pick<Receipt, "discardedInputs" | "effects" | "files" | "hasMore"> & {
  more(): Promise<void>;
  /** Reads the later pages again. Only the first follows the view by itself. */
  refresh(): Promise<void>;
};

/** As much of a receipt as has been asked for. */
export function useReceiptPages(first: Receipt, read: (after?: string) => Promise<Receipt>): Pages {
  const reread = use(RereadContext);
  const [kept, keep] = useState({ reread, later: [] as Receipt[] });
  const later = kept.reread === reread ? kept.later : [];
  const setLater = (later: Receipt[]): void => keep({ reread, later });
  const pages = [first, ...later];
  const { hasMore, next } = later.at(-1) ?? first;
  return {
    discardedInputs: pages.flatMap(({ discardedInputs }) => discardedInputs),
    effects: pages.flatMap(({ effects }) => effects),
    files: pages.flatMap(({ files }) => files),
    hasMore,
    more: async () => setLater([...later, await read(next)]),
    refresh: async () =>
      setLater(await Promise.all(pages.slice(0, -1).map((page) => read(page.next)))),
  };
}
