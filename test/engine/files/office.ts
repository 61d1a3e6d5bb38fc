// Office files with as little in them as their formats allow.
import { zipOf } from "../../support/zip.ts";

const OFFICE = "application/vnd.openxmlformats-officedocument";
export const TYPES = {
  docx: `${OFFICE}.wordprocessingml.document`,
  xlsx: `${OFFICE}.spreadsheetml.sheet`,
  pptx: `${OFFICE}.presentationml.presentation`,
  odt: "application/vnd.oasis.opendocument.text",
  ods: "application/vnd.oasis.opendocument.spreadsheet",
};

export const paragraph = (text) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;

export const docx = (body, more = {}) =>
  zipOf({ "word/document.xml": `<w:document><w:body>${body}</w:body></w:document>`, ...more });

export function links(kind, ...targets) {
  const type = `http://schemas.openxmlformats.org/officeDocument/2006/relationships/${kind}`;
  const each = targets.map((to, n) => `<Relationship Id="r${n}" Type="${type}" Target="${to}"/>`);
  return `<Relationships>${each.join("")}</Relationships>`;
}

/** Style 1 is a date. */
export const xlsx = (rows, more = {}) =>
  zipOf({
    "xl/workbook.xml":
      '<workbook><sheets><sheet name="Sales" sheetId="1" r:id="r0"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": links("worksheet", "worksheets/sheet1.xml").replace(
      "</",
      `${links("styles", "styles.xml").slice(15, -16).replace("r0", "r1")}</`,
    ),
    "xl/styles.xml":
      '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    "xl/worksheets/sheet1.xml": `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
    ...more,
  });

export async function dataUrlOf(file: Blob): Promise<string> {
  return `data:;base64,${Buffer.from(await file.arrayBuffer()).toString("base64")}`;
}
