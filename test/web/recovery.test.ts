import { afterAll, beforeAll, expect, test } from "vitest";
import { type Receiver, startReceiver } from "../app/receiver.ts";
import { DEV, held, PHONE, setUpApp } from "./app.ts";
import { soon, type Tab } from "./tab.ts";

const FORGOTTEN = "[Not remembered after recovery]";
const REVERTED = "[Reverted, not remembered]";

// It never answers, so a notification is still in flight when the session crashes.
let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver(() => {});
});
afterAll(() => receiver.stop());
const app = setUpApp(() => ({ ...DEV, NOTIFY_URL: receiver.url }));

async function crashDuring(tab: Tab, input: string): Promise<void> {
  app.provider.on(input, held("Half a reply"));
  await tab.send(input);
  await tab.message("Half a reply").waitFor();
  await tab.button("Simulate a crash").click();
  await tab.banner.waitFor();
}

async function confirm(tab: Tab, choice: string): Promise<void> {
  await tab.button(choice, tab.dialog).click();
  await tab.dialog.waitFor({ state: "detached" });
}

test("C3, S4: a crash shows on every page, and a revert frees them and labels what is forgotten", async () => {
  const { page, path, id } = await app.session(null);
  const { token } = (await app.server.as(null).post(`${path}/shares`)).body;
  const [tab, other] = [await app.open(null, page), await app.open(null, page)];
  const shared = await app.open(null, `/shared/${id}#${token}`);
  await tab.ask("Safe");
  await crashDuring(tab, "Doomed");

  for (const { banner, transcript } of [tab, other, shared]) {
    await banner.getByRole("alert").getByText("This session crashed").waitFor();
    await soon(() => transcript.innerText()).toMatch(/Half a reply.*The session crashed here/s);
  }
  await soon(() => other.composer.isDisabled()).toBe(true);
  await soon(() => other.banner.getByRole("button").allInnerTexts()).toEqual([
    "Revert",
    "Continue",
    "Keep",
  ]);
  await soon(() => other.banner.innerText()).toContain("fork");
  expect(await shared.banner.getByRole("button").count()).toBe(0);
  expect(await shared.banner.innerText()).not.toContain("fork");

  await tab.button("Revert", tab.banner).click();
  const discarded = tab.region("Inputs to be discarded").getByRole("listitem");
  await soon(() => discarded.allTextContents()).toEqual(["DoomedYou"]);
  expect((await app.server.as(null).get(path)).body.status).toBe("crashed");
  await confirm(tab, "Revert");

  const reverted = [
    "Safe",
    "Done.",
    `Doomed ${FORGOTTEN}`,
    `Half a reply [Interrupted] ${FORGOTTEN}`,
  ];
  for (const { banner, lines } of [tab, other, shared]) {
    await soon(lines).toEqual(reverted);
    expect(await banner.count()).toBe(0);
  }
  await soon(() => other.composer.isEnabled()).toBe(true);
  const live = tab.page.locator("[aria-live], [role=status], [role=alert], [role=log]");
  expect(await live.getByText("Not remembered").count()).toBe(0);
  const opacity = (text: string) =>
    tab
      .message(text)
      .locator(".body")
      .evaluate((body) => Number(getComputedStyle(body).opacity));
  await soon(() => opacity("Doomed")).toBeLessThan(await opacity("Safe"));
  expect(await shared.button("Send again").count()).toBe(0);

  await tab.page.reload();
  await tab.button("Send again").click();
  await soon(shared.lines).toEqual([...reverted, "Doomed", "Done."]);
  expect((await app.provider.request("Doomed", 1)).text).not.toContain("Half a reply");
});

test("C4: Continue adds a reply after the partial one, and no fork is offered with no snapshot", async () => {
  const tab = await app.open(null, "/");
  await crashDuring(tab, "To be continued");
  expect(await tab.banner.innerText()).not.toContain("fork");
  expect(await tab.button("Fork").count()).toBe(0);
  await tab.button("Continue").click();
  await soon(tab.lines).toEqual(["To be continued", "Half a reply [Interrupted]", "Done."]);
  await soon(() => tab.transcript.innerText()).toMatch(/Half a reply.*broke off here.*Done/s);
  expect(await tab.banner.count()).toBe(0);
});

test("C3: Keep leaves the partial reply in memory", async () => {
  const tab = await app.open(null, "/");
  await crashDuring(tab, "To be kept");
  await tab.button("Keep").click();
  await tab.ask("After keeping");
  expect((await app.provider.request("After keeping")).text).toContain("Half a reply");
});

