import { fromBase64, toBase64 } from "@exodus/bytes/base64.js";
// In a Worker, this entry uses the runtime's own decoders, and leaves out 170 KB of tables.
import { legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding-browser.js";

const BASE64_HEAD = /^data:[^,]*;base64,/i;

/** What follows the comma of a base64 `data:` URL. */
export function base64Of(url: string): string | undefined {
  const head = BASE64_HEAD.exec(url)?.[0];
  return head === undefined ? undefined : url.slice(head.length);
}

/** Normalises a `data:` URL. Some tools write the scheme in capitals, or break the base64 into lines. */
export function plainDataUrl(url: string): string {
  if (!/^data:/i.test(url)) return url;
  const head = BASE64_HEAD.exec(url)?.[0];
  if (head === undefined) return url.replace(/^data:/i, "data:");
  const isPlain = head.startsWith("data:") && head.endsWith("base64,") && !/\s/.test(url);
  return isPlain ? url : head.toLowerCase() + url.slice(head.length).replace(/\s+/g, "");
}

/** The charset that a type states, if there is a decoder for it. */
export function charsetOf(mediaType: string): string | undefined {
  const charset = /;\s*charset="?([\w.:-]{1,40})/i.exec(mediaType)?.[1];
  return charset && normalizeEncoding(charset) ? charset : undefined;
}

export function dataUrlOf(mediaType: string, bytes: Uint8Array): string {
  return `data:${essenceOf(mediaType)};base64,${toBase64(bytes)}`;
}

/** Null if it is not a well-formed `data:` URL. */
export function bytesOfDataUrl(url: string): Uint8Array | null {
  if (!url.startsWith("data:")) return null;
  const base64 = base64Of(url);
  if (base64 !== undefined) return bytesOfBase64(base64);
  try {
    return new TextEncoder().encode(decodeURIComponent(url.slice(url.indexOf(",") + 1)));
  } catch {
    return null;
  }
}

export function bytesOfBase64(base64: string): Uint8Array | null {
  try {
    return fromBase64(base64);
  } catch {
    return null;
  }
}

/** A media type without its parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.toLowerCase().replace(/\s*;.*/s, "");
}

/** Decodes as a browser does: by the BOM, else by the type's charset. Null if the runtime cannot. */
export function textOfBytes(bytes: Uint8Array, mediaType: string): string | null {
  try {
    return legacyHookDecode(bytes, charsetOf(mediaType));
  } catch {
    return null;
  }
}
