import { afterAll, beforeAll, expect, test } from "vitest";
import { createClient } from "../../../src/client/index.ts";
import { type Receiver, startReceiver } from "../../app/receiver.ts";
import { KB, MB, photo } from "../../support/files.ts";
import { type Provider, startProvider } from "../../support/provider.ts";
import { type Server, startServer } from "../../support/server.ts";
import { tokenOf } from "../../support/tokens.ts";
import { eventually } from "../../support/wait.ts";

// Every test server has an isolate's heap of 128 MB, which all its sessions share.

let provider: Provider;
let browser: Receiver;
let server: Server;

beforeAll(async () => {
  provider = await startProvider();
  browser = await startReceiver(
    (response, page) => page !== "hangs" && response.end(photo(500 * KB, page).toString("base64")),
  );
  server = await startServer({
    entry: "test/engine/steps/screenshot-worker.ts",
    objects: { SESSIONS: "Session" },
    vars: { MODEL_URL: provider.url, BROWSER_URL: browser.url },
  });
});
afterAll(() => Promise.all([server.stop(), provider.stop(), browser.stop()]));

const imagesIn = ({ body }) => JSON.stringify(body).split('"type":"image"').length - 1;

async function send(id, photoCount) {
  const client = createClient({ url: `${server.url}/api`, token: tokenOf(id) });
  await client.command(id, { type: "create" });
  const parts = [{ type: "text", text: id }];
  for (let index = 0; index < photoCount; index++)
    parts.push(
      await client.upload(id, new Blob([photo(3 * MB, `${id} ${index}`)], { type: "image/png" })),
    );
  const { turnId } = await client.command(id, { type: "send", parts });
  const turn = async () => (await client.query(id, { type: "turn", turnId })).turn;
  return { ended: () => eventually(async () => (await turn()).outcome && turn(), 120_000), turn };
}

test("R1: two sessions each take 28 screenshots of 500 KB in one turn", async () => {
  const shown = { left: [], right: [] };
  provider.script = (request) => {
    // The prompts are too large to keep.
    provider.requests.length = 0;
    const step = shown[request.input].push(imagesIn(request));
    return step > 28
      ? "Done."
      : [{ call: "screenshot", input: { page: `${request.input} ${step}` } }];
  };
  const chats = await Promise.all([send("left", 0), send("right", 0)]);
  for (const chat of chats)
    expect(await chat.ended()).toMatchObject({ outcome: "completed", attempts: 1 });
  for (const counts of Object.values(shown)) {
    expect(counts).toHaveLength(29);
    expect(Math.min(...counts.slice(1))).toBeGreaterThan(0);
  }
}, 180_000);

test("R1: a tool that hangs in a session with three large photos does not hold up another with as many", async () => {
  const shown = {};
  provider.script = (request) => {
    shown[request.input] = imagesIn(request);
    return request.input === "stuck"
      ? [{ call: "screenshot", input: { page: "hangs" } }]
      : "Nice photos.";
  };
  const stuck = await send("stuck", 3);
  await eventually(() => browser.requests.some(({ body }) => body === "hangs"));
  const other = await send("other", 3);
  expect(await other.ended()).toMatchObject({ outcome: "completed", attempts: 1 });
  expect(await stuck.turn()).toMatchObject({ outcome: null, attempts: 1 });
  expect(shown).toEqual({ stuck: 3, other: 3 });
}, 180_000);