test("E2: the revert lists an effect of unknown outcome, which a person resolves", async () => {
  app.provider.on("Tell them", [{ call: "notify", input: { text: "We shipped" } }]);
  const tab = await app.open(null, "/");
  await tab.send("Tell them");
  await tab.button("State and effects").click();
  await tab.button("Approve").click();
  await soon(() => receiver.requests).toHaveLength(1);
  await tab.region("Effects").getByText("Running").waitFor();
  await tab.send("Waiting in line");
  await tab.button("Withdraw").waitFor();
  await tab.button("Simulate a crash").click();
  const card = tab.card("Tool notify");
  await card.getByText("Outcome unknown", { exact: true }).waitFor();
  await soon(() => tab.banner.innerText()).toMatch(/notify may have happened.*We shipped/s);
  await tab.button("It did not", card).click();
  await card.getByText("You said that it did not happen.").waitFor();
  expect(await tab.banner.innerText()).not.toContain("notify");
  await tab.button("It happened", card).click();
  await card.getByText("Done", { exact: true }).waitFor();

  await tab.button("Revert", tab.banner).click();
  await soon(() => tab.region("Effects that will still stand").innerText()).toMatch(
    /notify.*Done.*We shipped/s,
  );
  await confirm(tab, "Revert");
  const receipt = tab.card("Receipt");
  await tab.button("It did not", receipt).click();
  for (const list of [receipt, card, tab.region("Effects")]) {
    await list.getByText("Did not happen", { exact: true }).waitFor();
  }
  await tab.button("Send again", receipt).click();
  await tab.message("Waiting in line").waitFor();
  expect(receiver.requests).toHaveLength(1);
});

test("E6: a regeneration that would repeat a call of unknown outcome says so, and waits", async () => {
  const call = [{ call: "notify", input: { text: "Only once" } }];
  const sent = () => receiver.requests.filter(({ body }) => body.includes("Only once"));
  app.provider.on("Tell them once", call, call);
  const tab = await app.open(null, "/");
  await tab.send("Tell them once");
  await tab.button("Approve").click();
  await soon(sent).toHaveLength(1);
  await tab.button("Simulate a crash").click();
  await tab.button("Keep").click();
  await tab.button("Regenerate").click();
  const repeat = tab.card("Tool notify").last();
  await repeat.getByText("it may have happened. Approving runs it again.").waitFor();
  await tab.card("Receipt").getByText("Outcome unknown").waitFor();
  await tab.button("Deny", repeat).click();
  await repeat.getByText("Denied", { exact: true }).waitFor();
  expect(sent()).toHaveLength(1);
});

test("S4: every receipt stays in place, so a queued input that a revert took can always be sent again", async () => {
  const tab = await app.open(null, "/");
  await tab.ask("Kept");
  app.provider.on("Slow", held("Half"));
  await tab.send("Slow");
  await tab.send("Only ever queued");
  await tab.button("Withdraw").waitFor();
  await tab.button("Revert to here").last().click();
  await confirm(tab, "Revert");
  app.provider.on("Later", "First try.", "Second try.");
  await tab.ask("Later", "First try.");
  await tab.button("Regenerate").click();
  await tab.message("Second try.").waitFor();

  const inOrder = /Slow.*Only ever queued.*Later.*Second try/s;
  await soon(() => tab.transcript.innerText()).toMatch(inOrder);
  await tab.page.reload();
  await soon(() => tab.transcript.innerText()).toMatch(inOrder);
  await tab.button("Send again", tab.card("Receipt")).click();
  await tab.message("Only ever queued").waitFor();
});

test("E10: an effect that is settled during a reply shows at once, and leads a revert of 38 inputs", async () => {
  const { page, path } = await app.session(null);
  const before = receiver.requests.length;
  app.provider.on("Announce", [{ call: "notify", input: { text: "Hear ye" } }]);
  const tab = await app.open(null, page);
  await tab.send("Announce");
  await tab.button("Approve").click();
  await soon(() => receiver.requests).toHaveLength(before + 1);
  await tab.button("Stop").click();
  await tab.button("It happened").waitFor();
  app.provider.on("Go on", held("Half"));
  await tab.send("Go on");
  await tab.message("Half").waitFor();
  await tab.button("State and effects").click();
  await tab.button("It happened", tab.region("Effects")).click();
  for (const place of [tab.region("Effects"), tab.card("Tool notify")]) {
    await place.getByText("You said that it happened.").waitFor();
  }

  for (let index = 0; index < 36; index++) {
    await app.server.as(null).post(`${path}/messages`, { text: `Note ${index}`, reply: false });
  }
  await tab.message("Note 35").waitFor();
  await tab.button("Revert to here", tab.page.getByRole("group", { name: "Start" })).click();
  await soon(() => tab.region("Inputs to be discarded").getByRole("listitem").count()).toBe(38);
  const isOnTop = await tab.dialog.getByText("Hear ye").evaluate((effect) => {
    const { x, y } = effect.getBoundingClientRect();
    return document.elementFromPoint(x + 2, y + 2) === effect;
  });
  expect(isOnTop).toBe(true);
});

