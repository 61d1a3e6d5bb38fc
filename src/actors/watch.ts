import { PROBE_START, type ServerFrame } from "../core/protocol/events.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";

/** Frames that have come from the object and that nobody has read yet, as their text. */
interface Backlog {
  frames: string[];
  /** The memory that they take, but for the first. */
  bytes: number;
  isDropped: boolean;
}

const ERROR_START = '{"type":"error"';

/** What it costs to hold a frame besides its characters, each of which may take two bytes. */
const FRAME_BYTES = 64;
const weigh = (frame?: string): number => (frame ? FRAME_BYTES + 2 * frame.length : 0);

/** Those of this isolate that hold more than one frame. */
const behind = new Set<Backlog>();

export function framesOf(socket: WebSocket): ReadableStream<ServerFrame> {
  return streamOfFrames(socket, (text) => JSON.parse(text) as ServerFrame);
}

export function frameTextsOf(socket: WebSocket): ReadableStream<string> {
  return streamOfFrames(socket, (text) => text);
}

/**
 * A socket's frames as a stream. It ends when the socket does, or when its reader is too far behind
 * (F5). A reader that cancels it closes the socket.
 */
function streamOfFrames<Frame>(
  socket: WebSocket,
  read: (text: string) => Frame,
): ReadableStream<Frame> {
  const backlog: Backlog = { frames: [], bytes: 0, isDropped: false };
  const listening = new AbortController();
  const { signal } = listening;
  let wake = (): void => {};
  const end = (): void => {
    listening.abort();
    if (socket.readyState !== WebSocket.CLOSED) socket.close(1000);
    wake();
  };
  const onMessage = ({ data }: MessageEvent): void => {
    const text = data as string;
    if (text.startsWith(PROBE_START)) socket.send(text);
    else if (!backlog.isDropped) add(backlog, text);
    if (backlog.isDropped) end();
    wake();
  };
  socket.addEventListener("message", onMessage, { signal });
  socket.addEventListener("close", end, { signal });
  socket.addEventListener("error", end, { signal });
  socket.accept();

  const cancel = (): void => {
    drop(backlog);
    end();
  };
  const pull = async (controller: ReadableStreamDefaultController<Frame>): Promise<void> => {
    while (backlog.frames.length === 0 && !backlog.isDropped && !signal.aborted)
      await new Promise<void>((resolve) => (wake = resolve));
    const text = take(backlog);
    if (text) controller.enqueue(read(text));
    if (text && !text.startsWith(ERROR_START)) return;
    cancel();
    controller.close();
  };
  return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
}

/** Only its own request may close a socket, so a reader that another's frame drops finds out later. */
function add(backlog: Backlog, frame: string): void {
  if (backlog.frames.push(frame) === 1) return;
  backlog.bytes += weigh(frame);
  behind.add(backlog);
  let [total, furthest] = [0, backlog];
  for (const other of behind) {
    total += other.bytes;
    if (other.bytes > furthest.bytes) furthest = other;
  }
  if (total > FIXED_LIMITS.watchBacklogBytes) drop(furthest);
}

function take(backlog: Backlog): string | undefined {
  const frame = backlog.frames.shift();
  backlog.bytes -= weigh(backlog.frames[0]);
  if (backlog.bytes === 0) behind.delete(backlog);
  return frame;
}

function drop(backlog: Backlog): void {
  Object.assign(backlog, { frames: [], bytes: 0, isDropped: true });
  behind.delete(backlog);
}
