import { expect, test } from "vitest";
import { officeReader } from "../../../src/office/index.ts";
import { zipOf } from "../../support/zip.ts";
import { docx, links, paragraph, TYPES, xlsx } from "./office.ts";

async function read(kind: keyof typeof TYPES, file: Blob, maxChars = 10_000): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const slice = (start, end) => bytes.slice(start, end);
  return officeReader.read({ mediaType: TYPES[kind], size: bytes.length, slice }, maxChars);
}

test("Word: paragraphs, lists, tables and footnotes, without deleted or doubled text", async () => {
  const row = (...cells) => `<w:tr>${cells.map((cell) => `<w:tc>${cell}</w:tc>`).join("")}</w:tr>`;
  const body = [
    "<w:p><w:r><w:t>Fish &amp; </w:t></w:r><w:del><w:delText>rice</w:delText></w:del><w:t>chips</w:t></w:p>",
    "<w:p><w:pPr><w:tabs><w:tab/></w:tabs><w:numPr/></w:pPr><w:t>Salt</w:t></w:p>",
    `<mc:Choice>${paragraph("Boxed")}</mc:Choice><mc:Fallback>${paragraph("Boxed")}</mc:Fallback>`,
    row(paragraph("a") + paragraph("b"), "<w:p/>", paragraph("c")),
    row(`<w:gridSpan w:val="2"/>${paragraph("wide")}`, paragraph("d")),
    row("<w:p/>", paragraph("e")),
  ];
  const notes = {
    "word/footnotes.xml": `<w:p/>${paragraph("A note")}`,
    "word/header1.xml": "<w:p/>",
  };
  expect(await read("docx", await docx(body.join(""), notes))).toBe(
    "Fish & chips\n- Salt\nBoxed\na b\t\tc\nwide\t\td\n\te\n[footnotes] A note",
  );
});

test("Excel: columns stay in place, and dates and sums read as they are shown", async () => {
  const rows =
    '<row r="1"><c r="A1" t="inlineStr"><is><t>Day</t></is></c><c r="C1"><f>A2</f><v>0.30000000000000004</v></c></row>' +
    '<row r="5"><c r="B5" s="1"><v>46082</v></c><c r="C5" s="1"><v>0.5</v></c></row>';
  expect(await read("xlsx", await xlsx(rows))).toBe("# Sales\nDay\t\t0.3\n\t2026-03-01\t12:00:00");
});

test("Excel: a sheet that is too large gives its first rows, and says so", async () => {
  const padding = " ".repeat(2 ** 20);
  const rows = [1, 2, 3, 4, 5, 6].map((n) => `<row r="${n}"><c r="A${n}"><v>${n}</v></c></row>`);
  expect(await read("xlsx", await xlsx(rows.join(padding)))).toMatch(
    /^# Sales\n1\n2\n3\n4\n(5\n)?\[The rest of the largest sheets is left out/,
  );
});

test("PowerPoint: slides come in the order that they are shown, with their notes", async () => {
  const file = await zipOf({
    "ppt/presentation.xml": '<p:sldIdLst><p:sldId r:id="r1"/><p:sldId r:id="r0"/></p:sldIdLst>',
    "ppt/_rels/presentation.xml.rels": links(
      "slide",
      "slides/slide1.xml",
      "/ppt/slides/slide2.xml",
    ),
    "ppt/slides/slide1.xml": paragraph("Last"),
    "ppt/slides/slide2.xml": paragraph("First"),
    "ppt/slides/_rels/slide2.xml.rels": links("notesSlide", "../notesSlides/notesSlide1.xml"),
    "ppt/notesSlides/notesSlide1.xml": paragraph("Smile"),
  });
  expect(await read("pptx", file)).toBe("# Slide 1\nFirst\n[notes] Smile\n\n# Slide 2\nLast");
});

test("OpenDocument: repeated cells and rows are written out, unless they are empty", async () => {
  const cell = (count, text) =>
    `<table:table-cell table:number-columns-repeated="${count}"><text:p>${text}</text:p></table:table-cell>`;
  const row = (count, cells) =>
    `<table:table-row table:number-rows-repeated="${count}">${cells}</table:table-row>`;
  const rows = row(2, cell(2, "") + cell(2, "7") + cell(16_000, "")) + row(1_000_000, cell(9, ""));
  const file = await zipOf({
    "content.xml": `<table:table table:name="Stock">${rows}</table:table>`,
  });
  expect(await read("ods", file)).toBe("# Stock\n\t\t7\t7\n\t\t7\t7");
});

test("Excel: a row or cell with no address follows the one before it", async () => {
  const rows =
    '<row><c><v>1</v></c><c/><c><v>2</v></c></row><row r="3"><c r="Z3"/><c><v>3</v></c></row>';
  expect(await read("xlsx", await xlsx(rows))).toBe(`# Sales\n1\t\t2\n${"\t".repeat(26)}3`);
});

