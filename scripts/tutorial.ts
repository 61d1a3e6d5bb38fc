import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, runNode } from "./run.mjs";

/** A code block whose title names the file of the starter project that it changes. */
const FILE_BLOCK = /^```(\w+) title="(.+)"\n([\s\S]*?)^```/gm;

/** Makes the tutorial's changes to a copy of the starter project, then checks its types and runs its test. */
export async function checkTutorial(project: string): Promise<void> {
  cpSync(join(ROOT, "starter"), project, { recursive: true });
  // Without a manifest of its own, the project finds "stet" through the checkout's.
  rmSync(join(project, "package.json"));

  const page = readFileSync(join(ROOT, "docs/tutorial.md"), "utf8");
  for (const [, language, file = "", code = ""] of page.matchAll(FILE_BLOCK)) {
    const path = join(project, file);
    writeFileSync(path, language === "diff" ? patched(readFileSync(path, "utf8"), code) : code);
  }

  for (const part of [".", "src/worker"]) {
    await runNode("node_modules/typescript/bin/tsc", ["-p", join(project, part)]);
  }
  const config = join(project, "vitest.config.js");
  writeFileSync(config, "export default {};");
  await runNode("node_modules/vitest/vitest.mjs", ["run", "--root", project, "--config", config]);
}

/** Applies a diff of one hunk, which has no header. */
function patched(text: string, diff: string): string {
  const before = diff.replace(/^\+.*\n/gm, "").replace(/^./gm, "");
  const after = diff.replace(/^-.*\n/gm, "").replace(/^./gm, "");
  assert(text.includes(before), `The starter project lacks what the tutorial changes:\n${before}`);
  return text.replace(before, () => after);
}
