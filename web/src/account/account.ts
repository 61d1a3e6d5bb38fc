import { type Client, createClient, type ErrorBody, type ErrorCode, StetError } from "stet/client";
import { closeDrafts, openDrafts } from "../composer/drafts.ts";
import { IS_CUSTOMER_TAB } from "../route.ts";

export const API_URL = "/api";
const TOKEN_KEY = "stet.token";
/** The bearer that `npm start` takes for a customer. */
const DEV_CUSTOMER = "dev-customer";

export interface Account {
  id: string;
  /** Absent for a customer. */
  model?: string;
  /** True only under `npm start`, where no token is needed and a crash can be simulated. */
  dev: boolean;
  /** Absent while teams are off. */
  side?: "operator" | "customer";
  client: Client;
}

/** Asks the Worker who this token names, and keeps the token if it names anyone. */
export async function signIn(token: string | null): Promise<Account> {
  const me = await callApp<Omit<Account, "client">>("GET", "/me", token);
  // Were it kept, it would make a customer of every tab.
  if (token && token !== DEV_CUSTOMER) localStorage.setItem(TOKEN_KEY, token);
  await openDrafts(me.id);
  const side = me.side ?? (me.dev ? "operator" : undefined);
  return { ...me, side, client: createClient({ url: API_URL, token, user: me.id }) };
}

/** Null if a token must be asked for. After a stale one it tries without, since none may be needed. */
export async function resume(
  token = IS_CUSTOMER_TAB ? DEV_CUSTOMER : localStorage.getItem(TOKEN_KEY),
  refused = token,
): Promise<Account | null> {
  try {
    return await signIn(token);
  } catch (error) {
    if ((error as StetError).code !== "unauthenticated") throw error;
    if (IS_CUSTOMER_TAB) {
      location.replace("/");
      return null;
    }
    // Another tab may have signed in while this one was asking.
    const stored = localStorage.getItem(TOKEN_KEY);
    if (stored && stored !== refused) return resume(stored, stored);
    return token ? resume(null, refused) : null;
  }
}

/** Reloads, so that no connection or unsent work is left for the next person. */
export async function signOut({ client }: Account): Promise<void> {
  client.discardUnsent();
  await closeDrafts();
  localStorage.removeItem(TOKEN_KEY);
  location.assign("/");
}

/** A page starts afresh when another tab signs out, and when Back revives it from before. */
export function followOtherTabs(): void {
  addEventListener("storage", ({ key, newValue }) => {
    if ((key === TOKEN_KEY || key === null) && newValue === null) location.reload();
  });
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** Hears when another tab signs in. Returns a function that stops. */
export function onNewToken(listener: () => void): () => void {
  function onStorage({ key, newValue }: StorageEvent): void {
    if (key === TOKEN_KEY && newValue !== null) listener();
  }
  addEventListener("storage", onStorage);
  return () => removeEventListener("storage", onStorage);
}

export function simulateCrash(sessionId: string): Promise<unknown> {
  return callApp("POST", `/dev/sessions/${sessionId}/crash`, null);
}

/** The ready-made Worker's own routes, which the client does not know. */
async function callApp<T>(method: string, path: string, token: string | null): Promise<T> {
  if (/[^!-~]/.test(token ?? "")) throw new StetError("unauthenticated", "That is not a token.");
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(API_URL + path, { method, headers }).catch(() => {
    throw new StetError("unavailable", "No answer.");
  });
  if (response.ok) return response.json();
  const body: { error?: ErrorBody } = await response.json().catch(() => ({}));
  const { code = "unavailable", message = `HTTP ${response.status}.` } = body.error ?? {};
  throw new StetError(code as ErrorCode, message);
}
