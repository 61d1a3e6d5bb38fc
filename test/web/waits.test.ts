import { afterAll, describe, expect, test } from "vitest";
import { startReceiver } from "../app/receiver.ts";
import { held, setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon } from "./tab.ts";
import { DEVICES, type Device, Tour } from "./tour.ts";

const receiver = await startReceiver((response) => void response.writeHead(204).end());
afterAll(() => receiver.stop());
const app = setUpApp(
  () => ({ SUBAGENTS: "on", NOTIFY_URL: receiver.url }),
  "test/web/deferring-worker.ts",
);
const delegate = (task: string) => ({ call: "delegate", input: { task } });

describe.each(Object.keys(DEVICES) as Device[])("on a %s", (device) => {
  test("G4, G6, X2: a child is watched live, steered and cancelled, and its approval is decided with the others", async () => {
    const [ask, read, tell, slow, steer] = [
      "Split",
      "Read up",
      "Tell them",
      "Dawdle",
      "Be brief",
    ].map((words) => `${words} on a ${device}`);
    app.provider.on(ask, [delegate(read), delegate(tell), delegate(slow)], "All in.");
    app.provider.on(read, held("Reading", " is done."));
    app.provider.on(tell, [{ call: "notify", input: { text: tell } }], "Told.");
    app.provider.on(slow, held("Yawning"));
    const tour = new Tour(await app.open("ann", "/", DEVICES[device]), device);
    const { tab } = tour;
    const cardOf = (task: string) => tab.card("Tool delegate").filter({ hasText: task });
    const child = tab.region("Sub-agent’s transcript");
    await tour.send(ask);
    await cardOf(tell).getByText("Waiting for an approval").waitFor();
    await tab.region("Open approvals").getByText("A sub-agent asks").waitFor();
    await tour.inspect("children");

    await tour.press(tab.button("Transcript", cardOf(read)));
    await child.getByText("Reading").waitFor();
    await tour.type(tab.page.getByLabel("Steer the sub-agent"), steer);
    await tour.press("Send now");
    await tab.page.getByText(`For its next step: ${steer}`).waitFor();
    await tour.inspect("child");
    (await app.provider.request(read)).release();
    await child.getByText("Reading is done.").waitFor();
    await tour.press("Close");

    await tour.press(tab.button("Approve", tab.region("Open approvals")));
    await cardOf(tell).getByText("Done", { exact: true }).waitFor();
    expect(receiver.requests.filter(({ body }) => body.includes(tell))).toHaveLength(1);
    await tour.press(tab.button("Cancel", cardOf(slow)));
    await tab.message("All in.").waitFor();
    await tour.press(tab.button("Transcript", cardOf(tell)));
    await child.getByText("Told.").waitFor();
    await tour.press("Close");

    await tour.press("Timeline");
    const spans = tab.page.getByRole("list", { name: "Spans" });
    await soon(() => spans.innerText()).toMatch(
      /Model.*\d+ in, \d+ out.*Tool delegate.*Agent.*Tool notify/s,
    );
    await tour.inspect("timeline");
  });

  test("G5, G6: a child's own child is watched live, and the turn's tokens are listed by model", async () => {
    const [ask, lead, dig] = ["Plan", "Lead the search", "Dig"].map(
      (one) => `${one} on a ${device}`,
    );
    app.provider.on(ask, [delegate(lead)], "The plan is made.");
    app.provider.on(lead, [{ text: "I will hand this on." }, delegate(dig)], "The search is over.");
    app.provider.on(dig, held("Digging", " found gold."));
    const tour = new Tour(await app.open("ann", "/", DEVICES[device]), device);
    const { tab } = tour;
    const child = tab.region("Sub-agent’s transcript");
    await tour.send(ask);
    await app.provider.request(dig);
    await tour.press("Transcript");
    await child.getByText("I will hand this on.").waitFor();
    await tour.inspect("child-with-child");
    await tour.press(tab.button("Transcript", child));
    await child.getByText("Digging").waitFor();
    await soon(() => tab.page.locator(":focus").getAttribute("class")).toBe("child");
    await tour.inspect("grandchild");
    (await app.provider.request(dig)).release();
    await child.getByText("Digging found gold.").waitFor();
    await tour.press("Back to its parent");
    await child.getByText("The search is over.").waitFor();
    await tour.press(tab.button("Transcript", child));
    await child.getByText("Digging found gold.").waitFor();
    await tour.press("Close");

    await tab.button("Regenerate").waitFor();
    await tour.press("What the model was given");
    await tab.region("Prompt").waitFor();
    await tour.inspect("models");
    const models = tab.page.getByRole("list", { name: "Models" }).getByRole("listitem");
    await soon(() => models.allTextContents()).toEqual([
      "claude-sonnet-4-520 in, 10 out",
      "claude-haiku-4-5-2025100130 in, 15 out",
    ]);
  });

  test("G2, G6: the transcript of a child that failed or was cancelled opens, after a reload too", async () => {
    const [ask, fail, slow] = ["Try", "Trip", "Linger"].map((one) => `${one} on a ${device}`);
    app.provider.on(ask, [delegate(fail), delegate(slow)], "Neither came back.");
    app.provider.on(fail, { status: 401, message: "No such key." });
    app.provider.on(slow, held("Lingering"));
    const tour = new Tour(await app.open("ann", "/", DEVICES[device]), device);
    const { tab } = tour;
    const cardOf = (task: string) => tab.card("Tool delegate").filter({ hasText: task });
    const child = tab.region("Sub-agent’s transcript");
    await tour.send(ask);
    await cardOf(fail).getByText("Did not finish").waitFor();
    await tour.press(tab.button("Transcript", cardOf(slow)));
    await child.getByText("Lingering").waitFor();
    await tour.press("Close");
    await tour.press(tab.button("Cancel", cardOf(slow)));
    await tab.button("Regenerate").waitFor();
    await tab.page.reload();
    await tab.message("Neither came back.").waitFor();
    await soon(() => tab.card("Tool delegate").locator(".badge").allInnerTexts()).toEqual([
      "Did not finish",
      "Did not finish",
    ]);
    await tour.inspect("children-ended");
    await tour.press(tab.button("Transcript", cardOf(fail)));
    await child.getByText("No such key.").waitFor();
    await tour.inspect("child-failed");
    await tour.press("Close");
    await tour.press(tab.button("Transcript", cardOf(slow)));
    await child.getByText("Interrupted").waitFor();
    await tour.inspect("child-cancelled");
  });
});

test("W2, W3: a job shows its progress, goes to the background when a person writes, and reports later", async () => {
  const ann = app.server.as("ann");
  await ann.put("/sessions/job");
  app.provider.on("Build it", [{ call: "build", input: { target: "site" } }]);
  const tab = await app.open("ann", "/s/job");
  await tab.send("Build it");
  await tab.card("Tool build").getByText("Under way · Gives up at").waitFor();
  await tab.row("Build it").getByText("Working…").waitFor();
  const [{ id }] = (await ann.get("/sessions/job")).body.waits;
  await ann.post(`/sessions/job/waits/${id}`, { progress: { percent: 40, message: "Linking" } });
  await soon(() => tab.card("Tool build").getByRole("progressbar").getAttribute("value")).toBe(
    "0.4",
  );

  await tab.ask("Meanwhile, hello");
  const background = tab.page.getByRole("list", { name: "In the background" });
  await background.getByText("40% · Linking").waitFor();
  await inspect(tab, "background");
  await ann.post(`/sessions/job/waits/${id}`, { output: { url: "the site" } });
  await background.waitFor({ state: "detached" });
  await soon(() => tab.card("Tool build").locator(".badge").allInnerTexts()).toEqual([
    "Done",
    "Done",
  ]);
});
