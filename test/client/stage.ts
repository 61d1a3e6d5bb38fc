import { vi } from "vitest";
import { createClient } from "../../src/client/index.ts";

/** A server played by the test, under fake timers, for what a real one cannot be made to do on cue. */
export function stage({ refuseTicket, ...options } = {}) {
  const sockets = [];
  const requests = [];

  class StagedSocket extends EventTarget {
    readyState = 0;
    sent = [];

    constructor(url, protocols) {
      super();
      this.url = new URL(url);
      this.protocols = protocols;
      sockets.push(this);
    }

    /** The frames sent, other than heartbeats. */
    get commands() {
      return this.sent.filter((frame) => frame !== "ping" && frame.type !== "sync");
    }

    send(text) {
      this.sent.push(text === "ping" ? text : JSON.parse(text));
    }

    close() {
      this.readyState = 3;
    }

    accept(...frames) {
      this.readyState = 1;
      this.dispatchEvent(new Event("open"));
      this.push(...frames);
    }

    push(...frames) {
      for (const frame of frames) {
        const data = typeof frame === "string" ? frame : JSON.stringify(frame);
        this.dispatchEvent(new MessageEvent("message", { data }));
      }
    }

    drop() {
      this.readyState = 3;
      this.dispatchEvent(new Event("close"));
    }
  }

  const fetch = (url, init) =>
    new Promise((resolve) => {
      const answer = (body, status = 200) => resolve(Response.json(body, { status }));
      if (!url.includes("/ticket")) requests.push({ url: new URL(url), ...init, answer });
      else if (refuseTicket) resolve({ status: 404, json: async () => refuseTicket });
      // A real response takes real time to read, which fake timers do not wait for.
      else
        resolve({ ok: true, json: async () => ({ ticket: `for-${init.headers.authorization}` }) });
    });
  const client = createClient({
    url: "http://127.0.0.1/api",
    WebSocket: StagedSocket,
    fetch,
    ...options,
  });

  /** Opens a session and brings it to `live`. */
  async function open(view = viewOf()) {
    const session = client.session(view.id);
    await pass(0);
    const socket = sockets.at(-1);
    socket.accept(...joined(view));
    await pass(20);
    return { session, socket };
  }
  return { client, sockets, requests, open };
}

export const pass = (ms) => vi.advanceTimersByTimeAsync(ms);

export const joined = (view) => [
  { type: "view", view },
  { type: "ready", seq: view.seq },
];

export const commit = (seq, ...events) => ({ type: "commit", seq, events });

export const refusal = (code, id) => ({ type: "error", id, error: { code, message: code } });

export function pageOf(messages = [], hasMore = false) {
  return { messages, turns: [], snapshots: [], approvals: [], effects: [], feedback: [], hasMore };
}

export function viewOf(fields = {}) {
  return {
    ...pageOf(),
    id: "s",
    log: "log",
    seq: 1,
    title: null,
    role: "owner",
    status: "idle",
    queue: [],
    state: {},
    baseSnapshotId: "base",
    recovery: { needed: false },
    hold: null,
    schedules: [],
    forkedFrom: null,
    ...fields,
  };
}

export function messageOf(id, position, fields = {}) {
  return {
    id,
    position,
    role: "user",
    parts: [{ type: "text", text: id }],
    turnId: null,
    author: "ann",
    createdAt: 0,
    status: "complete",
    remembered: true,
    ...fields,
  };
}

/** A session whose draft, `draft`, has no output yet. */
export function runningView(fields = {}) {
  const draft = messageOf("draft", 0, {
    role: "assistant",
    status: "draft",
    parts: [],
    turnId: "t1",
  });
  return viewOf({ status: "running", messages: [messageOf("asked", 1), draft], ...fields });
}

export const output = (...chunks) => ({ type: "output", messageId: "draft", chunks });
