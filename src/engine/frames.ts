import { refuse } from "../core/protocol/errors.ts";
import type { ServerFrame } from "../core/protocol/events.ts";
import { byteLength, parseJson } from "../core/protocol/json.ts";
import { commandBytes, type Limits } from "../core/protocol/limits.ts";
import { requireObject } from "../core/protocol/parse.ts";
import type { Caller } from "../core/session/access.ts";
import type { Engine } from "./engine.ts";
import { errorBodyOf } from "./faults.ts";
import type { Socket } from "./sockets.ts";

/**
 * Brings a reader up to date and makes it live, with no await between (L2). `accept` is not called for one
 * that is refused.
 */
export function join(
  engine: Engine,
  caller: Caller,
  cursor: string | null,
  accept: () => Socket,
): void {
  const { path } = engine;
  const frames = engine.enter(() => path.readers.catchUp(path.session, caller, cursor));
  const socket = accept();
  for (const frame of frames) path.readers.backlogs.send(socket, frame);
  path.readers.add(path.session, socket, caller);
  if (path.readers.nextExpiry !== null) path.setAlarm();
}

export function leave({ path }: Engine, socket: Socket): void {
  path.readers.remove(socket);
  path.setAlarm();
}

export function requireCommandSize(text: string, limits: Limits): void {
  const limit = commandBytes(limits);
  if (text.length > limit || (text.length * 3 > limit && byteLength(text) > limit)) {
    refuse("too_large", `A command is at most ${limit} bytes.`);
  }
}

/** Every frame but a probe gets an `ack` or an `error`. `sync` tells a client whether it has missed a commit. */
export async function receive(
  engine: Engine,
  socket: Socket,
  data: string | ArrayBuffer,
): Promise<void> {
  const { path } = engine;
  const reply = (frame: ServerFrame): void => {
    // An answer counts against the backlog as a commit does. A dropped reader asks for it again.
    path.readers.dropSlow(path.session, [socket]);
    path.readers.backlogs.send(socket, JSON.stringify(frame));
  };
  let id: string | undefined;
  try {
    const { head, now, settings } = path.session;
    if ((path.readers.nextExpiry ?? Infinity) <= now) {
      path.readers.review(path.session);
      path.setAlarm();
    }
    const caller = path.readers.callerOf(socket);
    if (!caller) return;
    if (typeof data !== "string") refuse("invalid", "Frames are JSON text.");
    requireCommandSize(data, settings.limits);
    const frame = requireObject(parseJson(data));
    if (typeof frame.id !== "string") refuse("invalid", "id: every frame needs an id.");
    if (frame.type === "probe") return path.readers.backlogs.confirm(socket, frame.id);
    id = frame.id;
    const result =
      frame.type === "sync"
        ? engine.enter(() => ({ seq: path.session.seq }))
        : await engine.command(head.id, caller, frame);
    reply({ type: "ack", id, result });
  } catch (error) {
    reply({ type: "error", id, error: errorBodyOf(error, engine.platform.log) });
  }
}
