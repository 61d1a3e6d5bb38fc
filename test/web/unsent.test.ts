import { expect, test } from "vitest";
import { held, PIXEL, setUpApp } from "./app.ts";
import { soon, type Tab } from "./tab.ts";

const app = setUpApp();
const editor = (tab: Tab) => tab.page.getByRole("textbox", { name: "Edited message" });
const asked = (text: string) => app.provider.requests.filter(({ input }) => input === text);

/** Ends every token at a moment that the test chooses, which a real expiry on a busy machine would not. */
const endTokens = () => app.server.restart({ vars: { AUTH_SECRET: crypto.randomUUID() } });

test("a session's first message, sent offline, outlives its page and goes once from two new tabs", async () => {
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url);
  await tab.composer.waitFor();
  proxy.offline();
  await tab.send("Posted in a tunnel");
  await tab.page.getByText("Sending…").waitFor();
  const address = tab.page.url();
  await tab.page.close();
  proxy.online();

  const tabs = await Promise.all([app.beside(tab, address), app.beside(tab, address)]);
  for (const { lines } of tabs) await soon(lines).toEqual(["Posted in a tunnel", "Done."]);
  expect(asked("Posted in a tunnel")).toHaveLength(1);
});

test("a long draft, its image and an open edit outlast a visit elsewhere and a reload", async () => {
  const tab = await app.open("ann", "/");
  await tab.ask("First words");
  const long = "word ".repeat(12_000);
  await tab.composer.fill(long);
  await tab.attach("dot.png", "image/png", PIXEL);
  await tab.button("Remove dot.png").waitFor();
  await tab.button("Edit").click();
  await editor(tab).fill("Better words");

  await tab.page.getByRole("link", { name: "New session" }).click();
  await soon(() => tab.composer.inputValue()).toBe("");
  await tab.draftsStored();
  for (const comeBack of [() => tab.page.goBack(), () => tab.page.reload()]) {
    await comeBack();
    await soon(() => editor(tab).inputValue()).toBe("Better words");
    await soon(() => tab.composer.inputValue()).toBe(long);
    await tab.button("Remove dot.png").waitFor();
  }
  await tab.ask("Short after all");
  await tab.page.reload();
  await tab.transcript.getByRole("img", { name: "dot.png" }).waitFor();
  expect(await tab.composer.inputValue()).toBe("");
  expect(await tab.button("Remove dot.png").count()).toBe(0);
});

test("when a token expires, unsent work waits for its own user and shows to no other", async () => {
  const proxy = await app.network();
  const { page } = await app.session("ann", { bob: "writer" });
  const tab = await app.open("ann", proxy.url + page);
  await soon(tab.connection).toBe("Live");
  proxy.offline();
  await tab.send("Ann's unsent message");
  await tab.composer.fill("Ann's draft");
  await endTokens();
  proxy.online();

  await tab.signIn(app.server.as("bob").token);
  await tab.ask("Bob was here");
  expect(await tab.page.locator("body").innerText()).not.toContain("Ann's");
  await tab.page.reload();
  expect(await tab.composer.inputValue()).toBe("");
  await tab.button("Sign out").click();

  await tab.signIn(app.server.as("ann").token);
  await tab.row("Bob was here").getByRole("link").click();
  await soon(tab.lines).toEqual(["Bob was here", "Done.", "Ann's unsent message", "Done."]);
  await soon(() => tab.composer.inputValue()).toBe("Ann's draft");
});

test("signing out reaches every tab, and leaves no unsent work behind", async () => {
  const { page } = await app.session("ann");
  const first = await app.open("ann", page);
  await first.composer.fill("A secret draft");
  const second = await app.beside(first, page);
  await soon(() => second.composer.inputValue()).toBe("A secret draft");
  await first.button("Sign out").click();
  await second.signIn(app.server.as("ann").token);
  await first.composer.waitFor();
  await soon(second.connection).toBe("Live");
  expect(await second.composer.inputValue()).toBe("");
});

test("offline, a cancelled edit or snapshot never runs, and Withdraw and Stop show that they wait", async () => {
  app.provider.on("Slowly", held("Half"));
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url);
  await tab.ask("As it was");
  proxy.offline();
  await soon(tab.connection).toBe("Reconnecting…");
  await tab.button("Edit").click();
  await editor(tab).fill("Never mind");
  await tab.button("Save and send").click();
  await tab.button("Cancel").click();
  await tab.button("Take a snapshot").click();
  await tab.page.keyboard.type("Unwanted\n");
  await tab.button("Cancel").click();
  proxy.online();
  await tab.send("Slowly");
  await soon(tab.lines).toEqual(["As it was", "Done.", "Slowly", "Half"]);
  expect(await tab.page.getByText("Unwanted").count()).toBe(0);

  await tab.send("Queued up");
  await tab.button("Withdraw").waitFor();
  proxy.offline();
  await soon(tab.connection).toBe("Reconnecting…");
  await tab.button("Withdraw").click();
  await tab.button("Stop").click();
  await tab.button("Withdrawing…").waitFor();
  await tab.page.getByText("stopped once the connection is back").waitFor();
  proxy.online();
  await soon(tab.lines).toEqual(["As it was", "Done.", "Slowly", "Half [Interrupted]"]);
  await soon(() => tab.composer.inputValue()).toBe("Queued up");
});

test("keys typed while a first message creates its session are kept, with the caret", async () => {
  const tab = await app.open("ann", "/");
  const { promise: isReleased, resolve: release } = Promise.withResolvers();
  await tab.page.route("**/sessions/*/ticket", (route) => isReleased.then(() => route.continue()));
  await tab.composer.click();
  await tab.page.keyboard.type("First\nand thn");
  await tab.page.keyboard.press("ArrowLeft");
  release(null);
  await tab.message("Done.").waitFor();
  await tab.page.keyboard.type("e");
  await soon(() => tab.composer.inputValue()).toBe("and then");
});

test("a first message that is cancelled offline is back on the start page after a reload", async () => {
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url);
  await tab.attach("dot.png", "image/png", PIXEL);
  await tab.button("Remove dot.png").waitFor();
  proxy.offline();
  await tab.send("Not yet");
  await tab.button("Cancel").click();
  await tab.button("Remove dot.png").waitFor();
  await tab.draftsStored();
  proxy.online();
  await tab.page.reload();
  await tab.button("Remove dot.png").waitFor();
  await soon(() => tab.composer.inputValue()).toBe("Not yet");
});

test("when a token stops working, each tab's dialog keeps its fields, and works after the sign-in", async () => {
  const { page } = await app.session("ann");
  const first = await app.open("ann", page);
  await first.ask("A garden");
  const second = await app.beside(first, page);
  await first.button("Schedules").click();
  await first.page.getByLabel("Tell the agent").fill("Water the plants");
  await first.page.getByLabel("How often").selectOption("daily");
  await first.page.getByLabel("Time", { exact: true }).fill("07:45");
  await second.button("Take a snapshot").click();
  await second.page.getByLabel("Name", { exact: true }).fill("Before lunch");
  await endTokens();

  await second.page.getByLabel("Access token").waitFor();
  expect(await second.page.getByRole("dialog").count()).toBe(0);
  await first.signIn(app.server.as("ann").token);
  await first.button("Schedule").click();
  await first.dialog.getByRole("listitem").getByText("Every day at 07:45").waitFor();
  await second.button("Save").click();
  await second.card("Before lunch").waitFor();
  await second.page.getByText("Water the plants").waitFor();
});
