// @vitest-environment jsdom
import { act, createElement, StrictMode, useEffect } from "react";
import { createRoot } from "react-dom/client";
import { renderToString } from "react-dom/server";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { useSession, useSessions } from "../../src/client/react.ts";
import {
  commit,
  joined,
  messageOf,
  output,
  pageOf,
  pass,
  refusal,
  runningView,
  stage,
  viewOf,
} from "./stage.ts";

globalThis.IS_REACT_ACT_ENVIRONMENT = true;

let root = null;
let renders = [];
beforeEach(() => {
  vi.useFakeTimers();
  root = createRoot(document.createElement("div"));
  renders = [];
});
afterEach(async () => {
  await act(() => root.unmount());
  vi.useRealTimers();
});

function Chat({ client, id = "s", options }) {
  const session = useSession(client, id, options);
  renders.push({ id, ...session });
  return session.connection;
}

function Child({ send }) {
  useEffect(() => void send("first"), [send]);
}

function Parent({ client }) {
  const session = useSession(client, "s", { create: true });
  renders.push(session);
  return createElement(Child, session);
}

function List({ client, ...options }) {
  renders.push(useSessions(client, options));
}

/** Runs one step, and lets React render after it. */
const step = (work, ms = 20) =>
  act(async () => {
    work();
    await pass(ms);
  });

async function show(element) {
  await step(() => root.render(element));
  await step(() => {});
}

const chat = (props) => createElement(Chat, props);
const text = (delta) => output({ type: "text-delta", id: "a", delta });
const textStart = output({ type: "text-start", id: "a" });

function burst() {
  const steps = Array.from({ length: 20 }, (_, n) => [
    output({ type: "tool-input-available", toolCallId: `c${n}`, toolName: "look", input: n }),
    output({ type: "tool-output-available", toolCallId: `c${n}`, output: n }),
  ]);
  const events = [textStart, ...Array(5_000).fill(text("x")), ...steps.flat()];
  return events.map((event, n) => commit(n + 2, event));
}

test("a catch-up of 5,000 deltas and 20 tool steps is one render, however slowly it arrives", async () => {
  const { client, sockets } = stage();
  await show(chat({ client }));
  await step(() => sockets[0].accept(...joined(runningView())));
  await step(() => sockets[0].drop(), 1_000);
  renders = [];
  const frames = burst();
  await step(() => sockets[1].accept());
  for (let at = 0; at < frames.length; at += 500) {
    await step(() => sockets[1].push(...frames.slice(at, at + 500)), 100);
  }
  await step(() => sockets[1].push({ type: "ready", seq: frames.at(-1).seq }));
  expect(renders).toHaveLength(1);
  const [written, ...calls] = renders[0].view.messages[1].parts;
  expect(written.text).toBe("x".repeat(5_000));
  expect(calls.map(({ state }) => state)).toEqual(Array(20).fill("output-available"));
});

test("live frames that arrive together, each in a task of its own, are one render", async () => {
  const { client, sockets } = stage();
  await show(chat({ client }));
  await step(() => sockets[0].accept(...joined(runningView())));
  renders = [];
  for (const frame of burst().slice(0, 50)) await step(() => sockets[0].push(frame), 0);
  await step(() => {});
  expect(renders.map(({ view }) => view.seq)).toEqual([51]);
});

test("settled messages and actions keep their identity, through output and through a new view", async () => {
  const { client, sockets } = stage();
  await show(chat({ client }));
  await step(() => sockets[0].accept(...joined(runningView())));
  const first = renders.at(-1);
  await step(() => sockets[0].push(commit(2, textStart, text("x"))));
  await step(() =>
    sockets[0].push({ type: "view", view: runningView({ seq: 3, role: "viewer" }) }),
  );
  const last = renders.at(-1);
  expect(last.view.role).toBe("viewer");
  expect(last.view.messages[0]).toBe(first.view.messages[0]);
  expect(last.send).toBe(first.send);
});

test("switching from X to Y with frames and history in flight leaves Y untouched", async () => {
  const { client, sockets, requests } = stage();
  await show(chat({ client, id: "x" }));
  await step(() => sockets[0].accept(...joined(runningView({ id: "x", hasMore: true }))));
  await step(() => renders.at(-1).loadOlder());
  await show(chat({ client, id: "y" }));
  await step(() => {
    sockets[0].push(commit(2, textStart, text("for x")));
    sockets[1].accept(...joined(viewOf({ id: "y" })));
    requests[0].answer(pageOf([messageOf("old in x", 0)]));
  });
  await vi.waitFor(() => expect(sockets[0].readyState).toBe(3));
  expect(sockets[1].url.href).toBe("ws://127.0.0.1/api/sessions/y/ws");
  const seen = renders.filter(({ id }) => id === "y").map(({ view }) => view);
  expect(seen).toEqual([null, viewOf({ id: "y" })]);
});

