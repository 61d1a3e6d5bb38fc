import axe from "axe-core";
import { expect } from "vitest";
import type { Tab } from "./tab.ts";

/** Fails on anything that axe finds in the page as it stands, in the light theme or the dark. */
export async function expectAccessible({ page }: Tab): Promise<void> {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect(found, colorScheme).toEqual([]);
  }
}
