import { execSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));

/** The name that the template's package.json and wrangler.toml have. */
const TEMPLATE_NAME = '"stet-starter"';

/** Cloudflare allows 63 characters in a Worker's name, and 54 if it has preview URLs. */
const NAME_CHARS = 54;

/** A mistake of the user's, which is shown without a stack trace. */
export class Refusal extends Error {}

/**
 * Writes the starter project. It is put together elsewhere first, so a failure leaves no half of one.
 * @param {string} folder
 */
export function init(folder) {
  requireEmpty(folder);
  const scratch = mkdtempSync(join(tmpdir(), "stet-init-"));
  try {
    const project = join(scratch, "project");
    cpSync(join(PACKAGE, "starter"), project, { recursive: true });
    // npm leaves a file named .gitignore out of a package.
    renameSync(join(project, "gitignore"), join(project, ".gitignore"));
    for (const file of ["package.json", "wrangler.toml"]) {
      const text = readFileSync(join(project, file), "utf8");
      writeFileSync(join(project, file), text.replace(TEMPLATE_NAME, `"${nameOf(folder)}"`));
    }
    mkdirSync(join(project, "vendor"));
    renameSync(packStet(join(scratch, "stet")), join(project, "vendor", "stet.tgz"));
    cpSync(project, folder, { recursive: true, force: false, errorOnExist: true });
  } catch (error) {
    const isFileError = error instanceof Error && "syscall" in error;
    throw isFileError ? new Refusal(`Could not write ${folder}. ${error.message}`) : error;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** @param {string} folder */
function requireEmpty(folder) {
  if (!existsSync(folder)) return;
  if (!statSync(folder).isDirectory()) throw new Refusal(`${folder} is a file. Name a folder.`);
  const [entry] = readdirSync(folder);
  if (entry !== undefined) {
    throw new Refusal(`${folder} is not empty: it has ${entry}. Name an empty or new folder.`);
  }
}

/**
 * The folder's name, in a form that both npm and Cloudflare accept.
 * @param {string} folder
 */
export function nameOf(folder) {
  const plain = basename(resolve(folder)).normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const name = (plain.match(/[a-z0-9]+/g) ?? []).join("-").slice(0, NAME_CHARS).replace(/-$/, "");
  // A package cannot depend on another one of its own name.
  return name === "" || name === "stet" ? "chat" : name;
}

/**
 * Packs the copy of Stet that is running, and returns the tarball's path. Stet is not on npm, where
 * its name may be a stranger's, so the project must not ask the registry for it.
 * @param {string} folder
 */
function packStet(folder) {
  if (!existsSync(join(PACKAGE, "dist"))) {
    throw new Refusal(`This copy of Stet is not built. Run npm install in ${PACKAGE}.`);
  }
  // `npm pack` would run `prepare`, and an installed copy lacks the sources for that.
  const { scripts, devDependencies, ...manifest } = JSON.parse(
    readFileSync(join(PACKAGE, "package.json"), "utf8"),
  );
  for (const path of [...manifest.files, "README.md", "LICENSE"]) {
    cpSync(join(PACKAGE, path), join(folder, path), { recursive: true });
  }
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  execSync("npm pack --loglevel=error", { cwd: folder, stdio: ["ignore", "ignore", "inherit"] });
  return join(folder, `${manifest.name}-${manifest.version}.tgz`);
}
