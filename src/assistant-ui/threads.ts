import type { ExternalStoreThreadListAdapter } from "@assistant-ui/react";
import { useMemo, useState } from "react";
import type { Client } from "../client/index.ts";
import { type UseSessions, useSessions } from "../client/react.ts";

export interface ThreadChoice {
  /** The session to show, or null for a new thread. The thread list can move to another one. */
  sessionId?: string | null;
  /** Hears each move to another session, or to a new thread (null). Keep the id in the page's URL. */
  onSessionChange?(sessionId: string | null): void;
}

interface CurrentThread {
  id: string;
  /** True until its first message, which creates its session. */
  isNew: boolean;
  open(sessionId: string | null): void;
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP. */
function newSessionId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function threadOf(sessionId: string | null): { id: string; isNew: boolean } {
  return { id: sessionId ?? newSessionId(), isNew: sessionId === null };
}

export function useCurrentThread({
  sessionId = null,
  onSessionChange,
}: ThreadChoice): CurrentThread {
  const [thread, setThread] = useState(() => threadOf(sessionId));
  const [given, setGiven] = useState(sessionId);
  if (given !== sessionId) {
    setGiven(sessionId);
    if (sessionId !== (thread.isNew ? null : thread.id)) setThread(threadOf(sessionId));
  }
  return {
    ...thread,
    open(id) {
      setThread(threadOf(id));
      onSessionChange?.(id);
    },
  };
}

/** The caller's sessions as threads. The list is empty if the Worker has no directory. */
export function useThreadList(
  client: Client,
  current: CurrentThread,
  report: (error: unknown) => void,
): { adapter: ExternalStoreThreadListAdapter; list: UseSessions } {
  const list = useSessions(client);
  const { sessions, connection } = list;
  const threads = useMemo(
    () =>
      sessions?.map((summary) => ({
        status: "regular" as const,
        id: summary.id,
        remoteId: summary.id,
        title: summary.title ?? undefined,
        custom: { summary },
      })) ?? [],
    [sessions],
  );
  const adapter: ExternalStoreThreadListAdapter = {
    threadId: current.id,
    threads,
    isLoading: sessions === null && connection !== "closed",
    onSwitchToThread: current.open,
    onSwitchToNewThread: () => current.open(null),
    onRename: (id, title) => client.command(id, { type: "rename", title }).then(() => {}, report),
    onDelete: (id) =>
      client.command(id, { type: "delete" }).then(() => {
        if (id === current.id) current.open(null);
      }, report),
  };
  return { adapter, list };
}
