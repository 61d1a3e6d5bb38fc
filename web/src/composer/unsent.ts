import type { SendInput } from "stet/client";
import type { UnsentPart } from "./attachments.ts";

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
