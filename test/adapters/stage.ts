import { setImmediate } from "node:timers/promises";
import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { JSDOM } from "jsdom";
import { createElement } from "react";
import { createRoot, type Root } from "react-dom/client";
import { afterAll, beforeAll, vi } from "vitest";
import type { Caller, Json } from "../support/caller.ts";
import { type Server, type ServerOptions, startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";
import { startAgent } from "./agent.ts";

export const TEST_WORKER = {
  entry: "test/adapters/worker.ts",
  objects: { MANUAL: "Manual", AUTO: "Auto" },
};

/** One server and one agent for a file. By default the server runs this folder's Worker. */
export function stage(options: ServerOptions = TEST_WORKER) {
  const world = {} as {
    server: Server;
    agent: Awaited<ReturnType<typeof startAgent>>;
    ann: Caller;
  };
  beforeAll(async () => {
    world.agent = await startAgent();
    const vars = { AGENT_URL: world.agent.url, TURNS_PER_MINUTE: "0", ...options.vars };
    world.server = await startServer({ ...options, vars });
    world.ann = world.server.as("ann");
  });
  afterAll(async () => {
    world.agent.stop();
    await world.server.stop();
  });
  return world;
}

/** A `fetch` for stock clients that signs in as the caller. */
export function fetchAs(caller: Caller) {
  return (url: unknown, init?: RequestInit) =>
    caller.fetch(`${url}`.slice(caller.apiUrl.length), init);
}

function Chat({ tab, options }: Json) {
  tab.now = useChat(options);
  return null;
}

const roots: Root[] = [];

// React needs `window` until its last task has run, and the global goes when the file ends.
afterAll(async () => {
  for (const root of roots) root.unmount();
  await setImmediate();
});

/** Mounts the real `useChat` in a page of its own. `now` is what it last rendered. */
export async function openTab(caller: Caller, id: string, options: Json = {}) {
  // Only the page comes from jsdom. Its whole environment would replace globals that workerd's tools need.
  const { window } = new JSDOM();
  vi.stubGlobal("window", window).stubGlobal("document", window.document);
  const transport = new DefaultChatTransport({
    api: `${caller.apiUrl}/chat`,
    fetch: fetchAs(caller),
  });
  const root = createRoot(window.document.body.appendChild(window.document.createElement("div")));
  roots.push(root);
  const tab = {
    now: undefined as Json,
    texts: (): string[] => tab.now.messages.map(textOf),
    lastParts: (): Json[] => tab.now.messages.at(-1).parts,
    until: (status: string, last?: string) =>
      eventually(
        () => tab.now.status === status && (last ?? tab.texts().at(-1)) === tab.texts().at(-1),
      ),
    close: () => root.unmount(),
  };
  root.render(createElement(Chat, { tab, options: { id, transport, ...options } }));
  await eventually(() => tab.now);
  return tab;
}

/** Each `data:` of a finished event stream that is JSON. */
export async function eventsOf(response: Response | Promise<Response>): Promise<Json[]> {
  const text = await (await response).text();
  return [...text.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data));
}

export const userMessage = (id: string, text: string) => ({
  id,
  role: "user",
  parts: [{ type: "text", text }],
});

/** The text of each message that the agent remembers. */
export async function remembered(caller: Caller, id: string): Promise<string[]> {
  const { messages } = (await caller.get(`/sessions/${id}`)).body;
  return messages.filter((message: Json) => message.remembered).map(textOf);
}
