import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { jwtVerify } from "jose";
import { expect, test } from "vitest";
import { devFlags } from "../../scripts/dev-flags.ts";

test.each([[[]], [["--port", "9000"]], [["--ip", "localhost"]], [["--ip=::1"]]])(
  "A1: npm start sets DEV_USER on loopback, with %j",
  (flags) => {
    expect(devFlags(flags)).toEqual(expect.arrayContaining(["DEV_USER:dev", ...flags]));
  },
);

test.each([
  [["--ip", "0.0.0.0"]],
  [["--ip=::"]],
  [["--ip", "127.0.0.1.example.com"]],
  [["--ip", "127.0.0.1", "--ip", "*"]],
  [["--remote"]],
  [["--tunnel"]],
])("A1: npm start sets no DEV_USER with %j", (flags) => {
  expect(devFlags(flags)).not.toContain("DEV_USER:dev");
});

function npmRunToken(args: string[], env: Record<string, string>) {
  return spawnSync(process.execPath, ["scripts/launch.mjs", "scripts/token.ts", ...args], {
    env: { PATH: process.env.PATH, ...env },
    encoding: "utf8",
  });
}

test("npm run token prints a token and nothing else", async () => {
  const { stdout } = npmRunToken(["ann", "--hours", "2"], { AUTH_SECRET: "s", AUTH_ISSUER: "me" });
  const { payload } = await jwtVerify(stdout.trim(), new TextEncoder().encode("s"));
  expect(payload).toMatchObject({ sub: "ann", iss: "me" });
  expect((Number(payload.exp) - Date.now() / 1000) / 3600).toBeCloseTo(2, 1);
});

test.each([[[]], [["ann", "--hours", "soon"]], [["ann", "--days", "1"]]])(
  "npm run token refuses %j, and the launcher passes its status on",
  (args) => {
    const stderr = expect.stringContaining("Usage");
    expect(npmRunToken(args, { AUTH_SECRET: "s" })).toMatchObject({
      status: 2,
      stdout: "",
      stderr,
    });
  },
);

test("the lockfile names no registry", () => {
  expect(readFileSync("package-lock.json", "utf8")).not.toContain('"resolved"');
});
