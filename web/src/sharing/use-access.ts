import { useState } from "react";
import type { Command, QueryResults } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { useRead } from "../ui/use-read.ts";

/** A reply commits ten times a second, which is too often to read the list again. */
const STREAMING_COMMITS = 10;

/** The members or the shares as they are now, and a way to give a command that changes them. */
export function useAccess<T extends "members" | "shares">(
  type: T,
): [list: QueryResults[T] | null, change: (command: Command) => Promise<void>] {
  const { query, command } = useControls();
  const { seq, messages } = useView();
  const [changes, setChanges] = useState(0);
  // A commit that leaves the newest message alone is not a reply's, and may be a change of access.
  const [seen, setSeen] = useState({ seq, newest: messages.at(-1), version: 0 });
  if (seen.seq !== seq) {
    const isDue = seen.newest === messages.at(-1) || seq % STREAMING_COMMITS === 0;
    const isStreaming = messages.at(-1)?.status === "draft";
    setSeen({ seq, newest: messages.at(-1), version: isDue || !isStreaming ? seq : seen.version });
  }
  const list = useRead(() => query<"members" | "shares">({ type }), `${changes} ${seen.version}`);
  async function change(given: Command): Promise<void> {
    await command(given);
    setChanges((number) => number + 1);
  }
  return [list as QueryResults[T] | null, change];
}
