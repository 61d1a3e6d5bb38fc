import { handleOf } from "../actors/handle.ts";
import type { ServerFrame } from "../core/protocol/events.ts";
import type { Api } from "./api.ts";
import { readUntil, type ServerEvent, streamEvents } from "./event-stream.ts";
import { cursorSchema, FRAMES } from "./sockets.ts";

/** The socket's frames, for a reader that cannot open a socket. */
export function addEventsRoute(api: Api): void {
  const description = {
    route: "GET /sessions/:id/events",
    name: "events",
    summary: "Watch a session by server-sent events",
    takes: cursorSchema,
    gives: { events: FRAMES },
    header: "Last-Event-ID",
  };
  api.add(description, async (c) => {
    // An EventSource reconnects to the URL that it first had, so the header is the newer cursor.
    const cursor = c.req.header("Last-Event-ID") || c.req.query("cursor") || undefined;
    const frames = await handleOf(api.session(c, await api.caller(c))).watch(cursor);
    if (c.req.raw.method === "HEAD") await frames.cancel();
    return streamEvents(c, api, (signal) => withCursors(readUntil(frames, signal), cursor));
  });
}

/** Commits come without a view only if the cursor's log is the session's. */
async function* withCursors(
  frames: AsyncIterable<ServerFrame>,
  cursor = "",
): AsyncGenerator<ServerEvent> {
  let [log] = cursor.split(":");
  for await (const frame of frames) {
    if (frame.type === "view") log = frame.view.log;
    const at = frame.type === "view" ? frame.view : frame;
    yield { data: JSON.stringify(frame), id: "seq" in at ? `${log}:${at.seq}` : undefined };
  }
}
