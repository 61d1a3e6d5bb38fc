import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { createClient } from "../../../src/client/index.ts";
import { CLOSE } from "../../../src/core/protocol/events.ts";
import { DEFAULT_LIMITS, FIXED_LIMITS } from "../../../src/core/protocol/limits.ts";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";

import { ann, call, ended, LARGEST, LONG, MB, parked, send, sockets, wide } from "./capped.ts";

/** Compressing 120 MB would take longer than all the rest of the test. */
class PlainSocket extends WebSocket {
  constructor(url, protocols) {
    super(url, protocols, { perMessageDeflate: false });
  }
}

test(
  "F5: while 120 MB goes by, readers that have stopped are dropped, and the client keeps up",
  LONG,
  async () => {
    const streams = await Promise.all([1, 2, 3].map(() => ann.fetch("/sessions/s/events")));
    const stopped = await ann.watch("s");
    stopped.socket.pause();
    const client = createClient({
      url: ann.apiUrl,
      token: ann.token,
      WebSocket: PlainSocket,
    }).session("s");
    await eventually(() => client.current.connection === "live");
    const connections = new Set();
    client.subscribe(({ connection }) => connections.add(connection));

    const text = `’${randomBytes(0.75 * MB).toString("base64")}`;
    for (let n = 0; n < 120; n++) await send(text, { reply: false });
    await eventually(() => client.current.view.messages.length === 120);
    expect([await sockets(), [...connections]]).toEqual([1, ["live"]]);
    client.close();

    stopped.socket.resume();
    expect((await stopped.dismissed()).code).toBe(CLOSE.behind);
    expect(stopped.view.messages.length).toBeLessThan(50);
    for (const stream of streams) expect((await stream.text()).length).toBeLessThan(40 * MB);
  },
);

test(
  "F4: an 8 MB input reverted, one running and two queued leave a view of one of them",
  LONG,
  async () => {
    const { baseSnapshotId } = await call("GET", "");
    await ended(await send(LARGEST));
    await call("POST", "/revert", { snapshotId: baseSnapshotId });
    for (let n = 0; n < 3; n++) await send(LARGEST, { metadata: { holds: true } });
    for (const view of await Promise.all([1, 2, 3, 4].map(() => call("GET", "")))) {
      expect([view.status, view.queue.length]).toEqual(["running", 2]);
      expect(JSON.stringify(view).length).toBeLessThan(8.1 * MB);
    }
  },
);

test(
  "F4: a session with every field at its limit opens, stops, reverts and is deleted",
  LONG,
  async () => {
    const { members, shares, namedSnapshots, schedules, queuedInputs } = DEFAULT_LIMITS;
    const { stateBytes, metadataBytes, parkedApprovals } = DEFAULT_LIMITS;
    const { titleChars, scheduleChars, userIdChars } = FIXED_LIMITS;
    const replyBytes = DEFAULT_LIMITS.replyBytes - 10_000;
    const times = async (count, task) => {
      for (let n = 0; n < count; n++) await task(n);
    };
    const { baseSnapshotId: start } = await call("GET", "");
    await call("PATCH", "", { title: "’".repeat(titleChars) });
    await times(members, (n) =>
      call("PUT", `/members/${`${n}`.padEnd(userIdChars, "x")}`, { role: "writer" }),
    );
    await times(shares, () => call("POST", "/shares"));
    await times(schedules, () =>
      call("POST", "/schedules", { text: "’".repeat(scheduleChars), inSeconds: 1e6 }),
    );
    await times(namedSnapshots, () => call("POST", "/snapshots", { name: "’".repeat(titleChars) }));

    await ended(await send("Ask", { metadata: { asks: parkedApprovals, askBytes: 20_000 } }));
    await call("POST", "/stop");
    expect(await parked()).toBe(parkedApprovals);

    const messageMetadata = wide(metadataBytes - 2);
    const metadata = { stateBytes, replyBytes, rest: wide(metadataBytes - 100) };
    const largest = (more = {}) =>
      send(LARGEST, { messageMetadata, metadata: { ...metadata, ...more } });
    expect((await ended(await largest())).turn.outcome).toBe("completed");
    const { baseSnapshotId: full } = await call("GET", "");
    await call("POST", "/revert", { snapshotId: start });
    await call("POST", "/revert", { snapshotId: full });

    const watcher = await ann.watch("s");
    await largest({ holds: true });
    await watcher.until(
      (view) => view.status === "running" && textOf(view.messages.at(-1)).endsWith("End"),
    );
    await watcher.close();
    await send(LARGEST, { metadata: { ...metadata, holds: true } });
    await times(queuedInputs - 1, () => send(wide(84_000), { metadata }));

    const opens = async (status) => {
      const view = await call("GET", "");
      expect([view.status, view.queue.length > 98]).toEqual([status, true]);
      const socket = await ann.watch("s");
      expect(socket.view.status).toBe(status);
      await socket.close();
      const events = (await ann.fetch("/sessions/s/events")).body.pipeThrough(
        new TextDecoderStream(),
      );
      for await (const text of events) if (text.includes('"ready"')) break;
    };
    await opens("running");
    await ann.post("/test/s/crash");
    await opens("crashed");
    await call("POST", "/continue");
    await opens("running");
    expect(await call("POST", "/stop")).toEqual({ stopped: true });
    await opens("running");
    expect((await call("POST", "/revert", { snapshotId: start })).hasMore).toBe(true);
    expect((await call("GET", "")).status).toBe("idle");
    await call("DELETE", "");
  },
);

test("F4: eight sessions take the largest input and give their views at once", LONG, async () => {
  const ids = [..."abcdefgh"];
  await Promise.all(
    ids.map(async (id) => {
      await call("PUT", "", undefined, id);
      await ended(await send(LARGEST, { metadata: { holds: false } }, id), id);
    }),
  );
  const before = async (id) => (await call("GET", "", undefined, id)).messages[0].id;
  const pages = await Promise.all(
    ids.map(async (id) => call("GET", `/messages?before=${await before(id)}`, undefined, id)),
  );
  expect(pages.map(({ messages }) => textOf(messages[0]) === LARGEST)).toEqual(Array(8).fill(true));
});

test("F4: a search reads the largest inputs, whatever folding makes of them", LONG, async () => {
  // This one character folds to eighteen.
  await send(`${"ﷺ".repeat(2.6 * MB)} Needle`, { reply: false });
  for (let n = 0; n < 8; n++) await send(`${LARGEST.slice(0, -6)}NEEDLE`, { reply: false });
  const { hits } = await call("GET", "/search?q=needle");
  expect(hits.map(({ snippet }) => snippet.slice(-6))).toEqual([
    ...Array(8).fill("NEEDLE"),
    "Needle",
  ]);
});
