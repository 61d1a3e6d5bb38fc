import { useEffect, useState } from "react";
import type { View } from "stet/client";
import type { UseSession } from "stet/react";

/**
 * The view to draw. A whole new view, as after an erasure or a new sign-in, holds only the newest
 * page. The old one stays until the pages that it had are read again, so the reader keeps their place.
 */
export function useKeptView({ view, loadOlder }: UseSession): View | null {
  const [kept, keep] = useState(view);
  const [failedAt, setFailedAt] = useState<string>();
  const oldestId = view?.messages[0]?.id;
  const isShort = view !== null && kept !== null && oldestId !== failedAt && lacksPages(view, kept);
  if (view && view !== kept && !isShort) keep(view);
  useEffect(() => {
    if (isShort) loadOlder().catch(() => setFailedAt(oldestId));
  }, [isShort, oldestId, loadOlder]);
  return isShort ? kept : (view ?? kept);
}

function lacksPages(view: View, kept: View): boolean {
  const [oldest, oldestKept] = [view.messages[0]?.position, kept.messages[0]?.position];
  if (!view.hasMore || view.log !== kept.log || view.role !== kept.role) return false;
  return oldest !== undefined && oldestKept !== undefined && oldest > oldestKept;
}
