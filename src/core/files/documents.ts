import type { FileUIPart } from "ai";
import { dataUrlOf } from "../protocol/data-url.ts";
import type { Part } from "../protocol/types.ts";
import { kindOf } from "./file-parts.ts";

/** An attachment, which a reader takes a stretch at a time so that it need not hold all of it. */
export interface DocumentFile {
  /** In lower case, without parameters. */
  mediaType: string;
  size: number;
  slice(start: number, end: number): Uint8Array;
}

/** Turns attachments that no model takes into text. `stet/office` exports one. */
export interface DocumentReader {
  accepts(mediaType: string): boolean;
  /** If it throws, the model is told that the file cannot be shown. */
  read(file: DocumentFile, maxChars: number): Promise<string>;
}

/** A document with the text that was read from it. The store takes a long text, as it does any file (F2). */
export function withText(file: FileUIPart, text: string): FileUIPart {
  const textUrl = dataUrlOf("text/plain", new TextEncoder().encode(text));
  return { ...file, providerMetadata: { stet: { textUrl } } };
}

/** The text that was read from a document, as a file of the same name. */
export function textFileOf(part: Part): FileUIPart | undefined {
  if (part.type !== "file" || kindOf(part.mediaType) !== null) return undefined;
  const url = part.providerMetadata?.stet?.textUrl;
  if (typeof url !== "string") return undefined;
  return { type: "file", mediaType: "text/plain", filename: part.filename, url };
}
