import { expect, test } from "vitest";
import { setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon } from "./tab.ts";

const app = setUpApp(() => ({ MODEL: "demo", TURNS_PER_MINUTE: "2" }));

test("a deployment takes a token, offers no crash, and forgets the token on signing out", async () => {
  const tab = await app.open(null, (await app.session("ann")).page);
  const token = tab.page.getByLabel("Access token");
  for (const bad of ["not-a-token", "“quoted”"]) {
    await tab.signIn(bad);
    await tab.page.getByRole("alert").getByText("That token was not accepted").waitFor();
    await tab.button("Dismiss").click();
  }
  await inspect(tab, "sign-in");
  await token.fill(app.server.as("ann").token);
  await token.press("Enter");
  await soon(tab.connection).toBe("Live");
  await tab.page.reload();
  await soon(tab.connection).toBe("Live");
  expect(await tab.button("Simulate a crash").count()).toBe(0);
  await tab.button("Sign out").click();
  await token.waitFor();
  expect(await tab.page.evaluate(() => localStorage.length)).toBe(0);
});

test("A2: a page whose token stops working asks for another", async () => {
  const tab = await app.open("ann", (await app.session("ann")).page);
  await soon(tab.connection).toBe("Live");
  await app.server.restart({ vars: { AUTH_SECRET: "another-secret-for-tests-and-nothing-else" } });
  await tab.page.getByLabel("Access token").fill(app.server.as("ann").token);
  await tab.button("Sign in").click();
  await soon(tab.connection).toBe("Live");
});

test("a session is renamed and deleted by keyboard, and another tab follows", async () => {
  const { page } = await app.session("typist");
  const [tab, other] = [await app.open("typist", page), await app.open("typist", page)];
  const { keyboard } = tab.page;
  const focused = () => tab.page.evaluate(() => document.activeElement.ariaLabel);
  await soon(focused).toBe("Message");
  await tab.row("Untitled").getByRole("link").focus();
  await keyboard.press("Tab");
  await keyboard.press("Enter");
  await keyboard.type("Budget\n");
  await other.page.getByRole("heading", { name: "Budget" }).waitFor();
  await soon(focused).toBe("Rename Budget");

  for (const key of ["Tab", "Enter", "Tab", "Enter"]) await keyboard.press(key);
  await tab.page.getByRole("heading", { name: "New session" }).waitFor();
  await other.page.getByText("This session is not available").waitFor();
  await soon(() => other.row("Budget").count()).toBe(0);
  await soon(() => other.page.title()).toBe("Stet");
});

test("a blank or long name, and a delete while offline, are refused in plain words", async () => {
  const proxy = await app.network();
  const tab = await app.open("namer", proxy.url + (await app.session("namer")).page);
  const says = (words: string) => tab.dialog.getByRole("alert").getByText(words).waitFor();
  await tab.row("Untitled").hover();
  await tab.button("Rename Untitled session").click();
  for (const [name, words] of [
    ["  ", "Type a name first."],
    ["x".repeat(201), "up to 200 characters"],
  ]) {
    await tab.dialog.getByRole("textbox").fill(name);
    await tab.button("Save").click();
    await says(words);
  }
  await tab.button("Cancel").click();
  proxy.offline();
  await tab.row("Untitled").hover();
  await tab.button("Delete Untitled session").click();
  await tab.button("Delete").click();
  await says("Stet could not be reached");
});

test("A4: a send over the quota stays on screen with its reason, through a reload, until it is discarded", async () => {
  const tab = await app.open("hasty", (await app.session("hasty")).page);
  // Five, in case the quota's minute ends among them.
  for (const number of [1, 2, 3, 4, 5]) await tab.send(`Hurry ${number}`);
  const refused = tab.message("Not sent").first();
  await refused.getByRole("alert").waitFor();
  const text = await refused.locator(".body").innerText();
  await tab.page.reload();
  await tab.button("Discard", tab.message(text)).click();
  await soon(() => tab.message(text).count()).toBe(0);
});

test("an idle page makes no request, and sends nothing but its heartbeat", async () => {
  const { page: address } = await app.session("idler");
  const { page, connection } = await app.open("idler", "/");
  const sent: string[] = [];
  let isAnswered = true;
  page.on("websocket", (socket) => {
    socket.on("framesent", ({ payload }) => {
      sent.push(`${payload}`);
      isAnswered = false;
    });
    socket.on("framereceived", () => {
      isAnswered = true;
    });
  });
  await page.clock.install();
  await page.goto(app.server.url + address);
  await soon(connection).toBe("Live");
  await page.getByRole("button", { name: "State and effects" }).click();
  await page.getByText("None so far").waitFor();
  const passHeartbeats = async (count: number) => {
    const target = sent.filter((frame) => frame === "ping").length + count;
    while (sent.filter((frame) => frame === "ping").length < target) {
      await page.clock.runFor(500);
      // The page's clock must not run on while the server, which keeps real time, is answering.
      await soon(() => isAnswered).toBe(true);
    }
  };
  await passHeartbeats(2);

  sent.length = 0;
  page.on("request", (request) => sent.push(request.url()));
  await passHeartbeats(6);
  expect(new Set(sent)).toEqual(new Set(["ping"]));
});

test("the theme follows the system until one is chosen", async () => {
  const tab = await app.open("ann", "/", { colorScheme: "dark" });
  const background = () => tab.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await tab.composer.waitFor();
  await soon(background).toBe("rgb(23, 24, 27)");
  await tab.button("Theme: system").click();
  await tab.page.reload();
  await tab.button("Theme: light").waitFor();
  await soon(background).toBe("rgb(255, 255, 255)");
});
