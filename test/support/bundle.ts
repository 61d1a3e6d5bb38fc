import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import type { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";

export const ROOT = resolve(import.meta.dirname, "../..");

/** Values in place of those in `FIXED_LIMITS`, so that a test need not wait as long as a deployment does. */
export type FixedLimits = { [Name in keyof typeof FIXED_LIMITS]?: number };

/**
 * One module, resolved as wrangler resolves it. A Node built-in fails the build. A run of the tests
 * builds each Worker once, and its processes share the result.
 */
export async function bundleWorker(entry: string, fixedLimits?: FixedLimits): Promise<string> {
  const folder = process.env.STET_TEST_BUNDLES;
  if (!folder) return bundle(entry, fixedLimits);
  const path = join(folder, hash("sha256", JSON.stringify([entry, fixedLimits])));
  if (existsSync(path)) return readFileSync(path, "utf8");
  const script = await bundle(entry, fixedLimits);
  mkdirSync(folder, { recursive: true });
  // With a rename, no other process reads half of it.
  writeFileSync(`${path}-${process.pid}`, script);
  renameSync(`${path}-${process.pid}`, path);
  return script;
}

async function bundle(entry: string, fixedLimits?: FixedLimits): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [resolve(ROOT, entry)],
    ...(fixedLimits && {
      inject: [resolve(ROOT, "test/support/set-fixed-limits.ts")],
      // esbuild hangs if an injected file uses a defined object, so this is a string.
      define: { TEST_FIXED_LIMITS: JSON.stringify(JSON.stringify(fixedLimits)) },
    }),
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    logLevel: "silent",
  });
  return outputFiles.map(({ text }) => text).join("");
}
