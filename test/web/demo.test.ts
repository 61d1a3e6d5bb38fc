import { afterEach, expect, test } from "vitest";
import { DEV, PHONE, setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon } from "./tab.ts";

const app = setUpApp(
  () => ({ ...DEV, MODEL: "demo", WORKSPACE: "on", SUBAGENTS: "on" }),
  "test/web/demo-worker.ts",
);
const allowWords = (count: number) => app.server.as(null).post(`/words/${count}`);
afterEach(() => allowWords(Infinity));

test("a crash in the story, then Continue, tells it once", async () => {
  const tab = await app.open(null, "/");
  const story = async () =>
    (await tab.page.locator(".body > .markdown").allTextContents()).join(" ");
  await allowWords(80);
  await tab.page.getByRole("button", { name: "Tell me a long story" }).click();
  await tab.message("The print shop closed").waitFor();
  await tab.button("Simulate a crash").click();
  await tab.banner.waitFor();
  await allowWords(Infinity);
  await tab.button("Continue").click();
  await tab.button("Regenerate").waitFor();
  for (const words of ["The night proof", "The print shop closed", "the work was good"]) {
    expect((await story()).split(words), words).toHaveLength(2);
  }
});

test("the demo's long task follows a steer, its other suggestions write a file and delegate, and a denial is called one", async () => {
  async function suggest(name: string) {
    const tab = await app.open(null, "/");
    await tab.page.getByRole("list", { name: "Suggestions" }).getByRole("button", { name }).click();
    return tab;
  }
  const [file, team] = [await suggest("Write a plan"), await suggest("Research")];
  await file.button("1 file changed").waitFor();
  await team.message("This is what came back").waitFor();
  await soon(() => team.button("Transcript").count()).toBe(3);
  // Enough for the first step, and not for the second.
  await allowWords(100);
  const task = await suggest("Plan a week");
  await task.card("Tool remember").first().waitFor();
  await task.send("No museums");
  await task.button("Send now").click();
  await task.page.getByText("Next step", { exact: true }).waitFor();
  await allowWords(Infinity);
  await task.message("The days that are left will follow that.").waitFor();
  await file.send("Forget my notes");
  await file.button("Deny").click();
  await file.message("That was denied, so I did nothing.").waitFor();
});

test("on a phone, the suggestions lead through the demo, and nothing is wider than the screen", async () => {
  const tab = await app.open(null, "/", PHONE);
  const suggest = async (name: string) => {
    await tab.button("Show sessions").tap();
    await tab.page.getByRole("link", { name: "New session" }).tap();
    await tab.page.getByRole("list", { name: "Suggestions" }).getByRole("button", { name }).tap();
  };
  await suggest("Remember");
  await tab.message("Noted.").waitFor();
  await tab.button("State and effects").tap();
  await tab.region("State").getByText("to buy milk").waitFor();
  await tab.button("Close").tap();
  await suggest("Forget");
  await tab.button("Approve").waitFor();
  await suggest("story");
  await tab.message("The work was good").waitFor();
  const widths = await tab.transcript.evaluate((section) =>
    [section, document.documentElement].map(({ scrollWidth }) => scrollWidth),
  );
  expect(widths).toEqual([360, 360]);
});

test("on a phone, Enter is a new line, buttons fit a finger, and the menu shows what is unread", async () => {
  const tab = await app.open(null, "/", PHONE);
  await tab.composer.pressSequentially("Remember\nthis");
  await soon(() => tab.composer.inputValue()).toBe("Remember\nthis");
  await tab.button("Send").tap();
  await tab.button("Regenerate").waitFor();
  await tab.button("More").tap();
  const sizes = await tab.page
    .getByRole("button")
    .evaluateAll((all) =>
      all.flatMap(({ offsetWidth, offsetHeight }) => [offsetWidth, offsetHeight]),
    );
  expect(Math.min(...sizes)).toBeGreaterThanOrEqual(44);
  await app.server.as(null).post(`${(await app.session(null)).path}/messages`, { text: "Hello" });
  await tab.page.getByRole("img", { name: "Unread sessions" }).waitFor();
});

test("older sessions stay listed through a drop of the network", async () => {
  for (let count = 0; count < 70; count++) await app.session(null);
  await soon(() => app.server.as(null).get("/sessions")).toMatchObject({ body: { hasMore: true } });
  const proxy = await app.network();
  const tab = await app.open(null, proxy.url);
  await tab.button("Show older sessions").click();
  await soon(() => tab.row("Untitled").count()).toBe(70);
  proxy.offline();
  await app.session(null);
  proxy.online();
  await soon(() => tab.row("Untitled").count()).toBe(71);
});

test("a session is exported and imported by its buttons, and is told what was refused or left out", async () => {
  const tab = await app.open(null, "/");
  await tab.ask("Remember the export", "Noted.");
  const [lines, address] = [await tab.lines(), tab.page.url()];
  const [download] = await Promise.all([
    tab.page.waitForEvent("download"),
    tab.button("Export").click(),
  ]);
  expect(download.suggestedFilename()).toBe("Remember the export.json");
  const pick = async (file) => {
    const [chooser] = await Promise.all([
      tab.page.waitForEvent("filechooser"),
      tab.button("Import a session").click(),
    ]);
    await chooser.setFiles(file);
  };
  await pick({ name: "x.json", mimeType: "application/json", buffer: Buffer.from("{}") });
  await tab.page.getByRole("alert").waitFor();
  await pick(await download.path());
  await soon(() => tab.page.url()).not.toBe(address);
  await soon(tab.lines).toEqual(lines);

  const foreign = [
    { role: "user", content: "From elsewhere" },
    { role: "assistant", content: "Welcome", audio: { id: "audio_1" } },
  ];
  const buffer = Buffer.from(JSON.stringify(foreign));
  await pick({ name: "chat.json", mimeType: "application/json", buffer });
  await tab.dialog.getByRole("listitem").getByText("audio").waitFor();
  await inspect(tab, "imported");
  await tab.button("Open the session").click();
  await soon(tab.lines).toEqual(["From elsewhere", "Welcome"]);

  const many = ["One", "Two", null].map((content) =>
    JSON.stringify({ messages: [{ role: content ? "user" : "wizard", content }] }),
  );
  await pick({ name: "chats.jsonl", mimeType: "text/plain", buffer: Buffer.from(many.join("\n")) });
  await tab.dialog.getByRole("heading", { name: "Imported 2 sessions" }).waitFor();
  await tab.dialog.getByRole("listitem").getByText("3. ").waitFor();
  await tab.button("Open the first").click();
  await soon(tab.lines).toEqual(["One"]);
  await tab.row("Two").waitFor();
});
