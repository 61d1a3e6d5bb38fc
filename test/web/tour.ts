import type { Locator } from "playwright-core";
import { eventually } from "../support/wait.ts";
import { PHONE } from "./app.ts";
import { inspect } from "./inspect.ts";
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

  constructor(tab: Tab, device: Device) {
    this.tab = tab;
    this.isPhone = device === "phone";
  }

  /** A string names a button. */
  async press(target: Locator | string): Promise<void> {
    const control = typeof target === "string" ? this.tab.button(target).last() : target;
    if (this.isPhone) return control.tap();
    await this.#reach(control);
    await control.press("Enter");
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
    await (this.isPhone ? this.press("Send") : this.tab.composer.press("Enter"));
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

  /** Once it has the focus, a control must be plain to see. The page may take the focus away as it loads. */
  async #reach(control: Locator): Promise<void> {
    await eventually(async () => {
      await this.#tabTo(control);
      return control.evaluate((one) => one.checkVisibility({ opacityProperty: true }));
    });
  }

  async #tabTo(control: Locator): Promise<void> {
    const { keyboard } = this.tab.page;
    const enabled = control.and(this.tab.page.locator(":not(:disabled)"));
    await enabled.waitFor();
    // Looking the control up again at each key would take most of a tour's time.
    const element = await enabled.elementHandle();
    for (let tabs = 0; tabs < MOST_TABS; tabs++) {
      const next = await element.evaluate((one) => {
        if (!one.isConnected) return "replaced";
        const focused = document.activeElement;
        if (one === focused) return "reached";
        const isBefore = one.compareDocumentPosition(focused) & Node.DOCUMENT_POSITION_FOLLOWING;
        return isBefore ? "Shift+Tab" : "Tab";
      });
      if (next === "replaced") return this.#tabTo(control);
      if (next === "reached") return;
      await keyboard.press(next);
    }
    throw new Error(`The keyboard cannot reach ${control}.`);
  }
}
