import type { Package } from "./package.ts";
import type { TextWriter } from "./text-writer.ts";

/** These hold a second copy of other text, text that was moved or deleted, or settings. */
const SKIPPED = new Set(["Fallback", "moveFrom", "tracked-changes", "tabs", "tabLst", "pPrChange"]);
const CELLS = new Set(["tc", "table-cell", "covered-table-cell"]);
const ROWS = new Set(["tr", "table-row"]);
const BREAKS = new Set(["br", "cr", "line-break"]);
const PARAGRAPHS = new Set(["p", "h", "comment", "cm"]);
/** OpenDocument puts footnotes and comments inside the sentence that they belong to. */
const ASIDES = new Set(["note", "annotation"]);
/** Text boxes and pictures, which can also lie inside a sentence. */
const FRAMES = new Set(["frame", "txbxContent"]);

/** What a slide may link to that holds text. Word keeps SmartArt under the same name. */
const SLIDE_PARTS = {
  diagram: /diagrams\/data\d*\.xml$/,
  notes: /notesSlides\/.*\.xml$/,
  comments: /comments\/.*\.xml$/,
};

/**
 * Writes the paragraphs and tables of one part. Word, PowerPoint and OpenDocument all have them
 * under much the same names. The first two keep text in `t`, and the last in the paragraph itself.
 */
async function writeParagraphs(
  file: Package,
  part: string,
  out: TextWriter,
  textElements = ["t"],
): Promise<void> {
  let [skipped, inText, asides, slides] = [0, 0, 0, 0];
  /** `inText` around each open aside and frame. Their marks, authors and dates are not text. */
  const outer: number[] = [];
  /** The open cells and rows. OpenDocument writes equal neighbours once, with their number. */
  const open: { mark: number; count: number; span?: number }[] = [];
  const endLine = (start?: string): void =>
    open.length + asides > 0 ? out.space() : out.line(start);
  await file.parse(part, {
    isDone: () => out.isFull,
    open(name, attribute) {
      const isSlideNumber = name === "fld" && attribute("type") === "slidenum";
      if (skipped > 0 || SKIPPED.has(name) || isSlideNumber) skipped++;
      else if (textElements.includes(name)) inText++;
      else if (ASIDES.has(name) || FRAMES.has(name)) {
        if (FRAMES.has(name)) endLine();
        else {
          if (inText > 0) out.space();
          out.write(name === "note" ? "[note: " : "[comment: ");
          asides++;
        }
        outer.push(inText);
        inText = 0;
      } else if (BREAKS.has(name)) endLine();
      else if (name === "tab") out.write(open.length > 0 ? " " : "\t");
      else if (name === "s") out.write(" ");
      else if (name === "noBreakHyphen") out.write("-");
      else if (name === "numPr" || name === "list-item") endLine("- ");
      else if (name === "page") out.heading(`Slide ${++slides}`);
      else if (name === "table" && open.length === 0)
        out.heading(attribute("table:name") ?? "Table");
      else if (CELLS.has(name) || ROWS.has(name)) {
        if (open.length === 0) out.line();
        const count = attribute(`table:number-${ROWS.has(name) ? "rows" : "columns"}-repeated`);
        open.push({ mark: out.mark, count: Math.max(1, Number(count) || 1) });
      } else if (name === "gridSpan") {
        const cell = open.at(-1);
        if (cell) cell.span = Math.max(0, Number(attribute("w:val")) - 1 || 0);
      }
    },
    text(text) {
      if (inText > 0 && skipped === 0) out.write(text);
    },
    close(name) {
      if (skipped > 0) {
        skipped--;
        return;
      }
      if (textElements.includes(name)) inText--;
      if (PARAGRAPHS.has(name)) endLine();
      if (ASIDES.has(name) || FRAMES.has(name)) inText = outer.pop() ?? 0;
      if (ASIDES.has(name)) {
        asides--;
        out.append("]");
        if (inText === 0) out.space();
      }
      if (!CELLS.has(name) && !ROWS.has(name)) return;
      const { mark = 0, count = 1, span = 0 } = open.pop() ?? {};
      const isRow = ROWS.has(name);
      const text = count > 1 ? out.since(mark).replace(isRow ? /^\n/ : /^\s+/, "") : "";
      const separate = (cells = 1): void => (isRow ? endLine() : out.endCells(cells));
      for (let copy = 1; text && copy < count && !out.isFull; copy++) {
        separate();
        out.write(text);
      }
      separate(text ? 1 : count + span);
    },
  });
}

/** Writes parts that lie beside the main text, each after the name of their kind. */
export async function writeLabelled(
  file: Package,
  label: string,
  parts: string[],
  out: TextWriter,
): Promise<void> {
  for (const part of parts) {
    out.label(label);
    // PowerPoint's older comments keep their words in `text`.
    await writeParagraphs(file, part, out, part.startsWith("ppt/") ? ["t", "text"] : ["t"]);
  }
}

export async function writeWord(file: Package, out: TextWriter): Promise<void> {
  await writeParagraphs(file, file.names(/^word\/document\d*\.xml$/)[0] ?? "", out);
  for (const kind of ["footnotes", "endnotes", "comments", "header", "footer"]) {
    await writeLabelled(file, kind, file.names(new RegExp(`^word/${kind}\\d*\\.xml$`)), out);
  }
  await writeLabelled(file, "diagram", file.names(SLIDE_PARTS.diagram), out);
}

export async function writePowerPoint(file: Package, out: TextWriter): Promise<void> {
  const links = await linksOf(file, "ppt/presentation.xml");
  const slides: string[] = [];
  // The order of the slides is here, and not in their parts' names.
  await file.parse("ppt/presentation.xml", {
    open(name, attribute) {
      const slide = name === "sldId" && links.get(attribute("r:id"));
      if (slide && !slides.includes(slide)) slides.push(slide);
    },
  });
  for (const [index, slide] of slides.entries()) {
    if (out.isFull) return;
    out.heading(`Slide ${index + 1}`);
    await writeParagraphs(file, slide, out);
    const linked = [...new Set((await linksOf(file, slide)).values())];
    for (const [label, pattern] of Object.entries(SLIDE_PARTS)) {
      await writeLabelled(
        file,
        label,
        linked.filter((part) => pattern.test(part)),
        out,
      );
    }
  }
}

export async function writeOpenDocument(
  file: Package,
  out: TextWriter,
  mediaType: string,
): Promise<void> {
  await writeParagraphs(file, "content.xml", out, ["p", "h"]);
  // In a sheet or a presentation, this part holds only placeholders.
  if (!mediaType.includes(".text") || !file.has("styles.xml")) return;
  out.label("headers and footers");
  await writeParagraphs(file, "styles.xml", out, ["p", "h"]);
}

/** The parts that a part refers to, by the id that it uses for each. */
async function linksOf(file: Package, part: string): Promise<Map<unknown, string>> {
  const links = new Map<unknown, string>();
  const list = part.replace(/[^/]*$/, "_rels/$&.rels");
  if (!file.has(list)) return links;
  await file.parse(list, {
    open(_, attribute) {
      const target = URL.parse(attribute("Target") ?? "", `file:///${part}`)?.pathname.slice(1);
      if (target && file.has(target) && links.size < 10_000) links.set(attribute("Id"), target);
    },
  });
  return links;
}
