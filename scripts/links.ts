import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./run.mjs";

/** A page without its code blocks, in which a `#` starts no heading. */
function proseOf(path: string): string {
  return readFileSync(path, "utf8").replace(/^ *```[\s\S]*?^ *```/gm, "");
}

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(path: string): string[] {
  return [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

/** The relative links of a Markdown page that lead to no file, or to no heading in it. */
export function brokenLinksOf(page: string): string[] {
  const source = join(ROOT, page);
  const links = [...proseOf(source).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)];
  return links
    .map(([, link = ""]) => link)
    .filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(source), path) : source;
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
}
