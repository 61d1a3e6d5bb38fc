import type { ReactNode } from "react";
import { safeUrl } from "./safe-url.ts";

/** A link that a model or another user wrote. An unsafe one is only its text. */
export function Link({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  const url = safeUrl(href);
  if (!url) return children;
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
