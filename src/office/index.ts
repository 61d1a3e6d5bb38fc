import type { DocumentReader } from "../core/files/documents.ts";
import { writeExcel } from "./excel.ts";
import { Package } from "./package.ts";
import { writeOpenDocument, writePowerPoint, writeWord } from "./paragraphs.ts";
import { TextWriter } from "./text-writer.ts";

export type { DocumentFile, DocumentReader } from "../core/files/documents.ts";

/** Each covers templates, and files with macros, too. No macro or formula is run. */
const FORMATS = [
  { type: /\.wordprocessingml\.|\.ms-word\..*macroenabled/, write: writeWord },
  { type: /\.spreadsheetml\.|\.ms-excel\.(sheet|template)\.macroenabled/, write: writeExcel },
  { type: /\.presentationml\.|\.ms-powerpoint\..*macroenabled/, write: writePowerPoint },
  { type: /\.opendocument\.(text|spreadsheet|presentation)/, write: writeOpenDocument },
];

/** Reads Word, Excel, PowerPoint and OpenDocument files. Give it to `defineSession` as `documents`. */
export const officeReader: DocumentReader = {
  accepts: (mediaType) => FORMATS.some(({ type }) => type.test(mediaType)),
  async read(file, maxChars) {
    const out = new TextWriter(maxChars);
    const format = FORMATS.find(({ type }) => type.test(file.mediaType));
    await format?.write(await Package.open(file), out, file.mediaType);
    return out.toString();
  },
};
