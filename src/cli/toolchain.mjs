// What wrangler and vitest need around them, in Stet's own checkout and in a new app alike.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { run } from "./run.mjs";

const OLDEST_NODE = "22.19";

/** Keeps wrangler from fetching metadata, checking for updates and sending usage reports. */
export const OFFLINE = {
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_SEND_METRICS: "false",
};

/**
 * Returns this Node if it is new enough. Otherwise it installs one in the project's `.node`, puts
 * that first in `PATH` and returns it.
 * @param {string} project
 */
export async function ensureNewEnoughNode(project) {
  const { node: version } = process.versions;
  if (version.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0) return process.execPath;
  const prefix = join(project, ".node");
  const node = join(prefix, "bin", "node");
  if (!existsSync(node)) {
    console.error(`Stet's tools need Node ${OLDEST_NODE} or newer, and this is ${version}.`);
    const args = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"];
    await run("micromamba", [...args, "nodejs=24"]).catch(() => {
      console.error("Install Node 24, or install micromamba so that it can be fetched for you.");
      process.exit(1);
    });
    console.error("Node 24 is now in .node, and is used for this project only.");
  }
  process.env.PATH = join(prefix, "bin") + delimiter + process.env.PATH;
  return node;
}

/** npm passes a signal only to the shell that it runs a script in, and dash dies without passing it on. */
export function stopWithParent() {
  if (!process.env.npm_lifecycle_event) return;
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    process.kill(process.pid, "SIGTERM");
  }, 100).unref();
}
