import { reduce } from "../../../src/core/fold/reduce.ts";
import { configure } from "../../../src/engine/configuration.ts";
import { join, receive } from "../../../src/engine/frames.ts";
import { HeavyWork } from "../../../src/engine/heavy-work.ts";
import { systemClock } from "../../../src/system/clock.ts";
import { TestObject } from "../../../src/testing/test-object.ts";
import { eventually } from "../../support/wait.ts";

export const KB = 1024;
export const MB = 1024 * KB;

/** A session on the engine, with its sockets and its storage in reach. Its sockets have no `bufferedAmount`. */
export async function openSession(options) {
  const objects = new Map();
  const world = {
    clock: { ...systemClock, setTimer: unreferencedTimer },
    configure: () => configure({ commitIntervalMs: 0, ...options }, {}),
    log() {},
    noteActivity() {},
    heavyWork: new HeavyWork(),
    objectOf: (id) => objects.get(id) ?? objects.set(id, new TestObject(world)).get(id),
  };
  const session = sessionIn(world, "test");
  await session.command({ type: "create" });
  return session;
}

function unreferencedTimer(ms, task) {
  const timer = setTimeout(task, ms).unref();
  return () => clearTimeout(timer);
}

function sessionIn(world, id) {
  const object = world.objectOf(id);
  const caller = { user: { id: "ann" } };
  const session = {
    other: (otherId) => sessionIn(world, otherId),
    crash: () => object.crash(),
    command: (command, as = caller) => object.enter((engine) => engine.command(id, as, command)),
    query: (query, as = caller) => object.enter((engine) => engine.query(as, query)),
    view: () => session.query({ type: "view" }),
    sql: (query) => object.enter((engine) => engine.platform.sql.all(query)),
    async say(text, metadata?) {
      const sent = await session.command({ type: "send", text, metadata });
      await session.query({ type: "turn", turnId: sent.turnId, waitMs: 20_000 });
      return sent;
    },
    /** The pages of the database that are in use. */
    async storedBytes() {
      const [{ bytes }] =
        await session.sql(`SELECT (page_count - freelist_count) * page_size AS bytes
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size`);
      return bytes;
    },
    /** A reader that keeps a view. It sends probes back while it `isReading`. */
    async watch({ as = caller, from = undefined } = {}) {
      const reader = {
        view: from,
        frames: [],
        bytes: 0,
        closedWith: undefined,
        isReading: true,
        tell: (frame) =>
          object.enter((engine) => receive(engine, socket, JSON.stringify(frame)).then(() => null)),
        until: (test) => eventually(() => test(reader.view)),
      };
      const socket = {
        close(code) {
          reader.closedWith ??= code;
        },
        send(text) {
          if (reader.closedWith) throw new Error("The socket is closed.");
          const frame = JSON.parse(text);
          reader.bytes += Buffer.byteLength(text);
          reader.frames.push(frame);
          if (frame.type === "view") reader.view = frame.view;
          if (frame.type === "commit") reader.view = reduce(reader.view, frame);
          if (frame.type === "probe" && reader.isReading) queueMicrotask(() => reader.tell(frame));
        },
      };
      const cursor = from ? `${from.log}:${from.seq}` : null;
      await object.enter((engine) => join(engine, as, cursor, () => socket) ?? null);
      return reader;
    },
  };
  return session;
}
