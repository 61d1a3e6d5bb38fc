import { expect, test } from "vitest";
import { dataUrl, held, PIXEL, setUpApp } from "./app.ts";
import { soon } from "./tab.ts";

const app = setUpApp();

test("T3: a stopped reply stays, is the same after a reload, and reaches the follow-up", async () => {
  app.provider.on("Count", held("One, two"));
  const tab = await app.open("ann", "/");
  await tab.send("Count");
  await tab.message("One, two").waitFor();
  await tab.button("Stop").click();
  await soon(tab.lines).toEqual(["Count", "One, two [Interrupted]"]);
  const before = await tab.transcript.innerText();

  await tab.page.reload();
  await soon(() => tab.transcript.innerText()).toBe(before);
  await tab.ask("Go on");
  await soon(tab.lines).toEqual(["Count", "One, two [Interrupted]", "Go on", "Done."]);
  expect((await app.provider.request("Go on")).text).toMatch(/One, two.*interrupted/s);
});

test("L2: two tabs agree, through a reload in mid-reply and a send from each", async () => {
  app.provider.on("From the first", held("Half"));
  const { page } = await app.session("ann");
  const [first, second] = [await app.open("ann", page), await app.open("ann", page)];
  await first.send("From the first");
  await soon(second.lines).toEqual(["From the first", "Half"]);
  await first.page.reload();
  await soon(first.lines).toEqual(["From the first", "Half"]);

  await second.send("From the second");
  await first.page.getByRole("list", { name: "Queued" }).getByText("From the second").waitFor();
  (await app.provider.request("From the first")).release();
  for (const { lines } of [first, second]) {
    await soon(lines).toEqual(["From the first", "Half and the rest", "From the second", "Done."]);
  }
});

test("L3: a send made offline shows as pending, and runs once when the network is back", async () => {
  app.provider.on("Before the tunnel", held("Entering"));
  const proxy = await app.network();
  const { page, id } = await app.session("ann");
  const tab = await app.open("ann", proxy.url + page);
  await tab.send("Before the tunnel");
  await tab.message("Entering").waitFor();

  proxy.offline();
  await soon(tab.connection).toBe("Reconnecting…");
  (await app.provider.request("Before the tunnel")).release();
  await (await app.server.as("ann").watch(id)).until(({ status }) => status === "idle");
  await tab.send("In the tunnel");
  await tab.message("In the tunnel").getByText("Sending…").waitFor();

  proxy.online();
  await soon(tab.lines).toEqual([
    "Before the tunnel",
    "Entering and the rest",
    "In the tunnel",
    "Done.",
  ]);
  await soon(tab.connection).toBe("Live");
  expect(app.provider.requests.filter(({ input }) => input === "In the tunnel")).toHaveLength(1);
});

test("a session begun offline shows its first message, and starts when the network is back", async () => {
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url);
  await tab.composer.waitFor();
  proxy.offline();
  await tab.send("From nowhere");
  await tab.page
    .getByRole("article")
    .filter({ hasText: "From nowhere" })
    .getByText("Sending…")
    .waitFor();
  proxy.online();
  await soon(tab.lines).toEqual(["From nowhere", "Done."]);
});

test("switching sessions in mid-stream mixes nothing, and the reply is unread until it is seen", async () => {
  app.provider.on("Slow topic", held("Thinking it over"));
  const tab = await app.open("switcher", "/");
  await tab.ask("Quick topic");
  await tab.page.getByRole("link", { name: "New session" }).click();
  await tab.send("Slow topic");
  await tab.message("Thinking it over").waitFor();
  await tab.composer.fill("Half a thought");

  await tab.row("Quick topic").getByRole("link").click();
  await soon(tab.lines).toEqual(["Quick topic", "Done."]);
  (await app.provider.request("Slow topic")).release();
  await tab.row("Slow topic").getByRole("img", { name: "Unread" }).waitFor();
  await soon(tab.lines).toEqual(["Quick topic", "Done."]);
  expect(await tab.composer.inputValue()).toBe("");

  await tab.row("Slow topic").getByRole("link").click();
  await soon(tab.lines).toEqual(["Slow topic", "Thinking it over and the rest"]);
  await soon(() => tab.composer.inputValue()).toBe("Half a thought");
  await soon(
    async () => (await app.server.as("switcher").get("/sessions")).body.sessions,
  ).toMatchObject([{ unread: false }, { unread: false }]);
});

