import { toBase64 } from "@exodus/bytes/base64.js";
import { bytesOfBase64 } from "./data-url.ts";
import { refuse } from "./errors.ts";
import type { FileContent } from "./workspace.ts";

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Null unless the bytes are UTF-8 with no NUL. Encoding the text again gives the same bytes. */
export function textOf(bytes: Uint8Array): string | null {
  try {
    return bytes.includes(0) ? null : decoder.decode(bytes);
  } catch {
    return null;
  }
}

export function contentOf(bytes: Uint8Array): FileContent {
  const text = textOf(bytes);
  return text === null ? { base64: toBase64(bytes) } : { text };
}

export function bytesOfContent({ text, base64 }: { text?: string; base64?: string }): Uint8Array {
  if (base64 === undefined) return new TextEncoder().encode(text);
  return bytesOfBase64(base64) ?? refuse("invalid", "base64: not base64.");
}
