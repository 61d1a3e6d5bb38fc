import { photo } from "../../test/support/files.ts";
import { many, type Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";

const MB = 1024 * 1024;
const PHOTO_BYTES = 3.5 * MB;

/**
 * Each reply pauses after its first token. Memory is measured while all that have begun are paused,
 * and then one goes on, so every set of runs that the isolate lets in together is measured.
 */
export const photos: Workload = async (bench) => {
  const size = bench.size(8, 2);
  const stet = await bench.stet({ inspect: true });
  const inspector = await stet.runtime.inspector();
  const viewers = await many(size, async () => {
    const session = await stet.create();
    for (let n = 0; n < 5; n++) {
      const upload = { method: "POST", body: photo(PHOTO_BYTES, session + n) };
      const stored = await stet.fetch(`/sessions/${session}/files`, upload);
      const { part } = (await stored.json()) as { part: object };
      await stet.post(`/sessions/${session}/messages`, { parts: [part], reply: false });
    }
    return stet.join(session);
  });

  const open = new Set(
    viewers.map((viewer) => {
      const reply = script({ tokens: 2, pauses: [1] });
      const run = { reply, turn: viewer.turn(reply) };
      return { ...run, paused: viewer.until(() => viewer.tokens === 1) };
    }),
  );
  let peak = 0;
  while (open.size > 0) {
    const next = await Promise.race([...open].map((run) => run.paused.then(() => run)));
    // A collection takes long enough for the other runs that have room to begin.
    peak = Math.max(peak, await inspector.liveBytes(), await inspector.liveBytes());
    const { promptBytes = 0 } = (await bench.model.call(next.reply)) ?? {};
    if (promptBytes < PHOTO_BYTES) throw new Error("The model was sent no photo.");
    await bench.model.release(next.reply);
    await next.turn;
    open.delete(next);
  }
  const label = `Heap, at its highest while ${size} sessions of five 3.5 MB photos answer at once`;
  return [{ table: "capacity", label, unit: "MB", samples: [peak / MB], atMost: 128 }];
};
