import assert from "node:assert/strict";
import type { Json } from "../../test/support/caller.ts";
import { eventually } from "../../test/support/wait.ts";
import { withOutside } from "../outside.ts";

const TOKEN = "platform-token";
const thread = "<20300131.0900.1@mail.example.com>";
/** By idempotency key, as a platform drops repeats. */
const received = new Map<string | null, Json>();
let isDown = true;

async function platform(request: Request, path: string): Promise<Response> {
  const body = { path, ...((await request.json()) as object) };
  const status = isDown ? 503 : 200;
  if (!isDown) received.set(request.headers.get("Idempotency-Key"), body);
  isDown = false;
  return Response.json({}, { status });
}

const find = (test: (body: Json) => unknown) => eventually(() => [...received.values()].find(test));

const options = {
  entry: "examples/chat-platform/worker.ts",
  objects: { CHAT: "Chat" },
  vars: { PLATFORM_URL: "https://chat.example.com", PLATFORM_TOKEN: TOKEN, MANAGERS: "manager" },
};

await withOutside(options, platform, async (server, provider) => {
  const deliver = (path: string, body: object, token = TOKEN) =>
    fetch(server.url + path, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
  assert.equal((await deliver("/messages", {}, "wrong")).status, 401);

  provider.on("What time is it?", "Noon.");
  for (const _delivery of [1, 2]) {
    const answer = await deliver("/questions", { id: "q/1", text: "What time is it?" });
    assert.deepEqual(await answer.json(), { text: "Noon." });
  }
  assert.equal(provider.requests.length, 1);

  const script = [
    [{ call: "announce", input: { text: "Cake" } }],
    [{ call: "follow_up", input: { text: "Ask how it was", inSeconds: 0.1 } }],
    "Announced.",
    "How was the cake?",
  ];
  provider.script = () => script.shift() ?? "One turn too many.";
  const message = { id: `${thread}/1`, thread, user: "baker", text: "Announce the cake" };
  for (const _delivery of [1, 2]) assert.ok((await deliver("/messages", message)).ok);
  const { approvalId, ...asked } = await find((body) => body.approvalId);
  assert.deepEqual(asked, { path: "/posts", thread, input: { text: "Cake" } });

  const decision = { thread, approvalId, approved: true };
  assert.equal((await deliver("/decisions", { ...decision, id: "1", user: "baker" })).status, 422);
  assert.ok((await deliver("/decisions", { ...decision, id: "2", user: "manager" })).ok);
  await find(({ text }) => text === "Announced.");
  await find(({ text }) => text === "How was the cake?");
  const texts = [...received.values()].flatMap(({ text }) => text ?? []);
  assert.deepEqual(texts.sort(), ["Announced.", "Cake", "How was the cake?"]);
});
console.log("examples/chat-platform asks, answers, forwards an approval and follows up.");
