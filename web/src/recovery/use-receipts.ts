import type { Receipt, SessionActions, View } from "stet/client";
import { useControls } from "../session/context.ts";
import { useRead } from "../ui/use-read.ts";

/** The receipts that belong among the loaded messages, oldest first. The view holds only the last. */
export function useReceipts({ recovery, messages, effects }: View): Receipt[] {
  const { query } = useControls();
  const { lastRevert } = recovery;
  const version = [
    lastRevert?.id,
    messages[0]?.id,
    // An effect's status is in its receipts too.
    effects
      .filter(({ status, settledBy }) => status === "unknown" || settledBy)
      .map(({ status }) => status),
  ].join();
  const loaded = new Set(messages.map(({ id }) => id));
  const earlier = useRead(async () => (lastRevert ? readBack(query, loaded) : []), version) ?? [];
  return lastRevert ? [...earlier.filter(({ id }) => id !== lastRevert.id), lastRevert] : [];
}

async function readBack(
  query: SessionActions["query"],
  loaded: Set<string>,
  before?: string,
): Promise<Receipt[]> {
  const { receipts, hasMore } = await query({ type: "receipts", before });
  const [oldest] = receipts;
  if (!hasMore || !loaded.has(oldest?.afterMessageId ?? "")) return receipts;
  return [...(await readBack(query, loaded, oldest?.id)), ...receipts];
}
