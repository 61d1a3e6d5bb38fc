// Each way in which a caller sends a message and reads the reply.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { reduce } from "../../src/core/fold/reduce.ts";
import type { ServerFrame } from "../../src/core/protocol/events.ts";
import type { TurnAnswer, View } from "../../src/core/protocol/types.ts";
import { now, type Script, textOf } from "../harness/script.ts";
import { replyText } from "../harness/side.ts";
import type { Stet } from "./side.ts";

/** Runs one turn in a session that exists, checks its text, and gives its times from the send. */
export type Interface = (
  stet: Stet,
  session: string,
  reply: Script,
) => Promise<{ firstTokenMs: number; endMs: number }>;

/** Made at the moment of the send. */
class Stopwatch {
  readonly #sentAt = now();
  #firstTokenMs: number | undefined;
  #text = "";

  /** Takes the reply so far. */
  saw(text: string): void {
    if (text) this.#firstTokenMs ??= now() - this.#sentAt;
    this.#text = text;
  }

  stop({ tokens }: Script) {
    const endMs = now() - this.#sentAt;
    if (this.#text !== textOf(tokens)) throw new Error("A reader has the wrong text.");
    return { firstTokenMs: this.#firstTokenMs ?? Number.NaN, endMs };
  }
}

async function* eventsOf<Event>({ body }: Response): AsyncGenerator<Event> {
  const input = Readable.fromWeb(body as never);
  try {
    for await (const line of createInterface({ input }))
      if (line.startsWith("data: {")) yield JSON.parse(line.slice("data: ".length));
  } finally {
    input.on("error", () => {}).destroy();
  }
}

export const socket: Interface = async (stet, session, reply) => {
  const viewer = await stet.join(session);
  return viewer.turn(reply).finally(() => viewer.close());
};

/** Reads a socket's frames from `<base>/events`, and sends with `<base>/messages`. */
function frames(base: string): Interface {
  return async (stet, session, reply) => {
    let view: View | null = null;
    let stopwatch: Stopwatch | undefined;
    let sent: Promise<unknown> | undefined;
    const response = await stet.fetch(`${base}/${session}/events`);
    for await (const frame of eventsOf<ServerFrame>(response)) {
      if (frame.type === "view") view = frame.view;
      if (frame.type === "ready") {
        stopwatch = new Stopwatch();
        sent = stet.post(`${base}/${session}/messages`, { text: JSON.stringify(reply) });
      }
      if (frame.type !== "commit" || !stopwatch) continue;
      view = view && reduce(view, frame);
      stopwatch.saw(replyText(view?.messages ?? []));
      if (!frame.events.some(({ type }) => type === "turn-ended")) continue;
      const times = stopwatch.stop(reply);
      await sent;
      return times;
    }
    throw new Error("The stream ended before the turn.");
  };
}

export const events = frames("/sessions");
export const handleWatch = frames("/handle");

export const handleAsk: Interface = async (stet, session, reply) => {
  const stopwatch = new Stopwatch();
  const text = JSON.stringify(reply);
  const { message } = await stet.post<TurnAnswer>(`/handle/${session}/ask`, { text });
  stopwatch.saw(replyText(message ? [message] : []));
  return stopwatch.stop(reply);
};

/** One request, whose answer streams the reply in events of that type. */
function adapter(
  path: string,
  deltaType: string,
  requestOf: (session: string, text: string) => object,
): Interface {
  return async (stet, session, reply) => {
    const body = JSON.stringify(requestOf(session, JSON.stringify(reply)));
    const stopwatch = new Stopwatch();
    const response = await stet.fetch(path, { method: "POST", body });
    let text = "";
    for await (const { type, delta } of eventsOf<{ type: string; delta: string }>(response)) {
      if (type === deltaType) text += delta;
      stopwatch.saw(text);
    }
    return stopwatch.stop(reply);
  };
}

export const chat = adapter("/chat", "text-delta", (id, text) => ({
  id,
  messages: [{ id: "input", role: "user", parts: [{ type: "text", text }] }],
}));

export const agui = adapter("/agui", "TEXT_MESSAGE_CONTENT", (threadId, content) => ({
  threadId,
  runId: "run",
  messages: [{ id: "input", role: "user", content }],
}));
