import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build, type Metafile, transform } from "esbuild";

export const ROOT = join(import.meta.dirname, "../..");
const PEER = join(ROOT, "bench/peer");

const bundles = new Map<string, Promise<string>>();

/** A Worker under bench/, such as `stet/worker`, as one module. Both sides get the same settings. */
export function bundle(worker: string): Promise<string> {
  const script = bundles.get(worker) ?? buildWorker(worker);
  bundles.set(worker, script);
  return script;
}

async function buildWorker(worker: string): Promise<string> {
  const source = readFileSync(join(import.meta.dirname, "clamped-clock.ts"));
  const clock = await transform(source, { loader: "ts", format: "iife" });
  const { outputFiles } = await build({
    entryPoints: [join(ROOT, "bench", `${worker}.ts`)],
    banner: { js: clock.code },
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
    alias: { path: "node:path", os: "node:os" },
    logLevel: "error",
  });
  return outputFiles.map(({ text }) => text).join("");
}

export const COMPATIBILITY_DATE = "2026-10-01";

export interface Upload {
  gzippedBytes: number;
  /** Each source file's share, before compression. */
  files: [path: string, bytes: number][];
}

/** What `wrangler deploy --minify` would upload. Nothing is uploaded. */
export function uploadOf(worker: string, flags: string[] = []): Upload {
  const folder = mkdtempSync(join(tmpdir(), "stet-bench-"));
  const config = {
    name: "bench",
    main: join(ROOT, "bench", `${worker}.ts`),
    compatibility_date: COMPATIBILITY_DATE,
    compatibility_flags: flags,
  };
  try {
    writeFileSync(join(folder, "wrangler.json"), JSON.stringify(config));
    const wrangler = join(ROOT, "node_modules/wrangler/bin/wrangler.js");
    const args = [wrangler, "deploy", "--dry-run", "--minify", "--outdir", ".", "--metafile"];
    execFileSync(process.execPath, args, { cwd: folder, stdio: "pipe" });
    const read = (name: string): string => readFileSync(join(folder, name), "utf8");
    const { outputs }: Metafile = JSON.parse(read("bundle-meta.json"));
    const inputs = Object.values(outputs).flatMap(({ inputs }) => Object.entries(inputs));
    return {
      gzippedBytes: gzipSync(read(`${basename(worker)}.js`)).length,
      files: inputs.map(([path, { bytesInOutput }]) => [path, bytesInOutput]),
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The installed version of a package, of Stet's or of the peer's. */
export function versionOf(name: string, side: "stet" | "peer" = "stet"): string | undefined {
  const manifest = join(side === "peer" ? PEER : ROOT, "node_modules", name, "package.json");
  return existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")).version : undefined;
}

/** The peer's packages have a lockfile of their own, so that they stay out of Stet's. */
export function installPeer(): void {
  const { dependencies } = JSON.parse(readFileSync(join(PEER, "package.json"), "utf8"));
  if (Object.keys(dependencies).every((name) => versionOf(name, "peer") === dependencies[name]))
    return;
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: PEER,
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
}
