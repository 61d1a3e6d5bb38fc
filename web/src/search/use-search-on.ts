import { useEffect, useState } from "react";
import type { UseSessions } from "stet/react";

/** Each page asks up to 50 sessions, and wakes them. Past this many, a person has to ask for more. */
const PAGES = 10;

/** Reads further pages of a search that has found nothing yet. True while it does. */
export function useSearchOn({ sessions, hasMore, loadOlder }: UseSessions, q: string): boolean {
  // `loadOlder` is another function for each search.
  const [read, setRead] = useState({ loadOlder, pages: 1 });
  const pages = read.loadOlder === loadOlder ? read.pages : 1;
  const goesOn = q !== "" && sessions?.length === 0 && hasMore && pages < PAGES;
  useEffect(() => {
    if (!goesOn) return;
    loadOlder().then(
      () => setRead({ loadOlder, pages: pages + 1 }),
      // The button for older sessions then shows, and says what is wrong.
      () => setRead({ loadOlder, pages: PAGES }),
    );
  }, [goesOn, loadOlder, pages]);
  return goesOn;
}
