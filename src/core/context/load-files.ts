import type { FileUIPart, UIMessage } from "ai";
import { textFileOf } from "../files/documents.ts";
import { filesOf, kindOf, mapFiles } from "../files/file-parts.ts";
import { type Base64Source, withNestedBytes } from "../files/nested.ts";
import { endsOf } from "../files/pieces.ts";
import { bytesOfFile, fileIdOf } from "../files/reference.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { dataUrlOf, essenceOf } from "../protocol/data-url.ts";
import type { GivenPrompt } from "../protocol/reports.ts";
import type { Part } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import { fileNote } from "./notes.ts";
import { prompt } from "./prompt.ts";
import { MAX_CHARS_PER_TOKEN } from "./tokens.ts";

/** A stored text file, inline. Only the ends are read of one that will be clipped to `tokens`. */
export function loadText({ records }: SessionData, file: FileUIPart, tokens: number): Part {
  const id = fileIdOf(file.url);
  if (id === null) return file;
  if (records.files.typeOf(id) === undefined) return fileNote(file);
  const bytes = endsOf(records, id, tokens * MAX_CHARS_PER_TOKEN);
  return { ...file, url: dataUrlOf(file.mediaType, bytes) };
}

/**
 * The stored files that a run is to get, newest first, within the budget. The context has left room for those
 * that a model takes. Any other, which a tool or an agent may want, gets what is left (F2).
 */
export function filesToLoad(
  { records, settings }: SessionData,
  messages: UIMessage[],
): { ids: Set<string>; bytes: number } {
  const files = messages.flatMap(({ parts }) => filesOf(parts)).reverse();
  const isForModel = ({ mediaType }: FileUIPart): number => Number(kindOf(mediaType) !== null);
  const ids = new Set<string>();
  let bytes = 0;
  // A file that is there twice is sent twice, so it counts twice.
  for (const { url } of files.sort((a, b) => isForModel(b) - isForModel(a))) {
    const id = fileIdOf(url);
    if (id === null || records.files.typeOf(id) === undefined) continue;
    if (!ids.has(id) && bytes + bytesOfFile(id) > settings.limits.promptFileBytes) continue;
    ids.add(id);
    bytes += bytesOfFile(id);
  }
  return { ids, bytes };
}

/** The prompt with each of its stored files inline, or replaced by a note. */
export function withFiles<Given extends GivenPrompt>(
  session: SessionData,
  given: Given,
  source: Base64Source,
): Given {
  const isStored = ({ url }: FileUIPart): boolean => fileIdOf(url) !== null;
  if (!given.messages.some(({ parts }) => filesOf(parts).some(isStored))) return given;
  const { ids } = filesToLoad(session, given.messages);
  const base64Of: Base64Source = (id, prefix) => (ids.has(id) ? source(id, prefix) : undefined);
  const load = (file: FileUIPart) => {
    const id = fileIdOf(file.url);
    if (id === null) return file;
    const url = base64Of(id, `data:${essenceOf(file.mediaType)};base64,`);
    if (url === undefined) return textFileOf(file) ? file : fileNote(file);
    return { ...file, url };
  };
  // A tool's `toModelOutput` may be applied again to the output that its files came from.
  const withOutput = (part: Part): Part =>
    isToolPart(part) && filesOf([part]).length > 0
      ? ({ ...part, output: withNestedBytes(part.output, base64Of) } as Part)
      : part;
  const messages = given.messages.map((message) => ({
    ...message,
    parts: mapFiles(message.parts, load).map(withOutput),
  }));
  return { ...given, messages, prompt: prompt(messages) };
}
