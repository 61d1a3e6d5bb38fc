import { setTimeout as sleep } from "node:timers/promises";
import type { UIMessage } from "ai";
import { MESSAGE_TOKENS, textTokens } from "../../src/core/context/tokens.ts";
import { many, type Workload } from "../harness/bench.ts";
import { script } from "../harness/script.ts";
import { heapFigure } from "./capacity.ts";

/** Just under the default `contextTokens`, since a cut would leave far less. */
const TOKENS = 97_000;

/** The apostrophe makes V8 spend two bytes on each character, as it does in most real replies. */
const TEXT =
  "That’s another thought about things which people should always follow through. ".repeat(8);
const MESSAGES = 2 * Math.floor(TOKENS / (textTokens(TEXT) + MESSAGE_TOKENS) / 2);

/** No more runs are let in once none has begun for this long. */
const QUIET_MS = 3_000;

/**
 * All send at once, and each reply is held after its first token. So the heap is measured with as
 * many runs alive as the isolate will let in, and with the rest waiting.
 */
export const fullPrompts: Workload = async (bench) => {
  const sessions = bench.size(200, 4);
  const stet = await bench.stet({ inspect: true });
  const inspector = await stet.runtime.inspector();
  const history = Array.from(
    { length: MESSAGES },
    (_, index): UIMessage => ({
      id: `message-${index}`,
      role: index % 2 ? "assistant" : "user",
      parts: [{ type: "text", text: TEXT }],
    }),
  );
  const ids: string[] = [];
  while (ids.length < sessions) ids.push(await stet.create(history));
  const runs = await many(sessions, async () => ({
    viewer: await stet.join(ids.pop() as string),
    reply: script({ tokens: 2, pauses: [1] }),
  }));

  const turns = Promise.all(runs.map(({ viewer, reply }) => viewer.turn(reply)));
  const begun = () => runs.filter(({ viewer }) => viewer.tokens > 0).length;
  let atOnce = 0;
  do {
    atOnce = begun();
    await Promise.race([sleep(QUIET_MS), turns]);
  } while (atOnce === 0 || begun() > atOnce);
  const bytes = await inspector.liveBytes();
  atOnce = begun();

  await Promise.all([
    turns,
    ...runs.map(async ({ viewer, reply }) => {
      await viewer.until(() => viewer.tokens > 0);
      const { promptBytes = 0 } = (await bench.model.call(reply)) ?? {};
      if (promptBytes < MESSAGES * TEXT.length) throw new Error("A prompt was cut.");
      await bench.model.release(reply);
    }),
  ]);
  return [
    heapFigure(
      `${sessions} sessions that each fill the default budget, all sending at once`,
      bytes,
    ),
    {
      table: "capacity",
      label: "Replies of those that run at a time",
      unit: "",
      samples: [atOnce],
    },
  ];
};
