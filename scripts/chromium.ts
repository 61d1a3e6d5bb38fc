import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { run } from "./run.mjs";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

function onPath(name: string): string[] {
  return (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
}

function findChromium(): string | undefined {
  return process.env.CHROMIUM_PATH || [...NAMES.flatMap(onPath), MAC_CHROME].find(existsSync);
}

/** The path of a Chromium to test with. Without one, this process ends. */
export async function requireChromium(): Promise<string> {
  // Only as root, which is how a CI container runs. Anyone else is told what to install.
  if (!findChromium() && process.getuid?.() === 0 && onPath("apt-get").some(existsSync)) {
    const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
    await run("apt-get", ["update", "-qq"], { env });
    await run("apt-get", ["install", "-qq", "-y", "--no-install-recommends", "chromium"], { env });
  }
  const path = findChromium();
  if (path) return path;
  console.error("Install Chromium or Chrome, or set CHROMIUM_PATH to where it is.");
  process.exit(1);
}
