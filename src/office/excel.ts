import { strToU8, zipSync } from "fflate";
import readExcelFile from "read-excel-file/universal";
import { type Package, parseXml } from "./package.ts";
import type { TextWriter } from "./text-writer.ts";

// read-excel-file holds a workbook whole, and fills the gaps between its cells.
const MAX_SHEETS_CHARS = 4 * 2 ** 20;
const MAX_SHARED_CHARS = 6 * 2 ** 20;
const MAX_CELLS = 1_000_000;

const SHEETS = /^xl\/worksheets\/[^/]+\.xml$/;
const SHARED = /^xl\/(_rels\/workbook\.xml\.rels|(workbook|styles|sharedStrings)\.xml)$/i;

/** The library gets a new, uncompressed ZIP, which holds only as much as fits in memory. */
export async function writeExcel(file: Package, out: TextWriter): Promise<void> {
  const parts: Record<string, Uint8Array> = {};
  let room = MAX_SHARED_CHARS;
  for (const name of file.names(SHARED)) {
    const xml = await startOf(file, name, room);
    room -= xml.length;
    if (room < 0) throw new Error("The workbook has too many different texts.");
    parts[name] = strToU8(xml);
  }

  // Small sheets go first, and leave the rest of their share to the large ones.
  const sheets = file.names(SHEETS).sort((a, b) => file.sizeOf(a) - file.sizeOf(b));
  let [chars, cells, isCut] = [MAX_SHEETS_CHARS, MAX_CELLS, false];
  for (const [index, name] of sheets.entries()) {
    const share = chars / (sheets.length - index);
    let xml = await startOf(file, name, share);
    if (xml.length > share) [xml, isCut] = [withWholeRows(xml), true];
    chars -= xml.length;
    cells -= await areaOf(xml);
    if (cells < 0) throw new Error("The workbook's cells lie too far apart.");
    parts[name] = strToU8(xml);
  }

  const zip = zipSync(parts, { level: 0 }).buffer as ArrayBuffer;
  for (const { sheet, data } of await readExcelFile(zip)) {
    out.heading(sheet);
    for (const row of data) {
      for (const value of row) {
        out.write(textOf(value));
        out.endCells();
      }
      out.line();
    }
  }
  if (isCut) out.cut("the largest sheets");
}

/** All of a part, or a little more of it than `chars`. */
async function startOf(file: Package, name: string, chars: number): Promise<string> {
  let xml = "";
  for await (const text of file.texts(name)) {
    xml += text;
    if (xml.length > chars) break;
  }
  return xml;
}

/** Closes the start of a sheet after its last whole row. */
function withWholeRows(xml: string): string {
  const prefix = /<(\w+:|)sheetData>/.exec(xml)?.[1] ?? "";
  const [start, end] = [`<${prefix}sheetData>`, `</${prefix}row>`];
  const rows = xml.slice(
    0,
    Math.max(xml.lastIndexOf(end) + end.length, xml.indexOf(start) + start.length),
  );
  return `${rows}</${prefix}sheetData></${prefix}worksheet>`;
}

/** The cells that the library will make of a sheet. An empty row costs about as much as four. */
async function areaOf(xml: string): Promise<number> {
  let [rows, columns, column] = [0, 4, 0];
  await parseXml([xml], {
    open(name, attribute) {
      if (name === "v" || name === "is") columns = Math.max(columns, column);
      if (name !== "row" && name !== "c") return;
      const address = attribute("r") ?? "";
      const letters = [...address.replace(/\d/g, "")];
      column = letters.reduce((sum, letter) => sum * 26 + Math.abs(letter.charCodeAt(0) - 64), 0);
      rows = Math.max(rows, Number(name === "row" ? address : address.slice(letters.length)) || 0);
    },
  });
  return rows * columns;
}

/** A workbook's dates have no zone, and a time of day is stored as a moment on its day zero. */
function textOf(value: unknown): string {
  // Excel shows 15 digits, so a sum such as 0.1 + 0.2 reads as 0.3.
  if (typeof value === "number") return `${Number(value.toPrecision(15))}`;
  if (!(value instanceof Date)) return `${value ?? ""}`.replace(/[\t\r\n]+/g, " ");
  const [day = "", time = ""] = (new Date(Math.round(+value / 1000) * 1000).toJSON() ?? "").split(
    /[T.]/,
  );
  if (day < "1900") return time;
  return time === "00:00:00" ? day : `${day} ${time}`;
}
