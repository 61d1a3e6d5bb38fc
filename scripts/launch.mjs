// Runs a script from a fresh clone: gets a new enough Node and the packages first, if need be.
// It is plain JavaScript with no dependencies, because it has to start on an old Node.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ensureNewEnoughNode, OFFLINE, stopWithParent } from "../src/cli/toolchain.mjs";
import { ROOT, run } from "./run.mjs";

/** Whether each direct dependency is there, at the version that the lockfile names. */
function isInstalled() {
  const read = (path) => JSON.parse(readFileSync(join(ROOT, path), "utf8"));
  const { packages } = read("package-lock.json");
  const { dependencies, devDependencies } = packages[""];
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    const wanted = packages[`node_modules/${name}`].version;
    return existsSync(join(ROOT, manifest)) && read(manifest).version === wanted;
  });
}

stopWithParent();
const node = await ensureNewEnoughNode(ROOT);
if (!isInstalled()) {
  const shell = process.platform === "win32";
  // Its report goes to stderr, so that a script's own output can be captured.
  await run("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"], { shell, stdio: [0, 2, 2] });
}
await run(node, process.argv.slice(2), { env: { ...OFFLINE, ...process.env } });
