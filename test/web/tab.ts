import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { WAIT_MS } from "../support/wait.ts";

/** Waits until what is read from a page passes the matcher. */
export function soon<T>(read: () => T | Promise<T>) {
  return expect.poll(read, { timeout: WAIT_MS });
}

/** One page of the web app, reached by roles and names as a person would. */
export class Tab {
  readonly page: Page;
  readonly composer: Locator;
  readonly transcript: Locator;
  readonly banner: Locator;
  readonly dialog: Locator;

  constructor(page: Page) {
    this.page = page;
    this.composer = page.getByRole("textbox", { name: "Message", exact: true });
    this.transcript = this.region("Transcript");
    this.banner = this.region("Recovery");
    this.dialog = page.getByRole("dialog").last();
  }

  button(name: string, within: Page | Locator = this.page): Locator {
    return within.getByRole("button", { name, exact: true });
  }

  region(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  /** A tool call's card or a receipt. */
  card(name: string): Locator {
    return this.transcript.getByRole("group", { name, exact: true });
  }

  message(text: string): Locator {
    return this.transcript.getByRole("article").filter({ hasText: text });
  }

  /** A session's row in the list. */
  row(title: string): Locator {
    return this.page.getByRole("navigation").getByRole("listitem").filter({ hasText: title });
  }

  /** Each message's words, followed by its labels in brackets. Folded ones count too. */
  lines = (): Promise<string[]> =>
    this.transcript.locator("article").evaluateAll((articles) =>
      articles.map((article) => {
        const labels = [...article.querySelectorAll(":scope > footer > span")];
        const body = article.querySelector(".body")?.textContent;
        return [body, ...labels.map((label) => `[${label.textContent.trim()}]`)].join(" ");
      }),
    );

  connection = (): Promise<string> =>
    this.page.getByRole("status", { name: "Connection" }).innerText();

  async signIn(token: string): Promise<void> {
    await this.page.getByLabel("Access token").fill(token);
    await this.button("Sign in").click();
  }

  async attach(name: string, mimeType: string, buffer: Buffer): Promise<void> {
    await this.page.locator(".composer input[type=file]").setInputFiles({ name, mimeType, buffer });
  }

  async send(text: string): Promise<void> {
    await this.composer.fill(text);
    await this.composer.press("Control+Enter");
  }

  /** Waits until the browser has stored the drafts so far. A large one takes a while to reach the disk. */
  async draftsStored(): Promise<void> {
    await this.page.evaluate(async () => {
      const resultOf = (request) =>
        new Promise((resolve) =>
          request.addEventListener("success", () => resolve(request.result)),
        );
      const database = await resultOf(indexedDB.open("stet"));
      // A read waits for the writes that began before it.
      await resultOf(database.transaction("drafts").objectStore("drafts").count());
      database.close();
    });
  }

  /** Sends, and waits for the whole of a reply that holds `reply`. */
  async ask(text: string, reply = "Done."): Promise<void> {
    const replies = this.message(reply).and(
      this.page.locator("[data-role=assistant][data-status=complete]"),
    );
    await this.composer.waitFor();
    const before = await replies.count();
    await this.send(text);
    await replies.nth(before).waitFor();
  }
}
