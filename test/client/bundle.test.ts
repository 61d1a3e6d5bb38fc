import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../support/bundle.ts";

test.each([
  ["all of stet/client", 'export * from "./index.ts";'],
  [
    "createClient with the hooks",
    'export { createClient } from "./index.ts"; export * from "./react.ts";',
  ],
])("%s is at most 14 KB gzipped, and needs no package", async (_, contents) => {
  const { outputFiles, metafile } = await build({
    stdin: {
      contents,
      resolveDir: `${ROOT}/src/client`,
    },
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    format: "esm",
    external: ["react"],
  });
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/node_modules\/([^/]+)/)?.[1] ?? [],
  );
  expect(packages).toEqual([]);
  expect(gzipSync(outputFiles[0].contents).length).toBeLessThanOrEqual(14 * 1024);
});
