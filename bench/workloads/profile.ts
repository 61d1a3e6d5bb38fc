import type { Workload } from "../harness/bench.ts";
import { placesOf } from "../report/profile.ts";
import { audienceOf, broadcastMs, replyMs } from "./streaming.ts";

/** A sample belongs to the first part that its place matches. */
const PARTS: [label: string, place: RegExp][] = [
  ["Reading the model's socket", /^src\/runners\/joining-fetch/],
  ["Joining its events", /^src\/runners\/joining-/],
  ["SQL", /^src\/(storage\/|actors\/durable-sql)/],
  ["Sending frames", /^src\/engine\/(sockets|readers|frames-for-readers)/],
  ["The provider, `streamText` and zod", /^(ai|zod|@ai-sdk\/.*|eventsource-parser):/],
  ["Idle", /\(idle\)$/],
  ["workerd and V8, garbage collection included", /^workerd and V8/],
  ["The rest of Stet", /./],
];

/** The burst of the `viewers` workload, from the send to the end. */
export const profile: Workload = async (bench) => {
  const [tokens, readers] = [bench.size(2_000, 50), bench.size(100, 5)];
  const stet = await bench.stet({ inspect: true });
  const inspector = await stet.runtime.inspector();
  await broadcastMs(stet, tokens, readers);
  const [rounds] = await bench.interleave([stet], 3, async () => {
    const viewers = await audienceOf(stet, readers);
    await inspector.startProfile();
    await replyMs(viewers, tokens);
    const places = placesOf(await inspector.stopProfile(), stet.script);
    for (const viewer of viewers) viewer.close();
    return places.map(({ place }) => PARTS.find(([, part]) => part.test(place))?.[0]);
  });
  const samples = rounds.flat();
  return PARTS.map(([label]) => ({
    table: "profile",
    label,
    unit: "%",
    samples: [(100 * samples.filter((part) => part === label).length) / samples.length],
  }));
};