test("a send made offline survives leaving its session, and the socket then closes", async () => {
  const { client, sockets } = stage();
  await show(chat({ client, id: "x" }));
  await step(() => renders.at(-1).send({ id: "a", text: "hello" }));
  await show(null);
  await show(chat({ client, id: "x" }));
  expect(renders.at(-1).pending).toMatchObject([{ id: "a" }]);
  await show(null);
  await step(() => sockets[0].accept(...joined(viewOf({ id: "x" }))));
  expect(sockets[0].commands).toEqual([{ type: "send", id: "a", text: "hello" }]);
  const stored = commit(2, { type: "message", message: messageOf("a", 1) });
  await step(() => sockets[0].push(stored, { type: "ack", id: "a", result: {} }));
  expect(sockets.map(({ readyState }) => readyState)).toEqual([3]);
});

test("a send refused after its session was left is there on return, until it is dismissed", async () => {
  const { client, sockets } = stage();
  await show(chat({ client }));
  await step(() => renders.at(-1).send({ id: "a", text: "hello" }));
  await show(null);
  await step(() => sockets[0].accept(...joined(viewOf()), refusal("rate_limited", "a")));
  await show(chat({ client }));
  expect(renders.at(-1).pending).toMatchObject([{ id: "a", error: { code: "rate_limited" } }]);
  await step(() => renders.at(-1).dismiss("a"));
  await show(null);
  expect(sockets.map(({ readyState }) => readyState)).toEqual([3]);
});

test("under StrictMode two components share one socket, which closes with them", async () => {
  const { client, sockets } = stage();
  await show(createElement(StrictMode, null, chat({ client }), chat({ client })));
  await step(() => sockets[0].accept(...joined(viewOf())));
  expect(renders.at(-1).connection).toBe("live");
  await show(null);
  expect(sockets.map(({ readyState }) => readyState)).toEqual([3]);
});

test("a child can send from its first effect, and the session is created first", async () => {
  const { client, requests } = stage({ refuseTicket: refusal("not_found") });
  await show(createElement(Parent, { client }));
  expect(renders.at(-1).pending).toHaveLength(1);
  expect(requests.map(({ method }) => method)).toEqual(["PUT"]);
});

test("onData may change on each render without a reconnect", async () => {
  const { client, sockets } = stage();
  const [old, latest] = [vi.fn(), vi.fn()];
  await show(chat({ client, options: { onData: old } }));
  await show(chat({ client, options: { onData: latest } }));
  const chunk = { type: "data-progress", data: 1, transient: true };
  await step(() => sockets[0].accept(...joined(runningView()), commit(2, output(chunk))));
  expect([old.mock.calls, latest.mock.calls, sockets.length]).toEqual([[], [[chunk]], 1]);
});

test("useSessions follows the list, and the online event cuts a back-off short", async () => {
  const { client, sockets } = stage();
  await show(createElement(List, { client }));
  await step(() => sockets[0].drop());
  await step(() => window.dispatchEvent(new Event("online")));
  await step(() => sockets[1].accept({ type: "sessions", sessions: [], hasMore: false }));
  await step(() => sockets[1].push({ type: "session", session: { id: "a", updatedAt: 1 } }));
  expect(renders.at(-1)).toMatchObject({ connection: "live", sessions: [{ id: "a" }] });
});

test("useSessions keeps its socket while its options are equal, and shows no row of the last list", async () => {
  const { client, sockets } = stage();
  await show(createElement(List, { client, team: true }));
  await step(() => sockets[0].accept({ type: "sessions", sessions: [{ id: "a" }] }));
  await show(createElement(List, { client, team: true }));
  await show(createElement(List, { client, team: true, unread: true }));
  expect(renders.at(-1).sessions).toBeNull();
  expect(sockets.map(({ url, readyState }) => [url.pathname + url.search, readyState])).toEqual([
    ["/api/team/ws", 3],
    ["/api/team/ws?unread=true", 0],
  ]);
});

test("rendering on a server opens nothing", async () => {
  const { client, sockets, requests } = stage();
  expect(renderToString(chat({ client, options: { create: true } }))).toBe("connecting");
  await pass(1_000);
  expect([sockets, requests]).toEqual([[], []]);
});
