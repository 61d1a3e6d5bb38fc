import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

/** Gives the run an empty folder for its bundles, so none is older than the run. */
export default function setup(project: TestProject): () => void {
  const folder = mkdtempSync(join(tmpdir(), "stet-bundles-"));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  process.env.STET_TEST_BUNDLES = folder;
  project.onTestsRerun(remove);
  return remove;
}
