import type { FilePart, FileUIPart, TextPart } from "ai";
import { textFileOf } from "../files/documents.ts";
import { kindOf } from "../files/file-parts.ts";
import { fileIdOf } from "../files/reference.ts";
import { base64Of, bytesOfDataUrl, essenceOf, textOfBytes } from "../protocol/data-url.ts";
import type { Part } from "../protocol/types.ts";
import { disarm, fileNote, noted, quote } from "./notes.ts";

const NOT_BASE64 = /[^A-Za-z0-9+/=]/;

/**
 * What the model gets of a person's message. Provider metadata and file references are left out:
 * a client wrote them, and through them it could set a message's role or read another's upload.
 */
export function inputContent(parts: Part[]): (TextPart | FilePart)[] {
  return parts.flatMap((part): (TextPart | FilePart)[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text }] : [];
    // `givenMessages` has put a document's text after it.
    if (part.type === "file") return textFileOf(part) ? [] : [fileContent(part)];
    if (!("data" in part)) return [];
    const text = `The message holds data of type ${quote(part.type)}: ${quote(part.data, Infinity)}`;
    return [{ type: "text", text: noted(disarm(text)) }];
  });
}

/** The data is a string and not a URL object, so that the prompt survives JSON to a remote runner. */
function fileContent(file: FileUIPart): TextPart | FilePart {
  const { url, filename } = file;
  const mediaType = essenceOf(file.mediaType);
  const kind = kindOf(mediaType);
  const content = { type: "file", mediaType, data: url, ...(filename && { filename }) } as const;
  // A prompt that is read back names its stored files, and does not load them (M8).
  if (kind !== null && fileIdOf(url) !== null) return content;
  if (kind !== "file") return kind === "text" ? fileAsText(file) : fileNote(file);
  const base64 = base64Of(url);
  if (!base64) return /^https?:/i.test(url) && URL.canParse(url) ? content : fileNote(file);
  if (NOT_BASE64.test(base64)) return fileNote(file);
  const head = `data:${mediaType};base64,`;
  return url.startsWith(head) ? content : { ...content, data: head + base64 };
}

/** A text file as its text, or a note if it cannot be read (F2). */
export function fileAsText(file: FileUIPart): { type: "text"; text: string } {
  const { url, mediaType, filename } = file;
  const bytes = bytesOfDataUrl(url);
  // Bytes that were written out in the URL itself are UTF-8. A charset may be named in either place.
  const type = base64Of(url) === undefined ? "" : `${mediaType};${url.slice(0, url.indexOf(","))}`;
  const text = bytes && textOfBytes(bytes, type);
  if (text === null) return fileNote(file);
  const intro = noted(
    `The attached file ${disarm(quote(filename ?? essenceOf(mediaType)))} reads:`,
  );
  return { type: "text", text: `${intro}\n${disarm(text)}` };
}
