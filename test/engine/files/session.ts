import { isStepCount, streamText } from "ai";
import { afterAll, beforeEach } from "vitest";
import { configure } from "../../../src/engine/configuration.ts";
import { openFile, upload } from "../../../src/engine/files.ts";
import { HeavyWork } from "../../../src/engine/heavy-work.ts";
import { systemClock } from "../../../src/system/clock.ts";
import { TestObject } from "../../../src/testing/test-object.ts";
import { idOf, STORED_BYTES } from "../../support/files.ts";
import { startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

export const provider = await startProvider();
afterAll(() => provider.stop());
beforeEach(() => {
  provider.requests.length = 0;
  provider.script = () => "Done.";
});

export const ANN = { user: { id: "ann", org: "acme" } };

/** Sessions on the engine that share one isolate's budget. A send's `metadata` may be its reply's chunks. */
export function openWorld({ format = "anthropic", tools = {}, ...options } = {}) {
  const objects = new Map();
  let skippedMs = 0;
  const reply = (turn) =>
    turn.metadata
      ? ReadableStream.from(turn.metadata)
      : streamText({
          model: turn.model(modelOf(format, provider.url)),
          messages: turn.prompt,
          tools: turn.tools(tools),
          stopWhen: isStepCount(5),
        });
  const world = {
    clock: {
      now: () => systemClock.now() + skippedMs,
      setTimer(ms, task) {
        const timer = setTimeout(task, ms).unref();
        return () => clearTimeout(timer);
      },
    },
    configure: () => configure({ commitIntervalMs: 0, reply, ...options }, {}),
    log() {},
    noteActivity() {},
    heavyWork: new HeavyWork(),
    objectOf: (id) => objects.get(id) ?? objects.set(id, new TestObject(world)).get(id),
  };

  return async (id = "test") => {
    const enter = (task) => world.objectOf(id).enter(task);
    const sql = (query) => enter((engine) => engine.platform.sql.all(query));
    const command = (body, as = ANN) => enter((engine) => engine.command(id, as, body));
    const query = (body, as = ANN) => enter((engine) => engine.query(as, body));
    const ended = async ({ turnId }) =>
      (await query({ type: "turn", turnId, waitMs: 20_000 })).turn;
    await command({ type: "create" });
    return {
      command,
      ended,
      view: (as = ANN) => query({ type: "view" }, as),
      post: (parts, more = {}, as = ANN) =>
        command({ type: "send", parts, reply: false, ...more }, as),
      say: async (parts, more = {}) => ended(await command({ type: "send", parts, ...more })),
      upload: async (bytes, details = {}, as = ANN) => {
        const [given, body] = [{ mediaType: "", ...details }, new Blob([bytes]).stream()];
        return (await enter((engine) => upload(engine, as, given, body))).part;
      },
      canRead: (bytes, as = ANN) =>
        enter((engine) => openFile(engine, as, idOf(bytes)).nextPiece() !== null).catch((error) =>
          error.code === "not_found" ? false : Promise.reject(error),
        ),
      /** Moves the clock, and fires the alarm. */
      async skip(ms) {
        skippedMs += ms;
        await enter((engine) => engine.alarm() ?? null);
      },
      fileBytes: async () => (await sql("SELECT total(length(bytes)) AS n FROM file_pieces"))[0].n,
      storedBytes: async () => (await sql(STORED_BYTES))[0].bytes,
    };
  };
}

export const openSession = (options = {}) => openWorld(options)();
export const text = (words) => ({ type: "text", text: words });

/** The body of the model's last request, as JSON. */
export const lastSent = () => JSON.stringify(provider.requests.at(-1).body);
