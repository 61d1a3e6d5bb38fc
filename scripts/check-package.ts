// Installs the package as a user would, outside the checkout, and runs the README's Worker and the starter on it.
import assert from "node:assert/strict";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { startProvider } from "../test/support/provider.ts";
import { startServer } from "../test/support/server.ts";
import { TEST_SECRET } from "../test/support/tokens.ts";
import { textOf } from "../test/support/watcher.ts";
import { checkStarter, initStarter } from "./check-package/starter.ts";
import { INSTALL_FLAGS, USER_ENV } from "./check-package/user-env.ts";
import { ROOT, run, runNode } from "./run.mjs";
import { sampleProject, samplesOf } from "./samples.ts";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const worker =
  samplesOf("README.md").find(({ code }) => code.includes("defineSession"))?.code ?? "";
assert(worker, "README.md has no sample that calls defineSession.");

function packagesIn(code: string): string[] {
  const specifiers = code.matchAll(
    /^(?:import|export|\})[^"\n]* from "((?:@[\w.-]+\/)?\w[\w.-]*)[/"]/gm,
  );
  return [...new Set([...specifiers].map(([, name]) => name ?? ""))].sort();
}

/** The package names exactly what it imports, so it brings none of the app's dependencies. */
function checkDependencies(): void {
  const built = globSync(join(ROOT, "dist/**/*.{js,ts}")).map((file) => readFileSync(file, "utf8"));
  const declared = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
  assert.deepEqual(packagesIn(built.join("\n")), declared.sort());
}

async function install(folder: string, source: string): Promise<void> {
  const others = [...packagesIn(worker), "@cloudflare/workers-types"]
    .filter((name) => name !== "stet")
    .map((name) => {
      const { version } = JSON.parse(
        readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8"),
      );
      return `${name}@${version}`;
    });
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "worker.ts"), worker);
  writeFileSync(join(folder, "tsconfig.json"), sampleProject("worker", ["worker.ts"]));
  await run("npm", ["install", ...INSTALL_FLAGS, source, ...others], {
    cwd: folder,
    env: USER_ENV,
  });
}

async function checkOtherEntries(folder: string): Promise<void> {
  const entries = ["client", "import", "office", "runner"];
  const script = entries.map((entry) => `await import("stet/${entry}");`).join("");
  await run(process.execPath, ["--input-type=module", "-e", script], { cwd: folder });
  const { metafile } = await build({
    stdin: {
      contents: 'export * from "stet/client"; export * from "stet/react";',
      resolveDir: folder,
    },
    bundle: true,
    write: false,
    metafile: true,
    external: ["react"],
  });
  const heavy = Object.keys(metafile.inputs).filter((path) =>
    /node_modules\/(ai|zod)\//.test(path),
  );
  assert.deepEqual(heavy, [], "The client must load neither ai nor zod.");
}

/** Whatever host the sample calls, the request goes to a model server on loopback. */
async function checkReply(folder: string): Promise<void> {
  const [, className = ""] = /export class (\w+) extends defineSession/.exec(worker) ?? [];
  const [, binding = ""] = /sessions: .*?env\.(\w+)/.exec(worker) ?? [];
  const names = [...worker.matchAll(/env\.(\w+)/g)].map(([, name]) => name);
  const provider = await startProvider();
  provider.script = () => "It stands.";
  const server = await startServer({
    entry: join(folder, "worker.ts"),
    objects: { [binding]: className },
    vars: Object.fromEntries(names.map((name) => [name, TEST_SECRET])),
    outboundTo: provider.url,
  });
  try {
    const ann = server.as("ann");
    assert.equal((await ann.put("/sessions/first")).status, 200);
    const { body } = await ann.post("/sessions/first/messages", { text: "Hello" });
    const { messages } = await (await ann.watch("first")).turnEnded(body.turnId);
    assert.equal(textOf(messages.at(-1)), "It stands.", server.logs.join("\n"));
  } finally {
    await server.stop();
    await provider.stop();
  }
}

const scratch = mkdtempSync(join(tmpdir(), "stet-package-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const tarball = join(scratch, `stet-${manifest.version}.tgz`);
await run("npm", ["pack", "--silent", "--pack-destination", scratch]);
checkDependencies();
await run("npx", ["--no", "--", "publint", "--strict", tarball]);
await run("npx", ["--no", "--", "attw", "--profile", "esm-only", "--no-definitely-typed", tarball]);

const checked: Buffer[] = [];
// The git URL gives the last commit, not the working tree.
const sources = { tarball: `./${basename(tarball)}`, git: `git+${pathToFileURL(ROOT)}` };
for (const [name, source] of Object.entries(sources)) {
  const app = join(scratch, `app-from-${name}`);
  await initStarter(source, app);
  // This holds the whole package as it was installed from that source, with the starter's files.
  const installed = join(app, "vendor", "stet.tgz");
  const bytes = readFileSync(installed);
  if (checked.some((earlier) => earlier.equals(bytes))) {
    console.log(`From ${name}: stet init wrote an app with the same package, byte for byte.`);
    continue;
  }
  checked.push(bytes);

  const folder = join(scratch, name);
  await install(folder, installed);
  await runNode("node_modules/typescript/bin/tsc", ["-p", folder]);
  await checkOtherEntries(folder);
  await checkReply(folder);
  console.log(`From ${name}: the README's Worker type-checks and replies.`);
  await checkStarter(app);
  console.log(`From ${name}: the starter passes its tests, and its page works in Chromium.`);
}
