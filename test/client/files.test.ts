import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { type Server, startServer } from "../support/server.ts";
import { tokenOf } from "../support/tokens.ts";

let server: Server;
beforeAll(async () => {
  server = await startServer({ vars: { MODEL: "demo", TURNS_PER_MINUTE: "0" } });
});
afterAll(() => server?.stop());

const as = (sub: string) => createClient({ url: `${server.url}/api`, token: tokenOf({ sub }) });

test("F3: an uploaded file comes back whole until its signal aborts, and not to a stranger", async () => {
  const ann = as("ann");
  await ann.command("scans", { type: "create" });
  const bytes = Buffer.concat([Buffer.from("%PDF-1.7\n"), randomBytes(400_000)]);
  const progress: number[] = [];
  const part = await ann.upload("scans", new File([bytes], "Größe & Maß.pdf"), {
    onProgress: (sent) => progress.push(sent),
  });
  expect(part).toMatchObject({ filename: "Größe & Maß.pdf", mediaType: "application/pdf" });
  expect(progress).toEqual([1]);
  await ann.command("scans", { type: "send", parts: [part], reply: false });

  const shown = new AbortController();
  const url = await ann.fileUrl("scans", part, shown.signal);
  expect(bytes.equals(Buffer.from(await (await fetch(url)).arrayBuffer()))).toBe(true);
  shown.abort();
  await expect(fetch(url)).rejects.toThrow();
  await expect(as("bob").fileUrl("scans", part)).rejects.toMatchObject({ code: "not_found" });
});

test("a file that is not stored keeps its url, and a script is refused", async () => {
  for (const url of ["data:text/plain,hi", "https://example.com/a.png"]) {
    expect(await as("ann").fileUrl("scans", { url })).toBe(url);
  }
  await expect(as("ann").fileUrl("scans", "javascript:void 0")).rejects.toMatchObject({
    code: "invalid",
  });
});

test("an upload that is cancelled rejects with the reason", async () => {
  const reason = new Error("Changed my mind");
  const signal = AbortSignal.abort(reason);
  await expect(as("ann").upload("scans", new Blob(["x"]), { signal })).rejects.toBe(reason);
});
