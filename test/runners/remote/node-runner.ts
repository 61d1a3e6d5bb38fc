// A runner as a process of its own. It says each word of the input back, and then how it ended.
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { createRunner } from "../../../src/runners/remote/index.ts";

const runner = createRunner({
  secret: process.env.RUNNER_SECRET,
  residentMs: Number(process.env.RESIDENT_MS ?? 0),
  async *reply({ messages, signal }) {
    signal.addEventListener("abort", () => console.log("Aborted"));
    yield "Node heard:";
    for (const word of messages.at(-1).parts[0].text.split(" ")) {
      await sleep(50);
      yield ` ${word}`;
    }
  },
});

serve({ fetch: runner.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) =>
  console.log(`Listening on http://127.0.0.1:${port}`),
);
