import type { Locator } from "playwright-core";
import { PHONE } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon, type Tab } from "./tab.ts";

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

  constructor(tab: Tab, device: Device) {
    this.tab = tab;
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

  /** Radio buttons are one stop for Tab, and the arrow keys move among them. */
  async choose(name: string): Promise<void> {
    const { page } = this.tab;
    const radio = page.getByRole("radio", { name });
    if (this.isPhone) return radio.tap();
    const group = page.getByRole("group").filter({ has: radio });
    await this.#tabTo(group.getByRole("radio", { checked: true }));
    for (let left = await group.getByRole("radio").count(); left > 0; left--) {
      if (await radio.isChecked()) return;
      await page.keyboard.press("ArrowRight");
    }
    throw new Error(`The keyboard cannot choose ${name}.`);
  }

  /** On a phone the list is a drawer. */
  async showList(): Promise<void> {
    if (this.isPhone) await this.press("Show sessions");
  }

  inspect(scene: string): Promise<void> {
    return inspect(this.tab, scene);
  }

  /** Once it has the focus, a control must be plain to see. */
  async #reach(control: Locator): Promise<void> {
    await this.#tabTo(control);
    const isShown = () => control.evaluate((one) => one.checkVisibility({ opacityProperty: true }));
    await soon(isShown).toBe(true);
  }

  async #tabTo(control: Locator): Promise<void> {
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
  }
}
