import { expect, test } from "vitest";
import { dataUrl, PIXEL, setUpApp } from "./app.ts";
import { soon } from "./tab.ts";

const app = setUpApp(() => ({ SUMMARY_MODEL: "demo", CONTEXT_TOKENS: "9000" }));
const AGAIN = "Give it to the model again";

test("M1, M3: a divider stands where word-for-word history starts, and opens to the summary", async () => {
  const tab = await app.open("ann", "/");
  await tab.ask("My name is Zelda");
  await tab.ask("What is new?");
  await tab.button("What the model gets").click();
  await tab.dialog.getByText("all that the agent remembers, word for word").waitFor();
  await tab.button("Summarise now").click();
  await tab.dialog.getByText("a summary of older messages").waitFor();

  for (const look of [() => tab.page.keyboard.press("Escape"), () => tab.page.reload()]) {
    await look();
    await soon(() => tab.transcript.innerText()).toMatch(/Zelda.*gets a summary.*What is new/s);
    expect(await tab.region("Summary").isVisible()).toBe(false);
    await tab.transcript.getByText("The model gets a summary").click();
    await tab.region("Summary").getByText("Zelda").waitFor();
  }
});

test("M1, M2: what a refusal left out is marked with its reason, until it is given again", async () => {
  const { page, path } = await app.session("ann", { vic: "viewer" });
  const parts = [
    { type: "file", mediaType: "image/png", url: dataUrl(PIXEL) },
    { type: "text", text: "A picture" },
  ];
  await app.server.as("ann").post(`${path}/messages`, { parts });
  const [tab, viewer] = [await app.open("ann", page), await app.open("vic", page)];
  await tab.message("Done.").waitFor();
  const refusal = { status: 400, message: "Could not process image" };
  app.provider.on("And now?", refusal, refusal, "Without it.");
  await tab.ask("And now?", "Without it.");

  for (const one of [tab, viewer]) {
    await one.message("A picture").getByText("its provider refused it").waitFor();
  }
  expect(await viewer.button(AGAIN).count()).toBe(0);
  await tab.button(AGAIN).click();
  await viewer.page.getByText("refused it").waitFor({ state: "detached" });
  await tab.ask("Once more");
  expect((await app.provider.request("Once more")).items.map(({ kind }) => kind)).toContain("file");
});

test("M4: the context says how full it is, and a message that cannot fit says so when restored", async () => {
  const tab = await app.open("ann", "/");
  const used = async () => {
    await tab.button("What the model gets").click();
    const meter = tab.dialog.getByRole("progressbar", { name: "Context used" });
    const share = await meter.evaluate(({ position }) => position);
    await soon(() => tab.dialog.innerText()).toContain(`${Math.ceil(share * 100)}% full`);
    await tab.page.keyboard.press("Escape");
    return share;
  };
  await tab.ask("Short");
  const before = await used();
  await tab.ask(`Huge ${"words and more ".repeat(8_000)}`);
  await tab.ask("After it");
  expect(await used()).toBeGreaterThan(before);

  await tab.message("Huge").getByText("it is too large").waitFor();
  await tab.button(AGAIN).click();
  await tab.page.getByRole("alert").getByText("no room for all of it").waitFor();
});

test("M7, M8: any reply shows what its model was given and what it cost, but not to a share", async () => {
  const { page, path, id } = await app.session("ann");
  app.provider.on("<b>First</b>", "The first.");
  const tab = await app.open("ann", page);
  await tab.ask("<b>First</b>", "The first.");
  await tab.ask("Second");
  await tab.button("What the model was given", tab.message("The first.")).click();
  await soon(() => tab.region("Cost").innerText()).toMatch(
    /claude-sonnet-4-5\s+Tokens in\s+10\s+Tokens out\s+5/,
  );
  await soon(() => tab.region("Prompt").getByRole("listitem").allTextContents()).toEqual([
    "User<b>First</b>",
  ]);
  await tab.dialog.getByText("Instructions").click();
  const [{ text: instructions }] = (await app.provider.request("<b>First</b>")).body.system;
  await soon(() => tab.dialog.innerText()).toContain(instructions);

  const { token } = (await app.server.as("ann").post(`${path}/shares`)).body;
  const shared = await app.open(null, `/shared/${id}#${token}`);
  await shared.message("Done.").waitFor();
  expect(await shared.page.getByRole("button", { name: "What the model" }).count()).toBe(0);
});