test("S4, S5: a revert is held to its preview, and going to a later snapshot undoes it", async () => {
  const { page, path } = await app.session(null);
  const tab = await app.open(null, page);
  await tab.ask("Early");
  await tab.button("Take a snapshot").click();
  await tab.dialog.getByRole("textbox").fill("Milestone");
  await confirm(tab, "Save");
  await tab.ask("Late");

  await tab.button("Revert to here", tab.page.getByRole("group", { name: "Milestone" })).click();
  await tab.dialog.getByText("Late", { exact: true }).waitFor();
  await app.server.as(null).post(`${path}/messages`, { text: "Unforeseen", reply: false });
  await tab.message("Unforeseen").waitFor();
  await tab.button("Revert", tab.dialog).click();
  await tab.dialog.getByText("nothing was reverted").waitFor();
  await tab.dialog.getByText("Unforeseen").waitFor();
  await confirm(tab, "Revert");
  await soon(tab.lines).toContain(`Late ${REVERTED}`);

  await tab.button("Restore to here").click();
  await confirm(tab, "Restore");
  await soon(tab.lines).toEqual(["Early", "Done.", "Late", "Done.", `Unforeseen ${REVERTED}`]);
});

test("S4: a long receipt is paged, in the preview and after the revert", async () => {
  const { page, id } = await app.session(null);
  const writer = await app.server.as(null).watch(id);
  const tab = await app.open(null, page);
  await tab.ask("The last to be kept");
  app.provider.on("The first to go", held("Half"));
  await tab.send("The first to go");
  await tab.message("Half").waitFor();
  await tab.page.close();
  for (let index = 0; index < 260; index++) {
    await writer.command({ type: "send", text: `Note ${index}.`, reply: false });
  }
  await app.server.as(null).post(`/dev/sessions/${id}/crash`);

  const back = await app.open(null, page);
  await back.button("Revert", back.banner).click();
  await back.button("Show more", back.dialog).click();
  await soon(() => back.dialog.getByRole("listitem").count()).toBe(261);
  await confirm(back, "Revert");
  await back.card("Receipt").getByText("forgot at least 200 inputs").waitFor();
  await back.button("Show more").click();
  await back.card("Receipt").getByText("forgot 261 inputs").waitFor();
});

test("S6: a divider forks a crashed session into one that goes on", async () => {
  const tab = await app.open(null, "/");
  await tab.ask("The trunk");
  await crashDuring(tab, "A broken branch");
  const parent = tab.page.url();
  await tab.button("Fork").click();
  await soon(tab.lines).toEqual(["The trunk", "Done."]);
  expect(tab.page.url()).not.toBe(parent);
  await tab.row("Fork of The trunk").waitFor();
  await tab.ask("A new branch");
  await tab.transcript.getByRole("link", { name: "another session" }).click();
  await tab.banner.waitFor();
  expect(await tab.lines()).not.toContain("A new branch");
});

test("B2: Undo takes a revert back with its receipt, and asks first once there is more to lose", async () => {
  const tab = await app.open(null, "/");
  await tab.ask("Stays");
  await tab.ask("Comes and goes");
  const revert = async () => {
    await tab.button("Revert to here").nth(1).click();
    await confirm(tab, "Revert");
    await tab.card("Receipt").getByText("The agent forgot 1 input").waitFor();
  };
  const whole = ["Stays", "Done.", "Comes and goes", "Done."];
  await revert();
  await tab.button("Undo").click();
  await soon(tab.lines).toEqual(whole);
  await soon(() => tab.card("Receipt").count()).toBe(0);

  await revert();
  await tab.ask("Newer");
  await tab.button("Undo").click();
  await tab.region("Inputs to be discarded").getByText("Newer").waitFor();
  await confirm(tab, "Undo");
  await soon(tab.lines).toEqual([...whole, `Newer ${REVERTED}`, `Done. ${REVERTED}`]);
});

test("C4: a reply that crashed inside a code block, and then inside a table, shows each as one", async () => {
  const cut = (...text: string[]) => ({ blocks: [{ text }], holdAfter: text.at(-1) });
  const first = cut("Look:\n\n```js\nlet a = 1;\n", "let b");
  const second = cut(" = 2;\n```\n\n| A | B |\n| - | - |\n", "| one | tw");
  app.provider.on("In pieces", first, second, "o |\n| three | four |");
  const tab = await app.open(null, "/");
  await tab.send("In pieces");
  for (const cutAt of ["let b", "tw"]) {
    await tab.message(cutAt).waitFor();
    await tab.button("Simulate a crash").click();
    await tab.button("Continue").click();
  }
  const texts = (selector: string) => tab.transcript.locator(selector).allInnerTexts();
  await soon(() => texts("td")).toEqual(["one", "two", "three", "four"]);
  await soon(() => texts("pre")).toEqual(["let a = 1;\nlet b = 2;"]);
  await soon(() => texts("table")).toHaveLength(1);
});

test("on a small phone, the crash banner has the buttons that settle an effect", async () => {
  app.provider.on("Tell all", [{ call: "notify", input: { text: "A long story. ".repeat(40) } }]);
  const tab = await app.open(null, "/", { ...PHONE, viewport: { width: 320, height: 520 } });
  await tab.send("Tell all");
  await tab.button("Approve").tap();
  await soon(() => receiver.requests.at(-1)?.body).toContain("A long story");
  await tab.button("More").tap();
  await tab.button("Simulate a crash").tap();
  await tab.button("It happened", tab.banner).tap();
  await tab.card("Tool notify").getByText("You said that it happened.").waitFor();
  await tab.button("Keep").tap();
  await tab.banner.waitFor({ state: "detached" });
});
