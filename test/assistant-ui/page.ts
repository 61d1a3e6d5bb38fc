import { AssistantRuntimeProvider } from "@assistant-ui/react";
import { JSDOM } from "jsdom";
import { createElement as h, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { CrashBanner, RevertReceipt, useStetRuntime } from "../../src/assistant-ui/index.ts";
import { createClient } from "../../src/client/index.ts";
import { startServer } from "../support/server.ts";
import { tokenOf } from "../support/tokens.ts";
import { eventually, WAIT_MS } from "../support/wait.ts";

// Vitest's jsdom environment would also replace the classes that Node's own WebSocket needs.
const { window } = new JSDOM();
Object.assign(globalThis, { window });

export const soon = (read) => expect.poll(read, { timeout: WAIT_MS, interval: 10 });

function App({ client, options, expose, children }) {
  const runtime = useStetRuntime(client, options);
  expose(runtime);
  return h(AssistantRuntimeProvider, { runtime }, h(CrashBanner), h(RevertReceipt), children);
}

/** One real server for a file, and pages that use it through `useStetRuntime`. */
export function setUpPages() {
  const world = { server: null, open, crash };
  let users = 0;
  beforeAll(async () => {
    world.server = await startServer({
      entry: "test/assistant-ui/worker.ts",
      objects: { SESSIONS: "Session", DIRECTORY: "Directory" },
    });
  });
  afterAll(() => world.server?.stop());

  async function crash(page) {
    await world.server.as(page.user).post(`/crash/${page.id()}`, {});
    await soon(() => page.session().view.status).toBe("crashed");
  }

  async function open({ user = `user${++users}`, tools = {}, children, ...options } = {}) {
    const client = createClient({ url: `${world.server.url}/api`, token: tokenOf(user) });
    const element = window.document.createElement("div");
    const root = createRoot(element);
    const errors = [];
    let runtime = null;
    const given = { onError: (error) => errors.push(error), ...options };
    const expose = (made) => (runtime = made);
    root.render(h(StrictMode, null, h(App, { client, options: given, expose }, children)));
    onTestFinished(() => root.unmount());
    await eventually(() => runtime);
    runtime.registerModelContextProvider({ getModelContext: () => ({ tools }) });

    const { thread, threads } = runtime;
    const state = () => thread.getState();
    const page = {
      user,
      client,
      element,
      errors,
      thread,
      threads,
      state,
      id: () => threads.getState().mainThreadId,
      session: () => state().extras.stet,
      at: (index) => thread.getMessageByIndex(index),
      texts: () =>
        state().messages.map(({ content }) => content.map((part) => part.text ?? "").join("")),
      close: () => root.unmount(),
      reopen: (others) => open({ user, sessionId: page.id(), ...others }),

      send(text, sendOptions) {
        thread.composer.setText(text);
        thread.composer.send(sendOptions);
      },

      /** Waits until the session has this status, and the thread reads so. */
      shows: (status, ...texts) =>
        soon(() => [page.session().view?.status, ...page.texts()]).toEqual([status, ...texts]),

      async click(action) {
        (await eventually(() => element.querySelector(`[data-action=${action}]:enabled`))).click();
      },
    };
    return page;
  }
  return world;
}
