import { toBase64 } from "@exodus/bytes/base64.js";
import mime from "mime/lite";
import type { Place } from "./said.ts";

export interface GivenFile {
  /** A URL, or base64. Absent if the file is known only by an id at a provider. */
  source: string | null | undefined;
  mediaType?: string | null;
  filename?: string | null;
  /** The type to take if nothing else tells. Providers look at a linked file for themselves. */
  likely?: string;
  providerMetadata?: object | null;
}

/** How base64 starts for the types that formats let a writer leave unsaid. */
const SIGNATURES = Object.entries({
  iVBORw0KGg: "image/png",
  "/9j/": "image/jpeg",
  R0lGOD: "image/gif",
  JVBERi: "application/pdf",
});

/** Adds a file part, or names a file whose content is out of reach. */
export function addFile({ path, into, findings }: Place, file: GivenFile): void {
  const { source, filename, providerMetadata } = file;
  const isUrl = /^(data:|https?:\/\/)/i.test(source ?? "");
  if (!source || (!isUrl && /[^\w+/=\s-]/.test(source))) {
    findings.leftOut.add(path, "a file with neither its data nor an http(s) link");
    return;
  }
  const mediaType = typeOf(source, isUrl, file);
  into.parts.push({
    type: "file",
    mediaType,
    url: isUrl ? source : `data:${mediaType};base64,${standardBase64(source)}`,
    ...(filename && { filename }),
    ...(providerMetadata && { providerMetadata }),
  });
}

/** A text file's content, as a `source`. */
export function encodeBase64(content: string | Uint8Array): string {
  return toBase64(typeof content === "string" ? new TextEncoder().encode(content) : content);
}

/** Python's `encodebytes` wraps lines, and some encoders use the alphabet for URLs. */
function standardBase64(source: string): string {
  return source.replace(/\s+/g, "").replaceAll("-", "+").replaceAll("_", "/");
}

/** The AI SDK allows a bare `image`, and `image/*`, which say no more than the kind. */
function typeOf(
  source: string,
  isUrl: boolean,
  { mediaType, filename, likely }: GivenFile,
): string {
  if (mediaType && /^[^/]+\/[^*]/.test(mediaType)) return mediaType;
  const isImage = (mediaType ?? likely)?.startsWith("image");
  const linked = /^http/i.test(source) && isUrl ? URL.parse(source)?.pathname : undefined;
  const named = mime.getType(filename ?? "") ?? mime.getType(linked ?? "");
  return (
    /^data:([^;,]+)/i.exec(source)?.[1] ??
    SIGNATURES.find(([start]) => source.startsWith(start))?.[1] ??
    (isImage && source.startsWith("UklGR") ? "image/webp" : null) ??
    (isImage && !named?.startsWith("image/") ? "image/jpeg" : named) ??
    likely ??
    "application/octet-stream"
  );
}
