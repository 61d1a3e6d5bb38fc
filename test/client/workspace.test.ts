// @vitest-environment jsdom
import { act, createElement, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { useSession, useWorkspace } from "../../src/client/react.ts";
import { commit, joined, pass, stage, viewOf } from "./stage.ts";

globalThis.IS_REACT_ACT_ENVIRONMENT = true;
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const fileOf = (path) => ({ path, bytes: 1, version: "v", by: null });
const changed = (revision, updates) => ({
  type: "workspace",
  workspace: { revision, files: 1, bytes: 1 },
  updates,
});

async function follow() {
  const { open, requests } = stage();
  const { session, socket } = await open();
  session.workspace.subscribe(() => {});
  const answer = async (index, ...given) =>
    (await vi.waitUntil(() => requests[index])).answer(...given);
  const shows = (...paths) =>
    vi.waitFor(() =>
      expect(session.workspace.current).toEqual({ files: paths.map(fileOf), error: null }),
    );
  return { session, socket, requests, answer, shows };
}

test("commits that come while the pages load are applied to them, and later ones need no request", async () => {
  const { socket, requests, answer, shows } = await follow();
  await answer(0, { files: ["b", "c"].map(fileOf), hasMore: true });
  socket.push(
    commit(
      2,
      changed(1, [
        { path: "a", file: fileOf("a") },
        { path: "c", file: null },
      ]),
    ),
  );
  await answer(1, { files: [fileOf("d")], hasMore: false });
  await shows("a", "b", "d");
  socket.push(commit(3, changed(2, [{ path: "b", file: null }])));
  await shows("a", "d");
  expect(requests.map(({ url }) => url.search)).toEqual(["", "?after=c"]);
});

test("the files are listed again after a fault, a change too large to send, and a view that skips commits", async () => {
  const { socket, answer, shows } = await follow();
  await answer(0, { error: { code: "unavailable", message: "" } }, 503);
  await answer(1, { files: [fileOf("a")], hasMore: false });
  await shows("a");
  socket.push(commit(2, changed(1)));
  await answer(2, { files: [fileOf("b")], hasMore: false });
  await shows("b");
  socket.push({ type: "view", view: viewOf({ seq: 9, workspace: changed(5).workspace }) });
  await answer(3, { files: [], hasMore: false });
  await shows();
});

function Files({ client }) {
  useSession(client, "s");
  return (
    useWorkspace(client, "s")
      .files?.map(({ path }) => path)
      .join() ?? "loading"
  );
}

test("useWorkspace follows the files over the connection that useSession has", async () => {
  const { client, sockets, requests } = stage();
  const page = document.createElement("div");
  const root = createRoot(page);
  await act(() => root.render(createElement(StrictMode, null, createElement(Files, { client }))));
  await act(() => pass(0));
  expect(page.textContent).toBe("loading");
  await act(async () => {
    sockets[0].accept(
      ...joined(viewOf()),
      commit(2, changed(1, [{ path: "b", file: fileOf("b") }])),
    );
    (await vi.waitUntil(() => requests[0])).answer({ files: [fileOf("a")], hasMore: false });
  });
  await vi.waitFor(async () => {
    await act(() => pass(20));
    expect(page.textContent).toBe("a,b");
  });
  expect([sockets.length, requests.length]).toEqual([1, 1]);
  await act(() => root.unmount());
});
