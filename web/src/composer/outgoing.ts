import { useMemo } from "react";
import { newId } from "../new-id.ts";
import { readDrafts, useDrafts, writeDraft } from "./drafts.ts";
import type { Outgoing, UnsentInput } from "./unsent.ts";

export function addOutgoing(sessionId: string, input: UnsentInput, create = false): void {
  const at = Math.max(Date.now(), ...readDrafts("outgoing").map((other) => other.at + 1));
  saveOutgoing({ id: newId(), sessionId, input, create, at });
}

export function saveOutgoing(outgoing: Outgoing): void {
  writeDraft(outgoing.id, "outgoing", outgoing);
}

export function removeOutgoing({ id }: Outgoing): void {
  writeDraft(id, "outgoing");
}

/** Oldest first: one session's, or else all. */
export function useOutgoing(sessionId?: string): Outgoing[] {
  const all = useDrafts("outgoing");
  return useMemo(
    () =>
      all
        .filter((one) => sessionId === undefined || one.sessionId === sessionId)
        .sort((a, b) => a.at - b.at),
    [all, sessionId],
  );
}
