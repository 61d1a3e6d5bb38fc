// Uses the starter's page in Chromium, as its first user would.
import assert from "node:assert/strict";
import { chromium, type Page } from "playwright-core";
import { WAIT_MS } from "../../test/support/wait.ts";
import { requireChromium } from "../chromium.ts";

const FLAGS = [
  "--disable-background-networking",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export async function driveStarter(url: string): Promise<void> {
  const browser = await chromium.launch({ executablePath: await requireChromium(), args: FLAGS });
  const page = await browser.newPage();
  const problems: Error[] = [];
  page.setDefaultTimeout(WAIT_MS);
  page.on("pageerror", (error) => problems.push(error));
  try {
    await page.goto(url);
    for (const step of [reply, approval, reloadInMidReply, crashAndRevert, branch]) {
      await step(page);
      assert.deepEqual(problems, []);
    }
  } catch (error) {
    console.error(problems, await page.innerText("body", { timeout: 1_000 }).catch(() => ""));
    throw error;
  } finally {
    await browser.close();
  }
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const replies = (page: Page) => page.locator("[data-role=assistant]");
const inputs = (page: Page) => page.locator("[data-role=user] .content").allInnerTexts();

async function send(page: Page, text: string): Promise<void> {
  await page.getByRole("textbox", { name: "Message", exact: true }).fill(text);
  await button(page, "Send").click();
}

/** Waits until the last reply has ended, and has this text. */
async function replied(page: Page, text: string): Promise<void> {
  const last = replies(page).last().filter({ hasText: text });
  await last.getByRole("button", { name: "Regenerate" }).waitFor();
}

async function reply(page: Page): Promise<void> {
  await send(page, "Hello");
  await replied(page, "For real answers");
  await page.getByRole("navigation").getByRole("button", { name: "Hello" }).waitFor();
}

async function approval(page: Page): Promise<void> {
  await send(page, "Send Ada an email");
  const call = page.getByRole("region", { name: "sendEmail" });
  await button(page, "Approve").waitFor();
  assert.doesNotMatch(await call.innerText(), /"note"/);
  await button(page, "Approve").click();
  await replied(page, "The tool ran");
  assert.match(await call.innerText(), /"note"/);
}

/** Starts a long reply, and waits until its first words are shown. */
async function startStory(page: Page): Promise<void> {
  const before = await replies(page).count();
  await send(page, "Tell me a story");
  await replies(page).nth(before).getByText("On night 1").waitFor();
}

async function reloadInMidReply(page: Page): Promise<void> {
  await startStory(page);
  assert.doesNotMatch(await replies(page).last().innerText(), /The end/);
  await page.reload();
  await replied(page, "The end.");
  const nights = (await replies(page).last().innerText()).match(/(?<=On night )\d/g);
  assert.equal(nights?.join(""), "123456");
}

async function crashAndRevert(page: Page): Promise<void> {
  await startStory(page);
  await button(page, "Simulate a crash").click();
  const banner = page.getByRole("region", { name: "Recovery" });
  await banner.waitFor();
  assert.match(await replies(page).last().innerText(), /On night 1/);
  await button(page, "Revert").click();
  await page.getByRole("region", { name: "Receipt" }).getByText("Tell me a story").waitFor();
  assert.equal(await banner.count(), 0);
  assert.deepEqual(await inputs(page), ["Hello", "Send Ada an email", "Tell me a story"]);
}

async function branch(page: Page): Promise<void> {
  const original = await inputs(page);
  await button(page, "Edit").first().click();
  await page.getByRole("textbox", { name: "Edit your message" }).fill("Good morning");
  await button(page, "Save").click();
  await replied(page, "For real answers");
  await page.reload();
  await page.getByText("2 / 2").waitFor();
  assert.deepEqual(await inputs(page), ["Good morning"]);

  await button(page, "Previous version").click();
  await page.getByText("1 / 2").waitFor();
  await page.reload();
  await page.getByText("1 / 2").waitFor();
  assert.deepEqual(await inputs(page), original);
}
