import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { ROOT } from "./run.mjs";

export interface Sample {
  language: string;
  /** The line of the page that the code starts on. */
  line: number;
  code: string;
}

const PAGES = ["*.md", "docs/**/*.md", "examples/**/README.md"];

function git(...args: string[]): string {
  return execFileSync("git", args, { cwd: ROOT, encoding: "utf8" });
}

/** The pages of the docs, in the working tree or in a commit. */
export function pagesOf(commit?: string): string[] {
  if (!commit) return globSync(PAGES, { cwd: ROOT });
  const paths = git("ls-tree", "-r", "--name-only", commit).split("\n");
  return paths.filter((path) => PAGES.some((pattern) => posix.matchesGlob(path, pattern)));
}

/** The TypeScript blocks of a Markdown page that stand alone. One with a title is a file of the tutorial. */
export function samplesOf(page: string, commit?: string): Sample[] {
  const text = commit ? git("show", `${commit}:${page}`) : readFileSync(join(ROOT, page), "utf8");
  return [...text.matchAll(/^ *```(tsx?|typescript)\b(?! title=).*\n([\s\S]*?)^ *```/gm)].map(
    (match) => ({
      language: match[1] === "tsx" ? "tsx" : "ts",
      line: text.slice(0, match.index).split("\n").length + 1,
      code: match[2] ?? "",
    }),
  );
}

/** The settings of a strict project that uses Stet, in a Worker or outside one. */
export function sampleProject(place: "worker" | "elsewhere", files: string[]): string {
  const compilerOptions = {
    target: "es2024",
    module: "nodenext",
    moduleDetection: "force",
    jsx: "react-jsx",
    strict: true,
    skipLibCheck: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    ...(place === "worker"
      ? { lib: ["es2024"], types: ["@cloudflare/workers-types"] }
      : { lib: ["es2024", "dom"], types: ["node"] }),
  };
  return JSON.stringify({ compilerOptions, files });
}
