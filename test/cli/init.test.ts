// `npm run check:package` covers a successful `stet init`, which needs the built package.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { nameOf } from "../../src/cli/init.mjs";
import { authenticate } from "../../starter/src/worker/authenticate.ts";
import { TEST_SECRET, tokenOf } from "../support/tokens.ts";

function stet(...args: string[]) {
  const cwd = mkdtempSync(join(tmpdir(), "stet-cli-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, ".notes"), "mine");
  const ended = spawnSync(process.execPath, [resolve("src/cli/stet.mjs"), ...args], { cwd });
  expect(readdirSync(cwd)).toEqual([".notes"]);
  return { status: ended.status, stderr: String(ended.stderr) };
}

test.each([
  [["init", "."], 1, ". is not empty: it has .notes."],
  [["init", ".notes"], 1, ".notes is a file."],
  [["init"], 2, "Usage"],
  [["init", "--force"], 2, "Usage"],
  [["init", "my", "app"], 2, "Usage"],
  [["new", "app"], 2, "Usage"],
  [["exec", "./missing-tool"], 1, "Run npm install."],
  [["exec", process.execPath, "-e", "process.exit(7)"], 7, ""],
])("stet %j ends with %i, and writes nothing", (args, status, words) => {
  expect(stet(...args)).toEqual({ status, stderr: expect.stringContaining(words) });
});

test.each([
  ["apps/My Café_2/", "my-cafe-2"],
  ['a"b$&c', "a-b-c"],
  ["聊天", "chat"],
  ["Stet", "chat"],
  [`${"a".repeat(53)} b`, "a".repeat(53)],
])("the folder %j names the project %j", (folder, name) => {
  expect(nameOf(folder)).toBe(name);
});

test("the starter asks for the versions that Stet is tested with", () => {
  const dependenciesOf = (file: string) => {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(file, "utf8"));
    return { ...dependencies, ...devDependencies };
  };
  const { stet, ...others } = dependenciesOf("starter/package.json");
  expect(stet).toBe("file:vendor/stet.tgz");
  expect(dependenciesOf("package.json")).toMatchObject(others);
});

const LOCAL = "http://127.0.0.1:8787/api/sessions";
const DEPLOYED = "https://chat.example/api/sessions";
const DEV = { DEV_USER: "dev" };

test.each([
  ["dev", DEV, LOCAL, { Origin: "http://127.0.0.1:8787" }],
  [null, DEV, LOCAL, { Origin: "http://127.0.0.1:3000" }],
  [null, DEV, LOCAL, { "Sec-Fetch-Site": "cross-site" }],
  [null, DEV, DEPLOYED, {}],
  [null, {}, LOCAL, {}],
  [null, {}, DEPLOYED, { Authorization: `Bearer ${tokenOf("ann")}` }],
  [null, { AUTH_SECRET: TEST_SECRET }, DEPLOYED, {}],
  [null, { AUTH_SECRET: "another" }, DEPLOYED, { Authorization: `Bearer ${tokenOf("ann")}` }],
  ["ann", { AUTH_SECRET: TEST_SECRET }, DEPLOYED, { Authorization: `Bearer ${tokenOf("ann")}` }],
])("%#: the starter's caller is %s, with %j at %s", async (id, env, url, headers) => {
  const user = await authenticate({ env, req: { raw: new Request(url, { headers }) } }).catch(
    (error) => (error.code === "unauthenticated" ? null : Promise.reject(error)),
  );
  expect(user?.id ?? null).toBe(id);
});