test("T1: a queued message can be withdrawn, and Escape stops a turn that has said nothing", async () => {
  app.provider.on("Silence", { blocks: [{ text: "Never" }], holdAfter: 0 });
  const tab = await app.open("ann", "/");
  await tab.send("Silence");
  await tab.button("Stop").waitFor();
  await tab.send("Second thoughts");
  await tab.button("Withdraw").click();
  await tab.button("Withdraw").waitFor({ state: "detached" });
  await soon(() => tab.composer.inputValue()).toBe("Second thoughts");
  await tab.composer.press("Escape");
  await tab.transcript.getByText("Stopped before any reply.").waitFor();
  await soon(tab.lines).toEqual(["Silence"]);
});

test("T6: a failure shows its cause and can be tried again, and a long reply is cut short", async () => {
  const cutShort = { blocks: [{ text: "It goes on and" }], finish: "length" } as const;
  app.provider.on("Fragile", { status: 402, message: "The credit has run out." }, cutShort);
  const tab = await app.open("ann", "/");
  await tab.send("Fragile");
  await tab.transcript.getByText(/The reply failed\..*The credit has run out/).waitFor();
  await tab.button("Try again").click();
  await tab.transcript.getByText("Cut short").waitFor();
  await tab.page.reload();
  await tab.transcript.getByText("Cut short").waitFor();
  await soon(tab.lines).toEqual(["Fragile", "It goes on and"]);
});

test("S5: a regeneration and an edit keep what they replace on screen", async () => {
  app.provider.on("Name a fruit", "Apple", "Pear");
  const tab = await app.open("ann", "/");
  await tab.ask("Name a fruit", "Apple");
  await tab.button("Regenerate").click();
  await tab.message("Pear").waitFor();
  await tab.button("Edit").click();
  await tab.page.getByRole("textbox", { name: "Edited message" }).fill("Name a nut");
  await tab.page.keyboard.press("Enter");
  const replaced = ["Name a fruit", "Apple", "Pear"].map(
    (text) => `${text} [Replaced, not remembered]`,
  );
  await soon(tab.lines).toEqual([...replaced, "Name a nut", "Done."]);
  expect((await app.provider.request("Name a nut")).text).not.toContain("fruit");
});

test("B1: the arrows flip between versions in every tab, keep the focus, and fold the others away", async () => {
  app.provider.on("Name a tree", "Oak", "Elm");
  const { page } = await app.session("ann");
  const [tab, other] = [await app.open("ann", page), await app.open("ann", page)];
  const shown = (one) => one.transcript.getByRole("article").locator(".body").allInnerTexts();
  await tab.ask("Name a tree", "Oak");
  await tab.ask("How tall?");
  await tab.button("Edit").first().click();
  await tab.page.getByRole("textbox", { name: "Edited message" }).fill("Name a bush");
  await tab.page.keyboard.press("Enter");
  await soon(() => shown(tab)).toEqual(["Name a bush", "Done."]);
  await tab.card("Version 2 of 2").getByText("2 / 2").waitFor();

  await tab.button("Previous version").click();
  for (const one of [tab, other]) {
    await soon(() => shown(one)).toEqual(["Name a tree", "Oak", "How tall?", "Done."]);
  }
  await tab.button("Next version").and(tab.page.locator(":focus")).press("Enter");
  await soon(() => shown(other)).toEqual(["Name a bush", "Done."]);
  expect(await tab.card("Receipt").count()).toBe(0);
  await other.transcript.getByText("4 messages from other versions").click();
  await other.message("Oak").waitFor();
});

