import { expect, test } from "vitest";
import { calling } from "../adapters/agent.ts";
import { stage, userMessage } from "../adapters/stage.ts";
import { eventually } from "../support/wait.ts";

const world = stage();
const sockets = async (id) => (await world.ann.post(`/test/${id}/sockets`)).body;

/** Reads an event stream in the background. */
async function listen(caller, path, init = {}) {
  const leave = new AbortController();
  const response = await caller.fetch(path, { ...init, signal: leave.signal });
  const reader = {
    text: "",
    events: () =>
      [...reader.text.matchAll(/^data: (.*)\n(?:id: (.*)\n)?\n/gm)].map(([, data, id]) => ({
        id,
        frame: JSON.parse(data),
      })),
    ready: () => eventually(() => reader.text.includes('"ready"')),
    leave: () => leave.abort(),
  };
  const sink = new WritableStream({
    write(text) {
      reader.text += text;
    },
  });
  const ended = response.body.pipeThrough(new TextDecoderStream()).pipeTo(sink);
  return Object.assign(reader, { ended: ended.catch(() => {}) });
}

test("L2: events are the socket's frames, and Last-Event-ID resumes ahead of the URL's cursor", async () => {
  const { log, seq } = (await world.ann.put("/sessions/e")).body;
  const socket = await world.ann.watch("e");
  const live = await listen(world.ann, "/sessions/e/events");
  const { turnId } = (await world.ann.post("/sessions/e/messages", { text: "Hi" })).body;
  (await world.agent.request("e")).reply("Two\nlines");
  const last = (await socket.turnEnded(turnId)).seq;
  await eventually(() => live.events().at(-1)?.id === `${log}:${last}`);
  expect(live.events().map(({ frame }) => frame)).toEqual(socket.frames);

  const headers = { "last-event-id": live.events()[2].id };
  const resumed = await listen(world.ann, `/sessions/e/events?cursor=${log}:${seq}`, { headers });
  await resumed.ready();
  expect(resumed.events().slice(0, -1)).toEqual(live.events().slice(3));
  const foreign = await listen(world.ann, "/sessions/e/events?cursor=other:1");
  await foreign.ready();
  expect(foreign.events()[0]).toMatchObject({ id: `${log}:${last}`, frame: { type: "view" } });
  for (const reader of [live, resumed, foreign]) reader.leave();
});

test("A2: a share reads events until it is revoked, and refusals are plain HTTP", async () => {
  await world.ann.put("/sessions/shared");
  const { id, token } = (await world.ann.post("/sessions/shared/shares")).body;
  const reader = await listen(world.server.as({ token }), "/sessions/shared/events");
  await reader.ready();
  await world.ann.delete(`/sessions/shared/shares/${id}`);
  await reader.ended;
  expect(reader.events().at(-1).frame.error.code).toBe("not_found");
  expect((await world.server.as("eve").get("/sessions/shared/events")).status).toBe(404);
  expect((await world.ann.get("/sessions/shared/events?cursor=nonsense")).status).toBe(400);
});

test("while a tool is silent every route keeps its stream open, and leaving frees the sockets", async () => {
  const messages = [{ ...userMessage("u1", "Hi"), content: "Hi" }];
  const posting = (body) => ({ method: "POST", body: JSON.stringify({ ...body, messages }) });
  const readers = [await listen(world.ann, "/chat", posting({ id: "quiet" }))];
  (await world.agent.request("quiet")).send(calling("c1", "slow"));
  await eventually(() => readers[0].text.includes("slow"));
  readers.push(
    await listen(world.ann, "/chat/quiet/stream"),
    await listen(world.ann, "/agui", posting({ threadId: "quiet", runId: "r" })),
    await listen(world.ann, "/sessions/quiet/events"),
  );
  for (const reader of readers) {
    await eventually(() => /data: .*(: keep-alive\n\n){2}$/s.test(reader.text));
  }
  for (const path of ["/chat/quiet/stream", "/sessions/quiet/events"]) {
    expect((await world.ann.fetch(path, { method: "HEAD" })).status).toBe(200);
  }
  await eventually(async () => (await sockets("quiet")) === readers.length);
  for (const reader of readers) reader.leave();
  await eventually(async () => (await sockets("quiet")) === 0);
  expect((await world.ann.get("/sessions/quiet")).body.status).toBe("running");
});
