import {
  type Browser,
  type BrowserContext,
  type BrowserContextOptions,
  chromium,
  type Page,
} from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, onTestFinished } from "vitest";
import { FaultyProxy } from "../client/proxy.ts";
import { bundleWorker } from "../support/bundle.ts";
import { type Provider, startProvider } from "../support/provider.ts";
import { Server, type ServerOptions } from "../support/server.ts";
import type { Identity } from "../support/tokens.ts";
import { WAIT_MS } from "../support/wait.ts";
import { Tab } from "./tab.ts";

/** The variables that `npm start` runs with. */
export const DEV = { AUTH_SECRET: undefined, DEV_USER: "dev" };

export const PHONE = { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };

export const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

export const dataUrl = (png: Buffer) => `data:image/png;base64,${png.toString("base64")}`;

const DISABLED_FEATURES = [
  // Each context would start two more processes, for the address bar's popups and as a spare.
  ...["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup"],
  ...["PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"],
  // This list replaces Playwright's, which has these.
  ...["AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"],
  ...["DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding", "MediaRouter"],
  ...[
    "AimEnabled",
    "LensOverlay",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PreconnectToSearch",
  ],
];

const FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--no-first-run",
  `--disable-features=${DISABLED_FEATURES}`,
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** It serves every file, and ends with this process. */
let launched: Promise<Browser> | undefined;
/** Each Worker's code, by its entry. */
const bundles: Record<string, string> = {};

/**
 * The ready-made Worker and a loopback model, for the tests of one file. A test fails
 * if one of its pages throws or runs into the Content-Security-Policy. `entry` names another Worker.
 */
export function setUpApp(
  vars: () => ServerOptions["vars"] = () => ({}),
  entry = "src/app/index.ts",
) {
  const contexts: BrowserContext[] = [];
  const problems: string[] = [];
  let browser: Browser;
  let sessions = 0;

  const app = {
    server: undefined as Server,
    provider: undefined as Provider,

    /** A browser of its own for one person, who is signed in unless `user` is null. */
    async open(user: Identity, address: string, options: BrowserContextOptions = {}) {
      // An animation is drawn in software, on the cores that the Worker needs.
      const context = await browser.newContext({ reducedMotion: "reduce", ...options });
      contexts.push(context);
      context.setDefaultTimeout(WAIT_MS);
      if (user === null) return openIn(context, address);
      return openIn(context, address, app.server.as(user).token);
    },

    /** Another tab of the same browser. */
    beside(tab: Tab, address: string) {
      return openIn(tab.page.context(), address);
    },

    /** A network that a test can cut. Open pages at its `url`. */
    async network() {
      const proxy = await new FaultyProxy().start(app.server.url);
      onTestFinished(() => proxy.stop());
      return proxy;
    },

    /** Creates a session over HTTP, and gives its id and its path under `/api`. */
    async session(owner: string | null, members: Record<string, string> = {}) {
      const id = `s${++sessions}`;
      const path = `/sessions/${id}`;
      const caller = app.server.as(owner);
      expect((await caller.put(path)).status).toBeLessThan(300);
      for (const [user, role] of Object.entries(members)) {
        await caller.put(`${path}/members/${user}`, { role });
      }
      return { id, path, page: `/s/${id}` };
    },
  };

  async function openIn(context: BrowserContext, address: string, token?: string) {
    const page: Page = await context.newPage();
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (line) => {
      if (line.text().includes("Content Security Policy")) problems.push(line.text());
    });
    if (token) {
      await page.addInitScript((token) => {
        if (location.href === "about:blank") return;
        if (!sessionStorage.getItem("seeded")) localStorage.setItem("stet.token", token);
        sessionStorage.setItem("seeded", "yes");
      }, token);
    }
    await page.goto(new URL(address, app.server.url).href);
    return new Tab(page);
  }

  beforeAll(async () => {
    const executablePath = process.env.CHROMIUM_PATH;
    if (!executablePath) throw new Error("Run these with `npm run test:browser`.");
    app.provider = await startProvider();
    bundles[entry] ??= await bundleWorker(entry);
    const allVars = { ...app.provider.vars("anthropic"), TURNS_PER_MINUTE: "0", ...vars() };
    app.server = new Server({ assets: "web/dist", vars: allVars }, bundles[entry]);
    await app.server.restart();
    launched ??= chromium.launch({ executablePath, args: FLAGS });
    browser = await launched;
  });

  afterEach(async () => {
    await Promise.all(contexts.splice(0).map((context) => context.close()));
    app.provider.script = () => "Done.";
    expect([...problems.splice(0), ...app.provider.problems]).toEqual([]);
  });

  afterAll(async () => {
    await app.server?.stop();
    await app.provider?.stop();
  });

  return app;
}

/** A reply that the model holds after `first`, until its request is released. */
export function held(first: string, rest = " and the rest") {
  return { blocks: [{ text: [first, rest] }], holdAfter: first };
}
