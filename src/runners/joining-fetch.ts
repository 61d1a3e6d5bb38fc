import { EventJoiner } from "./joining-events.ts";
import type { Pacer } from "./pacer.ts";

const EVENT_STREAM = /^text\/event-stream\s*(;|$)/i;
const READ_BYTES = 8 * 1024;

/**
 * The `fetch` that a run offers to its provider. A provider parses and validates each event through several
 * streams, so neighbouring deltas are joined before it sees them (L5).
 */
export function joiningFetch(pacer: Pacer): typeof fetch {
  return async (input, init) => {
    const response = await fetch(input, init);
    const { ok, body, status, statusText } = response;
    if (!ok || !body || !EVENT_STREAM.test(response.headers.get("content-type") ?? ""))
      return response;
    const headers = new Headers(response.headers);
    headers.delete("content-length");
    return new Response(joined(body, pacer), { status, statusText, headers });
  };
}

/** It reads only while its own reader waits, so a slow reader still slows the sender. */
function joined(body: ReadableStream<Uint8Array>, pacer: Pacer): ReadableStream<Uint8Array> {
  const reader = readerOf(body);
  const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });
  const encoder = new TextEncoder();
  const joiner = new EventJoiner();
  let output: ReadableStreamDefaultController<Uint8Array>;
  let isCancelled = false;

  const pass = (text: string): void => {
    if (text !== "" && !isCancelled) output.enqueue(encoder.encode(text));
  };
  const release = (): void => pass(joiner.release());

  async function pull(): Promise<void> {
    try {
      do {
        const { done, value } = await reader.read();
        if (isCancelled) return;
        pass(joiner.push(decoder.decode(value, { stream: !done })));
        if (done) {
          release();
          return output.close();
        }
        if (joiner.isHolding) pacer.holdEvents(release);
      } while ((output.desiredSize ?? 0) > 0);
    } catch (error) {
      // An error empties each stream that it crosses, so what came before it must get through first.
      await pacer.drain();
      throw error;
    }
  }

  return new ReadableStream({
    start(controller) {
      output = controller;
    },
    pull,
    cancel(reason) {
      isCancelled = true;
      return reader.cancel(reason);
    },
  });
}

/**
 * workerd allocates kilobytes for each default read, though a read often brings one token. So this
 * reads into one buffer, and what it returns is valid only until the next read.
 */
function readerOf(body: ReadableStream<Uint8Array>) {
  let reader: ReadableStreamBYOBReader;
  try {
    reader = body.getReader({ mode: "byob" });
  } catch {
    // A response that a test has made may not be a byte stream.
    return body.getReader();
  }
  let buffer = new ArrayBuffer(READ_BYTES);
  return {
    async read() {
      const next = await reader.read(new Uint8Array(buffer));
      if (next.value) buffer = next.value.buffer as ArrayBuffer;
      return next;
    },
    cancel: (reason: unknown) => reader.cancel(reason),
  };
}
