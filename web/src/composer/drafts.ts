import { useSyncExternalStore } from "react";
import type { Attachment } from "./attachments.ts";
import type { Outgoing } from "./unsent.ts";

/** What is kept apart, so that a keystroke does not write the files again. */
interface Fields {
  text: string;
  attachments: Attachment[];
  outgoing: Outgoing;
  /** The version of the file that an edit began with. */
  version: string;
}

type Key = [user: string, name: string, field: keyof Fields];

const STORE = "drafts";
const values = new Map<string, unknown>();
/** The values of a whole field, until one of them changes. */
const lists = new Map<string, unknown[]>();
const listeners = new Set<() => void>();
const otherTabs = new BroadcastChannel("stet.drafts");
let user: string | null = null;
/** Null where the browser allows no storage. Drafts then last as long as the page. */
let database: IDBDatabase | null = null;

otherTabs.onmessage = ({ data: [key, value] }: MessageEvent<[Key, unknown]>) => {
  if (key[0] === user) remember(key, value);
};

/** Loads one user's drafts, and lets go of any other's. They are in IndexedDB, which holds files. */
export async function openDrafts(userId: string): Promise<void> {
  if (user === userId) return;
  const stored = await load(userId).catch(() => []);
  user = userId;
  values.clear();
  lists.clear();
  for (const { key, value } of stored) remember(key, value);
}

/** Deletes the user's drafts. */
export async function closeDrafts(): Promise<void> {
  const store = database?.transaction(STORE, "readwrite").objectStore(STORE);
  if (!store || user === null) return;
  store.delete(keysOf(user));
  user = null;
  await new Promise((resolve) => {
    store.transaction.oncomplete = store.transaction.onabort = resolve;
  });
}

export function readDraft<F extends keyof Fields>(name: string, field: F): Fields[F] | undefined {
  return values.get(`${field} ${name}`) as Fields[F] | undefined;
}

export function readDrafts<F extends keyof Fields>(field: F): Fields[F][] {
  const list =
    lists.get(field) ??
    Array.from(values).flatMap(([key, value]) => (key.startsWith(`${field} `) ? [value] : []));
  lists.set(field, list);
  return list as Fields[F][];
}

/** Undefined deletes it. */
export function writeDraft<F extends keyof Fields>(
  name: string,
  field: F,
  value?: Fields[F],
): void {
  if (user === null) return;
  const key: Key = [user, name, field];
  remember(key, value);
  otherTabs.postMessage([key, value]);
  try {
    const store = database?.transaction(STORE, "readwrite").objectStore(STORE);
    if (value === undefined) store?.delete(key);
    else store?.put({ key, value });
    // Otherwise it commits only once the page has heard back, which a reload would prevent.
    store?.transaction.commit();
  } catch {
    // The browser has closed the database, as it does when site data is cleared.
  }
}

/** Unsent work, which outlasts a reload, a visit to another session and an expired token. */
export function useDraft<F extends keyof Fields>(name: string, field: F): Fields[F] | undefined {
  return useSyncExternalStore(subscribe, () => readDraft(name, field));
}

export function useDrafts<F extends keyof Fields>(field: F): Fields[F][] {
  return useSyncExternalStore(subscribe, () => readDrafts(field));
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function remember([, name, field]: Key, value: unknown): void {
  if (value === undefined) values.delete(`${field} ${name}`);
  else values.set(`${field} ${name}`, value);
  lists.delete(field);
  for (const listener of listeners) listener();
}

async function load(userId: string): Promise<{ key: Key; value: unknown }[]> {
  if (!database) {
    const opening = indexedDB.open("stet");
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "key" });
    database = await resultOf(opening);
  }
  return resultOf(database.transaction(STORE).objectStore(STORE).getAll(keysOf(userId)));
}

/** An array sorts after every string. */
function keysOf(userId: string): IDBKeyRange {
  return IDBKeyRange.bound([userId], [userId, []]);
}

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
