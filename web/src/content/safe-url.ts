const SAFE_PROTOCOLS = ["https:", "http:", "mailto:"];

/** Null for a relative address too: a model has no business linking into this app or its API. */
export function safeUrl(address: string | undefined): URL | null {
  const url = URL.parse(address ?? "");
  return url && SAFE_PROTOCOLS.includes(url.protocol) ? url : null;
}