test.each([
  ["dd&quot;-&quot;mm&quot;-&quot;yyyy", 46082, "2026-03-01"],
  ["yyyymmdd\\ hhmm", 46082.5, "2026-03-01 12:00:00"],
  ["[$-409]d\\ mmm;@", 46082, "2026-03-01"],
  ["[h]:mm", 1.5, "36:00:00"],
  ["0&quot; days&quot;;[Red]\\-0\\d", 46082, "46082"],
  ["#,##0.00_ [$USD]", 46082, "46082"],
  ["General", 46082, "46082"],
])("Excel: with the format %s, %d reads as %s", async (code, value, expected) => {
  const styles = `<styleSheet><numFmts><numFmt numFmtId="59" formatCode="${code}"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="59"/></cellXfs></styleSheet>`;
  const file = await xlsx(`<row r="1"><c r="A1" s="1"><v>${value}</v></c></row>`, {
    "xl/styles.xml": styles,
  });
  expect(await read("xlsx", file)).toBe(`# Sales\n${expected}`);
});

test("comments, text boxes and SmartArt are read, and a slide's number is not", async () => {
  const comment = (text) => `<comment><text><t>${text}</t></text></comment>`;
  const workbook = await xlsx('<row r="1"><c r="A1"><v>1</v></c></row>', {
    "xl/comments1.xml": comment("Check") + comment("Done"),
    "xl/drawings/drawing1.xml": paragraph("Boxed"),
  });
  expect(await read("xlsx", workbook)).toBe("# Sales\n1\n[comments] Check\nDone\n[drawing] Boxed");
  const boxed = `<w:p><w:t>Before</w:t><w:txbxContent>${paragraph("Boxed")}</w:txbxContent></w:p>`;
  const document = await docx(boxed, { "word/diagrams/data1.xml": paragraph("Plan") });
  expect(await read("docx", document)).toBe("Before\nBoxed\n[diagram] Plan");
  const slides = await zipOf({
    "ppt/presentation.xml": '<p:sldId r:id="r0"/>',
    "ppt/_rels/presentation.xml.rels": links("slide", "slides/slide1.xml"),
    "ppt/slides/slide1.xml": '<a:p><a:fld type="slidenum"><a:t>1</a:t></a:fld></a:p>',
    "ppt/slides/_rels/slide1.xml.rels": links(
      "any",
      "../diagrams/data1.xml",
      "../comments/comment1.xml",
    ),
    "ppt/diagrams/data1.xml": paragraph("Plan"),
    "ppt/comments/comment1.xml": "<p:cm><p:text>Why?</p:text></p:cm>",
  });
  expect(await read("pptx", slides)).toBe("# Slide 1\n[diagram] Plan\n[comments] Why?");
});

test("OpenDocument: a footnote's mark and a comment's author do not run into the sentence", async () => {
  const note =
    "<text:note><text:note-citation>1</text:note-citation><text:p>With tax</text:p></text:note>";
  const comment =
    "<office:annotation><dc:creator>Ann</dc:creator><text:p>Sure?</text:p></office:annotation>";
  const file = await zipOf({
    "content.xml": `<text:p>Pay 100${note} by May${comment}.</text:p>`,
    "styles.xml": "<style:header><text:p>Draft</text:p></style:header>",
  });
  expect(await read("odt", file)).toBe(
    "Pay 100 [note: With tax] by May [comment: Sure?].\n[headers and footers] Draft",
  );
});

test("a long document is cut, and says so", async () => {
  const text = await read("docx", await docx(paragraph("word").repeat(100_000)), 12);
  expect(text).toBe("word\nword\nwo\n[The rest of the file is left out, because it is too long.]");
});

test.each([
  ["no ZIP", "docx", async () => new Blob(["\xd0\xcf encrypted"]), /not recognized/],
  ["a cut ZIP", "docx", async () => (await docx(paragraph("a"))).slice(0, -9), /./],
  ["another ZIP", "docx", () => zipOf({ "a.txt": "a" }), /lacks/],
  ["a bomb", "docx", () => docx(`<a/>${" ".repeat(2 ** 16)}`.repeat(550)), /unpacks to too much/],
  ["one endless value", "docx", () => docx("a".repeat(3 * 2 ** 20)), /too long/],
  ["deep XML", "docx", () => docx("<a>".repeat(1_000)), /too deeply/],
  ["a far cell", "xlsx", () => xlsx('<row><c r="XFD999999"><v>1</v></c></row>'), /far apart/],
] as const)("%s is refused", async (_, kind, make, message) => {
  await expect(read(kind, await make())).rejects.toThrow(message);
});
