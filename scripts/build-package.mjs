// Plain JavaScript, because npm runs it on the user's own Node when it installs Stet from git.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT, runNode } from "./run.mjs";

rmSync(join(ROOT, "dist"), { recursive: true, force: true });
// Workers, browsers and Node declare the same globals differently, so each part is compiled apart.
for (const part of ["worker", "client", "testing"]) {
  await runNode("node_modules/typescript/bin/tsc", ["-p", `scripts/tsconfig.${part}.json`]);
}
