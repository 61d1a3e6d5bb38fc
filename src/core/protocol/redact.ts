const MAX_CHARS = 1_000;

/** An error's text, fit to store: no stack, no credentials, and short (T6). */
export function redact(text: string, secrets: string[] = []): string {
  const withoutSecrets = secrets.reduce(
    (rest, secret) => rest.replaceAll(secret, "[redacted]"),
    text,
  );
  return withoutSecrets
    .slice(0, MAX_CHARS)
    .replace(/\n\s*(at |File ").*/s, "")
    .replace(/\b(sk|pk|rk|whsec|stet_wait)[-_][\w*-]{8,}|\beyJ[\w.-]{16,}/g, "[redacted]")
    .replace(
      /\b(bearer\s+|(?:key|token|secret|password)["']?\s*[=:]\s*["']?)[^\s"'&,]{8,}/gi,
      "$1[redacted]",
    )
    .replace(/\b([a-z][a-z0-9+]{1,20}:\/\/)(?:[^\s/@]+@)?([^\s?#]+)\S*/g, "$1$2")
    .toWellFormed();
}
