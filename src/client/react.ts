"use client";

import type { UIMessage } from "ai";
import {
  useCallback,
  useEffect,
  useInsertionEffect,
  useMemo,
  useRef,
  useState,
  useSyncExternalStore,
} from "react";
import type { StetError } from "../core/protocol/errors.ts";
import type { Client } from "./client.ts";
import type { FileSource } from "./files.ts";
import {
  type DataChunk,
  type LiveSession,
  type SessionActions,
  type SessionOptions,
  type SessionValue,
  UNOPENED_SESSION,
} from "./live-session.ts";
import {
  type ListOptions,
  type LiveSessionList,
  type SessionListValue,
  UNOPENED_LIST,
} from "./session-list.ts";
import { Shared } from "./shared-connection.ts";
import type { Live } from "./store.ts";
import { UNOPENED_WORKSPACE, type WorkspaceActions, type WorkspaceValue } from "./workspace.ts";

interface UseSessionOptions extends SessionOptions {
  /** Hears each transient data chunk. It need not be memoised. */
  onData?: (chunk: DataChunk) => void;
  /** Change it to connect afresh after `closed`, as when access has since been given. */
  attempt?: number;
  /** While true, it connects only for an action. With `create`, the first send creates the session. */
  lazy?: boolean;
}

export type UseSession<State = unknown, M extends UIMessage = UIMessage> = SessionValue<State, M> &
  SessionActions<State, M>;
export type UseSessions = SessionListValue & Pick<LiveSessionList, "loadOlder">;

type SharedSession<State, M extends UIMessage> = Shared<
  SessionValue<State, M>,
  LiveSession<State, M>
>;

/**
 * Follows a session. Components that name the same client and id share one connection, which
 * outlives them while a send is pending. The functions are stable for a client and id.
 */
export function useSession<State, M extends UIMessage>(
  client: Client<State, M>,
  id: string,
  { onData, lazy = false, ...options }: UseSessionOptions = {},
): UseSession<State, M> {
  const shared = useSharedSession(client, id, options);
  const value = useValue<SessionValue<State, M>>(shared, UNOPENED_SESSION, lazy);
  const hears = useLatest(onData);
  useEffect(() => {
    if (!lazy) return shared.watch((session) => session.onData((chunk) => hears.current?.(chunk)));
  }, [shared, hears, lazy]);
  const actions = useMemo(() => actionsOf(shared), [shared]);
  return useMemo(() => ({ ...value, ...actions }), [value, actions]);
}

export type UseWorkspace = WorkspaceValue & WorkspaceActions;

/** Follows a session's files, over the connection that `useSession` has for the same id and `attempt`. */
export function useWorkspace<State, M extends UIMessage>(
  client: Client<State, M>,
  id: string,
  options: Pick<UseSessionOptions, "create" | "attempt"> = {},
): UseWorkspace {
  const shared = useSharedSession(client, id, options);
  const subscribe = useCallback(
    (changed: () => void) => shared.watch(({ workspace }) => workspace.subscribe(changed)),
    [shared],
  );
  const value = useSyncExternalStore(
    subscribe,
    () => shared.source?.workspace.current ?? UNOPENED_WORKSPACE,
    () => UNOPENED_WORKSPACE,
  );
  const actions = useMemo<WorkspaceActions>(
    () => ({
      read: (...given) => shared.during(({ workspace }) => workspace.read(...given)),
      write: (...given) => shared.during(({ workspace }) => workspace.write(...given)),
      remove: (...given) => shared.during(({ workspace }) => workspace.remove(...given)),
      zip: (...given) => shared.during(({ workspace }) => workspace.zip(...given)),
    }),
    [shared],
  );
  return useMemo(() => ({ ...value, ...actions }), [value, actions]);
}

/** Follows the caller's list of sessions, or their team's. The options need not be memoised. */
export function useSessions(client: Client, options: ListOptions = {}): UseSessions {
  const key = JSON.stringify(options);
  const shared = useMemo(
    () =>
      new Shared<SessionListValue, LiveSessionList>(client, key, () =>
        client.sessions(JSON.parse(key)),
      ),
    [client, key],
  );
  const value = useValue(shared, UNOPENED_LIST);
  const loadOlder = useCallback(() => shared.during((list) => list.loadOlder()), [shared]);
  return useMemo(() => ({ ...value, loadOlder }), [value, loadOlder]);
}

/** A file's URL for an `<img>` or a link, while the component is mounted. Null loads nothing. */
export function useFileUrl(
  client: Pick<Client, "fileUrl">,
  sessionId: string,
  source: FileSource | null,
): { url?: string; error?: StetError } {
  const of = typeof source === "string" ? source : source?.url;
  const [loaded, setLoaded] = useState<{ url?: string; error?: StetError; of?: string }>({});
  useEffect(() => {
    if (of === undefined) return;
    const unmounted = new AbortController();
    const { signal } = unmounted;
    client.fileUrl(sessionId, of, signal).then(
      (url) => signal.aborted || setLoaded({ url, of }),
      (error) => signal.aborted || setLoaded({ error, of }),
    );
    return () => {
      unmounted.abort();
      setLoaded({});
    };
  }, [client, sessionId, of]);
  return loaded.of === of ? loaded : {};
}

function useSharedSession<State, M extends UIMessage>(
  client: Client<State, M>,
  id: string,
  { create = false, attempt = 0 }: Pick<UseSessionOptions, "create" | "attempt">,
): SharedSession<State, M> {
  const creates = useLatest(create);
  return useMemo(() => {
    const open = (): LiveSession<State, M> => client.session(id, { create: creates.current });
    return new Shared(
      client,
      `session/${id}/${attempt}`,
      open,
      ({ pending }: SessionValue<State, M>) => pending.length > 0,
    );
  }, [client, id, attempt, creates]);
}

function useValue<Value extends { connection: string }>(
  shared: Shared<Value, Live<Value>>,
  unopened: Value,
  lazy = false,
): Value {
  const subscribe = useCallback(
    (changed: () => void) =>
      lazy ? () => {} : shared.watch((source) => source.subscribe(changed)),
    [shared, lazy],
  );
  return useSyncExternalStore(
    subscribe,
    () => shared.source?.current ?? unopened,
    () => unopened,
  );
}

/** Set before any other effect runs, a child's included, and never by a render that is discarded. */
function useLatest<T>(value: T): { readonly current: T } {
  const ref = useRef(value);
  useInsertionEffect(() => {
    ref.current = value;
  });
  return ref;
}

function actionsOf<State, M extends UIMessage>(
  shared: SharedSession<State, M>,
): SessionActions<State, M> {
  return {
    send(input) {
      const sent = shared.during((session) => session.send(input));
      sent.catch(() => {});
      return sent;
    },
    command: (command, options) => shared.during((session) => session.command(command, options)),

    query: (query) => shared.during((session) => session.query(query)),
    loadOlder: () => shared.during((session) => session.loadOlder()),
    retry: (pendingId) => shared.source?.retry(pendingId),
    dismiss: (pendingId) => shared.source?.dismiss(pendingId),
  };
}
