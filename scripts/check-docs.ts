// Checks the docs' links, type-checks each TypeScript block against the built package, and runs the tutorial.
// Given a commit, it takes the docs of that one, so that a release's programs still compile.
import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brokenLinksOf } from "./links.ts";
import { ROOT, runNode } from "./run.mjs";
import { pagesOf, sampleProject, samplesOf } from "./samples.ts";
import { checkTutorial } from "./tutorial.ts";

// Inside the checkout, so that "stet" resolves through package.json as it does for a user.
const folder = join(ROOT, ".samples");
const [commit] = process.argv.slice(2);
const pages = pagesOf(commit);
const files = { worker: [] as string[], elsewhere: [] as string[] };
// Its test holds what must not compile, such as a misspelt tool part.
const TYPED_EXAMPLE = "../examples/tested-agent/agent.test.ts";

if (!commit) {
  const broken = pages.flatMap((page) => brokenLinksOf(page).map((link) => `${page}: ${link}`));
  assert(broken.length === 0, `These links lead nowhere:\n${broken.join("\n")}`);
}

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const page of pages) {
  for (const { language, line, code } of samplesOf(page, commit)) {
    const file = `${page.replace(/[\\/]/g, "-")}.${line}.${language}`;
    // The padding makes an error's line number the page's own.
    writeFileSync(join(folder, file), "\n".repeat(line - 1) + code);
    files[/from "(stet|cloudflare:\w+)"/.test(code) ? "worker" : "elsewhere"].push(file);
  }
}

await runNode("scripts/build-package.mjs");
for (const place of ["worker", "elsewhere"] as const) {
  const project = join(folder, `${place}.json`);
  writeFileSync(project, sampleProject(place, [...files[place], TYPED_EXAMPLE]));
  await runNode("node_modules/typescript/bin/tsc", ["-p", project]);
}
if (!commit) await checkTutorial(join(folder, "tutorial"));
rmSync(folder, { recursive: true });
console.log(
  `${files.worker.length + files.elsewhere.length} samples in ${pages.length} pages compile.`,
);
