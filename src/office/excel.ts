import { strToU8, zipSync } from "fflate";
import readExcelFile from "read-excel-file/universal";
import { type Package, parseXml } from "./package.ts";
import { writeLabelled } from "./paragraphs.ts";
import type { TextWriter } from "./text-writer.ts";

// read-excel-file holds a workbook whole, and fills the gaps between its cells.
const MAX_SHEETS_CHARS = 4 * 2 ** 20;
const MAX_SHARED_CHARS = 6 * 2 ** 20;
const MAX_CELLS = 1_000_000;

const SHEETS = /^xl\/worksheets\/[^/]+\.xml$/;
const SHARED = /^xl\/(_rels\/workbook\.xml\.rels|(workbook|styles|sharedStrings)\.xml)$/i;
/** What a number's format holds besides its fields: quoted or escaped text, colours and locales. */
const LITERALS = /"[^"]*"|[\\_*].|\[(?![hms]+\])[^[\]]*\]|Standard/gi;

/** The library gets a new, uncompressed ZIP, which holds only as much as fits in memory. */
export async function writeExcel(file: Package, out: TextWriter): Promise<void> {
  const parts: Record<string, Uint8Array> = {};
  let room = MAX_SHARED_CHARS;
  for (const name of file.names(SHARED)) {
    const xml = await startOf(file, name, room);
    room -= xml.length;
    if (room < 0) throw new Error("The workbook has too many different texts.");
    parts[name] = strToU8(/styles/i.test(name) ? await withKnownDates(xml) : xml);
  }

  // Small sheets go first, and leave the rest of their share to the large ones.
  const sheets = file.names(SHEETS).sort((a, b) => file.sizeOf(a) - file.sizeOf(b));
  let [chars, cells, isCut] = [MAX_SHEETS_CHARS, MAX_CELLS, false];
  for (const [index, name] of sheets.entries()) {
    const share = chars / (sheets.length - index);
    let xml = await startOf(file, name, share);
    if (xml.length > share) [xml, isCut] = [withWholeRows(xml), true];
    chars -= xml.length;
    xml = withAddresses(xml);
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
  await writeLabelled(file, "comments", file.names(/^xl\/(comments\/)?comments?\d*\.xml$/), out);
  await writeLabelled(file, "drawing", file.names(/^xl\/drawings\/drawing\d*\.xml$/), out);
}

/** The library knows few date formats, and gives a number for the rest. All become its format 14. */
async function withKnownDates(styles: string): Promise<string> {
  const dates = new Set<string | undefined>();
  await parseXml([styles], {
    open(name, attribute) {
      const code = name === "numFmt" ? attribute("formatCode") : undefined;
      if (code && /[dhmsy]/i.test(code.replace(LITERALS, ""))) dates.add(attribute("numFmtId"));
    },
  });
  return styles.replace(/numFmtId="(\d+)"/g, (given, id) =>
    dates.has(id) ? 'numFmtId="14"' : given,
  );
}

/** A row or cell with no address follows the one before it. The library needs every address. */
function withAddresses(sheet: string): string {
  let [row, column] = [0, 0];
  const addressed = (tag: string, start: string, name: string, rest: string): string => {
    const given = /\sr\s*=\s*["']([A-Z]*)(\d+)/.exec(rest);
    if (name === "row") [row, column] = [given ? Number(given[2]) : row + 1, 0];
    else column = given ? columnOf(given[1] ?? "") : column + 1;
    if (given) return tag;
    if (rest.endsWith("/")) return "";
    return `${start} r="${name === "row" ? "" : lettersOf(column)}${row}"${rest}>`;
  };
  // `replace` holds all its matches at once, so it gets a stretch at a time.
  return sheet.replace(/.{1,50000}[^<]*/gs, (stretch) =>
    stretch.replace(/(<(?:\w+:)?(row|c))([\s/][^<>]*|)>/g, addressed),
  );
}

function columnOf(letters: string): number {
  return [...letters].reduce((sum, letter) => sum * 26 + Math.abs(letter.charCodeAt(0) - 64), 0);
}

function lettersOf(column: number): string {
  if (column > 2 ** 14) throw new Error("The workbook's cells lie too far apart.");
  const before = Math.floor((column - 1) / 26);
  return (before > 0 ? lettersOf(before) : "") + String.fromCharCode(column - before * 26 + 64);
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
      const letters = address.replace(/\d/g, "");
      column = columnOf(letters);
      rows = Math.max(rows, Number(name === "row" ? address : address.slice(letters.length)) || 0);
    },
  });
  return rows * columns;
}

/** A workbook's dates have no zone, and a time or duration is stored as a moment after its day zero. */
function textOf(value: unknown): string {
  // Excel shows 15 digits, so a sum such as 0.1 + 0.2 reads as 0.3.
  if (typeof value === "number") return `${Number(value.toPrecision(15))}`;
  if (!(value instanceof Date)) return `${value ?? ""}`.replace(/[\t\r\n]+/g, " ");
  const moment = Math.round(+value / 1000) * 1000;
  const [day = "", time = ""] = (new Date(moment).toJSON() ?? "").split(/[T.]/);
  const hours = Math.floor((moment - Date.UTC(1899, 11, 30)) / 3_600_000);
  if (hours >= 0 && day < "1900-03") return `${hours}`.padStart(2, "0") + time.slice(2);
  return time === "00:00:00" ? day : `${day} ${time}`;
}
