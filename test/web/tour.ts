import axe from "axe-core";
import type { Locator } from "playwright-core";
import { expect } from "vitest";
import { PHONE } from "./app.ts";
import type { Tab } from "./tab.ts";

export const DEVICES = {
  desktop: { viewport: { width: 1280, height: 860 } },
  phone: PHONE,
};

export type Device = keyof typeof DEVICES;

const MOST_TABS = 150;

/** A walk through the app: by keyboard alone on a desktop, and by touch on a phone. */
export class Tour {
  readonly tab: Tab;
  readonly isPhone: boolean;
  readonly #device: Device;

  constructor(tab: Tab, device: Device) {
    this.tab = tab;
    this.#device = device;
    this.isPhone = device === "phone";
  }

  /** A string names a button. */
  async press(target: Locator | string): Promise<void> {
    const control = typeof target === "string" ? this.tab.button(target).last() : target;
    if (this.isPhone) return control.tap();
    await this.#reach(control);
    await this.tab.page.keyboard.press("Enter");
  }

  /** A button of the header, which a phone keeps behind another. */
  async pressTool(name: string): Promise<void> {
    const more = this.tab.page.getByRole("button", { name: "More", expanded: false });
    if (this.isPhone && (await more.count()) > 0) await more.tap();
    await this.press(name);
  }

  async type(field: Locator, text: string): Promise<void> {
    await (this.isPhone ? field.tap() : this.#reach(field));
    await this.tab.page.keyboard.insertText(text);
  }

  async send(text: string): Promise<void> {
    await this.type(this.tab.composer, text);
    await (this.isPhone ? this.press("Send") : this.tab.page.keyboard.press("Enter"));
  }

  async close(): Promise<void> {
    const dialog = await this.tab.dialog.elementHandle();
    await (this.isPhone ? this.press("Close") : this.tab.page.keyboard.press("Escape"));
    await dialog.waitForElementState("hidden");
  }

  /**
   * In light and in dark, axe finds nothing serious and nothing is wider than the screen.
   * With `STET_SCREENSHOTS` set to a folder, each is saved there to be looked at.
   */
  async inspect(name: string): Promise<void> {
    const { page } = this.tab;
    if (await page.evaluate(() => !("axe" in window))) await page.evaluate(axe.source);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      const scene = `${name}-${this.#device}-${colorScheme}`;
      const folder = process.env.STET_SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${scene}.png` });
      const faults = await page.evaluate(async () => {
        const { violations } = await window.axe.run({
          preload: false,
          resultTypes: ["violations"],
        });
        return violations
          .filter(({ impact }) => impact === "serious" || impact === "critical")
          .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`));
      });
      expect.soft(faults, scene).toEqual([]);
    }
    const tooWide = await page
      .locator("html, dialog, .page-header, .dock, .transcript > section")
      .evaluateAll((boxes) =>
        boxes
          .filter((box) => box.scrollWidth > box.clientWidth)
          .map((box) => box.className || box.tagName),
      );
    expect.soft(tooWide, name).toEqual([]);
  }

  /** Tabs towards a control, which must then be plain to see. */
  async #reach(control: Locator): Promise<void> {
    const { keyboard } = this.tab.page;
    await control.and(this.tab.page.locator(":not(:disabled)")).waitFor();
    for (let tabs = 0; ; tabs++) {
      const key = await control.evaluate((element) => {
        const focused = document.activeElement;
        if (element === focused) return null;
        const isBefore =
          element.compareDocumentPosition(focused) & Node.DOCUMENT_POSITION_FOLLOWING;
        return isBefore ? "Shift+Tab" : "Tab";
      });
      if (key === null) break;
      if (tabs === MOST_TABS) throw new Error(`The keyboard cannot reach ${control}.`);
      await keyboard.press(key);
    }
    const isShown = () => control.evaluate((one) => one.checkVisibility({ opacityProperty: true }));
    await expect.poll(isShown).toBe(true);
  }
}
