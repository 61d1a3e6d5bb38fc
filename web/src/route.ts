import { type MouseEvent, useSyncExternalStore } from "react";

export interface Route {
  /** Null on the page that starts a new session. */
  sessionId: string | null;
  shareToken: string | null;
}

/** Under `npm start`, a tab whose address begins so is the customer's. */
export const CUSTOMER_HOME = "/customer";
export const IS_CUSTOMER_TAB = `${location.pathname}/`.startsWith(`${CUSTOMER_HOME}/`);
export const HOME = IS_CUSTOMER_TAB ? CUSTOMER_HOME : "/";

const PATH = /^(?:\/customer)?\/(s|shared)\/([\w.:~-]+)\/?$/;

export function useRoute(): Route {
  const { pathname, hash } = new URL(useSyncExternalStore(onNavigate, () => location.href));
  const [, kind, sessionId = null] = PATH.exec(pathname) ?? [];
  return { sessionId, shareToken: kind === "shared" ? hash.slice(1) : null };
}

/** An id needs no escaping in a path. */
export function sessionPath(sessionId: string): string {
  return `${IS_CUSTOMER_TAB ? CUSTOMER_HOME : ""}/s/${sessionId}`;
}

/** The token is in the fragment, which a browser sends to no server, so it stays out of logs. */
export function shareUrl(sessionId: string, token: string): string {
  return `${location.origin}/shared/${sessionId}#${token}`;
}

export function navigate(path: string): void {
  if (path !== location.pathname) history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Follows a link without a page load, unless the click asks for a new tab or window. */
export function follow(click: MouseEvent<HTMLAnchorElement>): void {
  if (click.metaKey || click.ctrlKey || click.shiftKey || click.altKey) return;
  click.preventDefault();
  navigate(click.currentTarget.pathname);
}

export function onNavigate(listener: () => void): () => void {
  addEventListener("popstate", listener);
  return () => removeEventListener("popstate", listener);
}
