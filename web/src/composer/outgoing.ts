import { useMemo } from "react";
import type { SendInput } from "stet/client";
import { newId } from "../new-id.ts";
import type { UnsentPart } from "./attachments.ts";
import { readDrafts, useDrafts, writeDraft } from "./drafts.ts";

export type UnsentInput = Omit<SendInput, "id" | "text" | "parts"> & { parts: UnsentPart[] };

/**
 * A message that the client cannot be given yet: its files have to go first, or its session is yet
 * to be opened, or it is behind one of those. It is stored with the drafts, and `Senders` sends it.
 */
export interface Outgoing {
  /** The message's id, which makes it safe to send twice. */
  id: string;
  sessionId: string;
  input: UnsentInput;
  /** Whether its session has yet to be created. */
  create: boolean;
  at: number;
  /** Why a file was refused. It then goes again only when a person asks. */
  error?: string;
}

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
