import axe from "axe-core";
import { expect } from "vitest";
import type { Tab } from "./tab.ts";

/**
 * In light and in dark, axe finds nothing and nothing is wider than its place.
 * With `STET_SCREENSHOTS` set to a folder, each is saved there to be looked at.
 */
export async function inspect({ page }: Tab, scene: string): Promise<void> {
  if (await page.evaluate(() => !("axe" in window))) await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const name = `${scene}-${page.viewportSize().width}-${colorScheme}`;
    const folder = process.env.STET_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}.png` });
    // Only colours differ between the two, so the other rules run once.
    const only = colorScheme === "dark" && { runOnly: ["color-contrast", "link-in-text-block"] };
    const options = { preload: false, resultTypes: ["violations"], ...only };
    const faults = await page.evaluate(async (options) => {
      const { violations } = await window.axe.run(options);
      return violations.flatMap(({ id, nodes }) =>
        nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`),
      );
    }, options);
    expect.soft(faults, name).toEqual([]);
  }
  const tooWide = await page
    .locator(
      "html, dialog, .page-header, .dock, .panel-body, .transcript > section, .message > header > strong",
    )
    .evaluateAll((boxes) =>
      boxes
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => box.className || box.tagName),
    );
  expect.soft(tooWide, scene).toEqual([]);
}
