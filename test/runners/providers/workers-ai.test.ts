import { afterAll, afterEach, expect, test } from "vitest";
import { startProvider } from "../../support/provider.ts";
import { startServer } from "../../support/server.ts";
import { textOf } from "../../support/watcher.ts";
import { openChat } from "./chat.ts";

const provider = await startProvider();
const server = await startServer({
  entry: "test/runners/providers/workers-ai-worker.ts",
  vars: { MODEL: "workers-ai/@cf/meta/llama", FAKE_AI_URL: provider.url },
});
afterAll(() => server.stop().then(() => provider.stop()));
afterEach(() => expect(provider.problems).toEqual([]));

const native = [{ response: "One" }, { response: " two" }];

test("Workers AI's own stream format is stored", async () => {
  const chat = await openChat(server);
  provider.on("Hi", { events: native });
  const { turn, reply } = await chat.ask("Hi");
  expect([turn.outcome, textOf(reply)]).toEqual(["completed", "One two"]);
  expect((await provider.request("Hi")).body.model).toBe("@cf/meta/llama");
});

test("P3: a call goes back to Workers AI under the id that the model gave it", async () => {
  const chat = await openChat(server);
  provider.on("Note", [{ call: "remember", input: { note: "Tea" }, id: "abc123XYZ" }]);
  await chat.ask("Note");
  expect(chat.watcher.view.state).toEqual({ notes: ["Tea"] });
  await chat.ask("Next");
  const { items } = await provider.request("Next");
  expect(items.flatMap(({ id }) => id ?? [])).toEqual(["abc123XYZ", "abc123XYZ"]);
});

test("T4, P2: a stop aborts the binding's call, and the next prompt holds the partial", async () => {
  const chat = await openChat(server);
  provider.on("Count", { events: native, holdAfter: 1 });
  await chat.send("Count");
  await chat.shows("One");
  await chat.post("/stop");
  expect(await (await provider.request("Count")).aborted).toBe(true);
  await chat.ask("Go on");
  // This provider's package makes one text of a message's parts.
  expect(provider.requests.at(-1).text).toMatch(/^Count\nOne\n.*cut off.*\sGo on$/s);
});

test("T6: a stream that ends early, and a binding that throws, each fail the turn", async () => {
  const chat = await openChat(server);
  provider.on("Short", { events: native, holdAfter: 1, andThen: "end" });
  expect((await chat.ask("Short")).turn.error?.code).toBe("stream_incomplete");
  provider.on("Throw", ...Array(5).fill({ status: 400, message: "No such model" }));
  expect((await (await openChat(server)).ask("Throw")).turn.error).toEqual({
    code: "provider_error",
    message: expect.stringContaining("No such model"),
  });
});

test("P4: an image link, which Workers AI cannot take, fails one turn at most", async () => {
  const chat = await openChat(server);
  const parts = [{ type: "file", mediaType: "image/png", url: `${provider.url}/gone.png` }];
  await chat.ask({ parts });
  expect((await chat.ask("Still there?")).turn.outcome).toBe("completed");
});

test("M2: an overflow, which the binding reports with no status, is answered with less", async () => {
  const chat = await openChat(server);
  const message = "This model's maximum context length is 8192 tokens.";
  provider.script = ({ text }) => (text.length > 32_000 ? { status: 400, message } : "Done.");
  expect((await chat.ask("word ".repeat(20_000))).turn.outcome).toBe("completed");
  expect(chat.watcher.view.context.leftOut).toMatchObject([{ reason: "too_large" }]);
  expect((await chat.ask("Shorter, then.")).turn.outcome).toBe("completed");
});
