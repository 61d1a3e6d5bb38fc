import { describe, test } from "vitest";
import { held, setUpApp } from "./app.ts";
import { soon } from "./tab.ts";
import { DEVICES, type Device, Tour } from "./tour.ts";

const app = setUpApp(() => ({ MAX_STEPS: "6" }));
const note = (text: string) => ({ call: "remember", input: { note: text } });

describe.each(Object.keys(DEVICES) as Device[])("on a %s", (device) => {
  const start = async () => new Tour(await app.open("ann", "/", DEVICES[device]), device);

  test("R8, R6: a queued message is sent now, and a turn that stops at its limit is continued", async () => {
    const tour = await start();
    const { tab } = tour;
    const [task, steer] = [`Take notes on a ${device}`, `Shorter, on a ${device}`];
    const first = { blocks: [{ text: "Starting." }, note("a")], holdAfter: "Starting." };
    app.provider.on(task, first);
    app.provider.on(steer, ...["b", "c", "d", "e", "f"].map((text) => [note(text)]));
    await tour.send(task);
    await tab.transcript.getByText(/Writing · \d+ s/).waitFor();
    await tour.send(steer);
    await tab.button("Send now").waitFor();
    await tour.inspect("steerable");
    await tour.press("Send now");
    await tab.page.getByText("Next step").waitFor();
    (await app.provider.request(task)).release();
    await tab.message(steer).getByText("Sent mid-reply").waitFor();

    await tab.button("Continue").waitFor();
    await tour.inspect("step-limit");
    await soon(() => tab.card("Tool remember").count()).toBe(1);
    await tour.press("5 tool calls: remember");
    await soon(() => tab.card("Tool remember").count()).toBe(6);
    await tour.press("Continue");
    await tab.message("claude-sonnet-4-5").getByText("Done.").waitFor();
  });
});

test("R4, X1: a retry counts down, a stop ends it, and Continue goes on", async () => {
  app.provider.script = () => ({ status: 429, message: "Slow down." });
  const tab = await app.open("ann", "/");
  await tab.send("Busy");
  /** With the page's clock behind, the short back-off reads as a long one. */
  const wordsWhenBehind = (minutes: number) => async () => {
    await tab.page.clock.setFixedTime(Date.now() - minutes * 60_000);
    return tab.transcript.getByText("Trying again").innerText();
  };
  await soon(wordsWhenBehind(30)).toContain("in 30 min");
  await soon(wordsWhenBehind(10)).toContain("in 10 min");
  await tab.button("Stop").click();
  await tab.button("Try again").waitFor();
  app.provider.script = () => "Done.";
  app.provider.on("Busy", held("Half"));
  await tab.button("Try again").click();
  await tab.message("Half").waitFor();
  await tab.button("Stop").click();
  await tab.button("Continue").click();
  await soon(tab.lines).toEqual(["Busy", "Half [Interrupted]", "Done."]);
});
