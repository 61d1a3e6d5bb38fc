import { refuse } from "./errors.ts";

const PATH_CHARS = 512;

/** Most file systems hold no longer name, so a ZIP with one could not be unpacked. */
const NAME_BYTES = 255;

/** The one spelling of a file's path: relative, in NFC, with single slashes and no dot segments. */
export function normalizePath(given: string): string {
  return normalizeFolder(given) || refuse("invalid", "The path names no file.");
}

/** The same for a folder. The workspace's root is the empty string. */
export function normalizeFolder(given: string): string {
  if (given.length > 2 * PATH_CHARS) refuse("invalid", TOO_LONG);
  if (/[\p{Cc}\p{Cs}]/u.test(given)) refuse("invalid", "A path cannot hold control characters.");
  const names: string[] = [];
  for (const name of given.normalize("NFC").split(/[/\\]/)) {
    if (name === "" || name === ".") continue;
    if (name !== "..") names.push(name);
    else if (names.pop() === undefined) refuse("invalid", LEAVES);
  }
  const path = names.join("/");
  if (/^[a-z]:(\/|$)/i.test(path)) refuse("invalid", LEAVES);
  const hasLongName = names.some((name) => new TextEncoder().encode(name).length > NAME_BYTES);
  return path.length > PATH_CHARS || hasLongName ? refuse("invalid", TOO_LONG) : path;
}

const LEAVES = "That path leaves the workspace.";
const TOO_LONG = `A path has at most ${PATH_CHARS} characters, and each name in it ${NAME_BYTES} bytes.`;
