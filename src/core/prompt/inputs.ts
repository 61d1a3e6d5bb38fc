import type { FilePart, FileUIPart, TextPart } from "ai";
import type { Part } from "../protocol/types.ts";
import { clip, fileNote, noted, quote } from "./notes.ts";

/** The files that Anthropic, OpenAI Chat and OpenAI Responses all take. */
const PORTABLE = /^(image\/(png|jpeg|gif|webp)|application\/pdf)$/;
const TEXTUAL = /^text\/|^application\/(.+\+)?(json|xml|yaml)$/;
const BASE64_URL = /^data:[^,]*;base64,([A-Za-z0-9+/]+={0,2})$/;
const TEXT_FILE_CHARS = 200_000;

/**
 * What the model gets of a person's message. Provider metadata and file references are left out:
 * a client wrote them, and through them it could set a message's role or read another's upload.
 */
export function inputContent(parts: Part[]): (TextPart | FilePart)[] {
  return parts.flatMap((part): (TextPart | FilePart)[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text }] : [];
    if (part.type === "file") return [fileContent(part)];
    if (!("data" in part)) return [];
    const text = `The message holds data of type ${quote(part.type)}: ${quote(part.data, Infinity)}`;
    return [{ type: "text", text: noted(text) }];
  });
}

/** The data is a string and not a URL object, so that the prompt survives JSON to a remote runner. */
function fileContent(file: FileUIPart): TextPart | FilePart {
  const { url, filename } = file;
  const mediaType = file.mediaType.toLowerCase().replace(/\s*;.*/s, "");
  const base64 = BASE64_URL.exec(url)?.[1];
  const isLink = /^https?:/i.test(url) && URL.canParse(url);
  if (PORTABLE.test(mediaType) && (base64 || isLink)) {
    const data = base64 ? `data:${mediaType};base64,${base64}` : url;
    return { type: "file", mediaType, data, ...(filename && { filename }) };
  }
  const text = TEXTUAL.test(mediaType) && url.startsWith("data:") ? readText(url, base64) : null;
  if (text === null) return fileNote(file);
  const intro = noted(`The attached file ${quote(filename ?? mediaType)} reads:`);
  return { type: "text", text: `${intro}\n${clip(text, TEXT_FILE_CHARS)}` };
}

function readText(url: string, base64: string | undefined): string | null {
  try {
    if (!base64) return decodeURIComponent(url.slice(url.indexOf(",") + 1));
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
    return new TextDecoder().decode(bytes);
  } catch {
    return null;
  }
}
