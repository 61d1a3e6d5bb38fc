import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { Api } from "./api.ts";

/** `texts` is data of one line that is too large to hold, in stretches. */
export type ServerEvent = { id?: string } & (
  | { data: string }
  | { texts: AsyncIterable<string> | Iterable<string> }
);

/**
 * Answers with server-sent events. The signal aborts when the client has gone, which the runtime
 * only finds out on a write, so the keep-alives also free what a quiet stream holds.
 */
export function streamEvents(
  c: Context,
  api: Api,
  events: (signal: AbortSignal) => AsyncIterable<ServerEvent>,
): Response {
  c.header("X-Accel-Buffering", "no");
  // Hono answers HEAD with the GET handler, and nobody would read or cancel the stream.
  if (c.req.raw.method === "HEAD")
    return c.body(null, 200, { "Content-Type": "text/event-stream" });
  return streamSSE(c, async (stream) => {
    const gone = new AbortController();
    stream.onAbort(() => gone.abort());
    // One at a time, so that they do not pile up behind a reader that has stopped (F5).
    let writing: Promise<unknown> | null = null;
    let isInEvent = false;
    const keepAlive = setInterval(() => {
      if (isInEvent) return;
      writing ??= stream.write(": keep-alive\n\n").then(() => (writing = null));
    }, api.limits.keepAliveMs);
    try {
      for await (const event of events(gone.signal)) {
        if ("data" in event) {
          await stream.writeSSE(event);
          continue;
        }
        isInEvent = true;
        await stream.write("data: ");
        for await (const text of event.texts) {
          if (gone.signal.aborted) return;
          await stream.write(text);
        }
        await stream.write(event.id === undefined ? "\n\n" : `\nid: ${event.id}\n\n`);
        isInEvent = false;
      }
    } finally {
      clearInterval(keepAlive);
    }
  });
}

/** Reads a stream to its end, or until the signal aborts. Either way the stream is cancelled. */
export async function* readUntil<T>(
  stream: ReadableStream<T>,
  signal: AbortSignal,
): AsyncGenerator<T> {
  const reader = stream.getReader();
  const cancel = (): void => void reader.cancel();
  signal.addEventListener("abort", cancel);
  try {
    while (!signal.aborted) {
      const { done, value } = await reader.read();
      if (done) return;
      yield value;
    }
  } finally {
    signal.removeEventListener("abort", cancel);
    cancel();
  }
}