test("older messages load on scroll, and the reader keeps their place though they hold images", async () => {
  const { page, path } = await app.session("ann");
  const texts = Array.from({ length: 70 }, (_, index) => `Line ${index}.`);
  const image = { type: "file", mediaType: "image/png", url: dataUrl(PIXEL) };
  for (const [index, text] of texts.entries()) {
    const parts = [...(index < 20 ? [image] : []), { type: "text", text }];
    await app.server.as("ann").post(`${path}/messages`, { parts, reply: false });
  }
  const tab = await app.open("ann", page);
  await soon(tab.lines).toEqual(texts.slice(20));

  const topBefore = await tab.message("Line 20.").evaluate((article) => {
    article.closest("section").scrollTo(0, 0);
    return article.getBoundingClientRect().top;
  });
  await soon(tab.lines).toEqual(texts);
  const top = async () => (await tab.message("Line 20.").boundingBox()).y;
  await soon(top).toBeCloseTo(topBefore, -1);
  await tab.message("Line 3.").evaluate((article) => {
    article.style.paddingTop = "288px";
  });
  await soon(top).toBeCloseTo(topBefore, -1);
});

test("the reply to an edit of an early message is in view", async () => {
  app.provider.on("At length", "A paragraph.\n\n".repeat(80));
  app.provider.on("In short", "Briefly.");
  const tab = await app.open("ann", "/");
  await tab.ask("At length", "A paragraph.");
  await tab.button("Edit").click();
  await tab.page.getByRole("textbox", { name: "Edited message" }).fill("In short");
  await tab.button("Save and send").click();
  await soon(async () => (await tab.message("Briefly.").boundingBox()).y).toBeLessThan(720);
});

test("a double click on Withdraw, Stop or Regenerate acts once", async () => {
  app.provider.on("Running", held("Half"));
  app.provider.on("Next", held("Also half"), "Again");
  const tab = await app.open("ann", "/");
  await tab.send("Running");
  await tab.message("Half").waitFor();
  await tab.send("Next");
  await tab.send("Unwanted");
  await soon(() => tab.button("Withdraw").count()).toBe(2);
  /** The second click comes once the first has had its effect, and lands on what is there then. */
  async function doubleClick(button, settled) {
    await button.hover();
    await tab.page.mouse.down();
    await tab.page.mouse.up();
    await settled();
    await tab.page.mouse.down({ clickCount: 2 });
    await tab.page.mouse.up({ clickCount: 2 });
  }
  await doubleClick(tab.button("Withdraw").last(), () =>
    soon(() => tab.composer.inputValue()).toBe("Unwanted"),
  );
  await doubleClick(tab.button("Stop"), () => tab.message("Also half").waitFor());
  (await app.provider.request("Next")).release();
  await tab.button("Regenerate").dblclick();
  await soon(tab.lines).toEqual([
    "Running",
    "Half [Interrupted]",
    "Next",
    "Also half and the rest [Replaced, not remembered]",
    "Again",
  ]);
  expect(await tab.page.getByRole("alert").count()).toBe(0);
});

test("a model that hangs is said to, and failed tries share one box", async () => {
  const failure = { status: 401, message: "No such key." };
  app.provider.on("Doomed", failure, failure, failure, { blocks: [{ text: "No" }], holdAfter: 0 });
  const tab = await app.open("ann", "/");
  await tab.send("Doomed");
  for (const tries of [2, 3]) {
    await tab.button("Try again").click();
    await tab.transcript.getByText(`Tried ${tries} times`).waitFor();
  }
  await soon(() => tab.transcript.getByText("The reply failed").count()).toBe(1);
  await tab.button("Try again").click();
  await tab.transcript.getByRole("img", { name: "Replying" }).waitFor();
  await tab.page.clock.setFixedTime(Date.now() + 60_000);
  await tab.transcript.getByText(/No word from the model for \d+ s/).waitFor();
});
