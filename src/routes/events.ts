import { frameTextsOf } from "../actors/watch.ts";
import { STRETCH_CHARS, stretchesOf } from "../core/protocol/json.ts";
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
    const frames = frameTextsOf(await api.session(c, await api.caller(c)).socket(cursor ?? null));
    if (c.req.raw.method === "HEAD") await frames.cancel();
    return streamEvents(c, api, (signal) => withCursors(readUntil(frames, signal), cursor));
  });
}

/** A frame may be very large, so it is not parsed. These fields come first in its text (F4). */
const POSITION = /^\{"type":"\w+",(?:"view":\{"log":"([^"]*)",)?"seq":(\d+)/;

/** Commits come without a view only if the cursor's log is the session's. */
async function* withCursors(
  frames: AsyncIterable<string>,
  cursor = "",
): AsyncGenerator<ServerEvent> {
  let [log] = cursor.split(":");
  for await (const frame of frames) {
    const [, viewLog, seq] = POSITION.exec(frame) ?? [];
    log = viewLog ?? log;
    const id = seq && `${log}:${seq}`;
    yield frame.length > STRETCH_CHARS ? { texts: stretchesOf(frame), id } : { data: frame, id };
  }
}
