import type { FileUIPart } from "ai";
import { fileTypeFromBuffer } from "file-type";
import mime from "mime";
import { bytesOfDataUrl, charsetOf, essenceOf } from "../protocol/data-url.ts";
import type { InputPart } from "../protocol/fields.ts";
import { kindOf } from "./file-parts.ts";

/** How much of a file's start tells its type. */
const SNIFFED_BYTES = 4_200;

export const UNKNOWN_TYPE = "application/octet-stream";

const UTF_32_BOM = /^(255,254,0,0|0,0,254,255)$/;

const WELL_FORMED = /^[\w.+-]+\/[\w.+-]+$/;

/** A browser runs no script in these. */
const INERT = /^(image\/(png|jpeg|gif|webp|avif|bmp)|(audio|video)\/[\w.-]+|application\/pdf)$/;

/**
 * Decides a file's media type. A signature in the bytes comes first, because browsers and programs often
 * guess wrongly from the name. Text with no signature gets the first textual type of `given` and
 * the name's (F2).
 */
export async function detectMediaType(
  start: Uint8Array,
  given: string,
  name = "",
): Promise<string> {
  const essence = essenceOf(given).trim();
  const claimed = [essence, mime.getType(name) ?? ""].filter(
    (type) => WELL_FORMED.test(type) && type !== UNKNOWN_TYPE,
  );
  const head = start.subarray(0, SNIFFED_BYTES);
  // No decoder takes UTF-32, and its byte order mark begins as that of UTF-16 does.
  if (UTF_32_BOM.test(head.subarray(0, 4).join())) return UNKNOWN_TYPE;
  const textual = claimed.find((type) => kindOf(type) === "text");
  const stated = charsetOf(given);
  const isText = looksLikeText(head) || /^utf-16/i.test(stated ?? "");
  // Short signatures, such as `BM` and `MZ`, also begin words.
  const found = isText && textual ? undefined : (await fileTypeFromBuffer(head))?.mime;
  if (found && (!isText || kindOf(found) === "file")) return refined(essenceOf(found), claimed);
  if (!isText || (!textual && kindOf(essence) === "file")) return claimed[0] ?? UNKNOWN_TYPE;
  const type = textual ?? claimed.find((each) => each.endsWith("+xml")) ?? "text/plain";
  const charset = stated ?? legacyCharset(head);
  return charset ? `${type}; charset=${charset}` : type;
}

/** Whether a part holds a file inline whose type a model does not take as it stands. */
export function needsTypeDetection(part: InputPart): part is InputPart & FileUIPart {
  return part.type === "file" && part.url.startsWith("data:") && kindOf(part.mediaType) !== "file";
}

/** Detects the type of each such part, as for an upload. */
export function withDetectedTypes(parts: InputPart[]): Promise<InputPart[]> {
  const settle = async (part: InputPart): Promise<InputPart> => {
    if (!needsTypeDetection(part)) return part;
    const { url, mediaType, filename } = part;
    const head = url.slice(0, url.indexOf(",") + 1);
    const start = bytesOfDataUrl(url.slice(0, head.length + (SNIFFED_BYTES / 3) * 4));
    const charset = charsetOf(mediaType) ?? charsetOf(head);
    const given = charset ? `${essenceOf(mediaType)};charset=${charset}` : mediaType;
    return start ? { ...part, mediaType: await detectMediaType(start, given, filename) } : part;
  };
  return Promise.all(parts.map(settle));
}

/** For a container such as ZIP, the claimed type is more exact than the signature. */
function refined(found: string, claimed: string[]): string {
  const isContainer = found === "application/zip" || found === "application/x-cfb";
  const named = claimed.find((type) => kindOf(type) === null);
  return (isContainer && named) || found.replace("image/apng", "image/png");
}

/** The WHATWG's rule for telling text from binary data. */
function looksLikeText(head: Uint8Array): boolean {
  const isBinary = (byte: number): boolean => byte < 32 && ![9, 10, 12, 13, 27].includes(byte);
  return head.length > 0 && (hasUtf16Bom(head) || !head.some(isBinary));
}

function hasUtf16Bom([first, second]: Uint8Array): boolean {
  return (first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff);
}

/** Text that names no charset and is not UTF-8 is read as a browser reads it. */
function legacyCharset(head: Uint8Array): string | undefined {
  try {
    if (!hasUtf16Bom(head))
      new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(head, { stream: true });
    return undefined;
  } catch {
    return "windows-1252";
  }
}

/** The type to serve a file under, so that it can never become a page of ours (F3). */
export function servedType(mediaType: string): string {
  const essence = essenceOf(mediaType);
  if (INERT.test(essence)) return essence;
  if (kindOf(essence) !== "text" || essence.startsWith("image/")) return UNKNOWN_TYPE;
  return `text/plain; charset=${charsetOf(mediaType) ?? "utf-8"}`;
}
