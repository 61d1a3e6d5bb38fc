import { describe, expect, test } from "vitest";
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
    expect(await tab.card("Tool remember").count()).toBe(1);
    await tour.press("5 tool calls: remember");
    expect(await tab.card("Tool remember").count()).toBe(6);
    await tour.press("Continue");
    await tab.message("claude-sonnet-4-5").getByText("Done.").waitFor();
  });
});

test("R4, X1: a retry counts down, a stop ends it, and Continue goes on", async () => {
  app.provider.script = () => ({ status: 429, message: "Slow down." });
  const tab = await app.open("ann", "/");
  // With the page's clock a minute behind, the short back-off reads as a long one.
  await tab.page.clock.setFixedTime(Date.now() - 60_000);
  await tab.send("Busy");
  const secondsLeft = async () =>
    Number(/in (\d+) s/.exec(await tab.transcript.getByText("Trying again").innerText())?.[1]);
  await soon(secondsLeft).toBeGreaterThan(55);
  await tab.page.clock.setFixedTime(Date.now() - 20_000);
  await soon(secondsLeft).toBeLessThan(40);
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
