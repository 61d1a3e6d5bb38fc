import { isStepCount, streamText } from "ai";
import { expect, onTestFinished, test } from "vitest";
import { createRunner, workspaceTools } from "../../../src/runners/remote/index.ts";
import { resultsIn, scriptedModel } from "../../support/agent.ts";
import { RUNNER_SECRET as secret } from "./process.ts";
import { startWorld } from "./world.ts";

test("V2: a remote runner reads and writes the workspace, and a stale write fails", async () => {
  const world = await startWorld({ LEASE_MS: "20000" });
  onTestFinished(() => world.stop());
  const edit = [["edit_file", { path: "f", oldText: "one", newText: "two" }]];
  const steps = [() => world.ann.put(file, "one, by Ann").then(() => edit), () => edit];
  const { model, prompts } = scriptedModel(() => steps.shift()?.() ?? "Done.");
  const runner = createRunner({
    secret,
    reply: (turn) =>
      streamText({
        model: turn.model(model),
        messages: turn.prompt,
        tools: turn.tools(workspaceTools(turn)),
        stopWhen: isStepCount(5),
      }),
  });
  const chat = await world.open(runner);
  const file = `${chat.path}/workspace/files/f`;
  await world.ann.put(file, "one");
  await chat.watcher.turnEnded(await chat.send("go"));
  expect(resultsIn(prompts.at(-1)).map(({ type }) => type)).toEqual(["error-text", "text"]);
  expect((await world.ann.get(file)).body).toBe("two, by Ann");
});
