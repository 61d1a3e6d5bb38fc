import { expect, onTestFinished, test } from "vitest";
import { startReceiver } from "../app/receiver.ts";
import { held, PHONE, setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon } from "./tab.ts";

const app = setUpApp();

test("Markdown is drawn as it streams, with code highlighted and reasoning folded", async () => {
  const rest = " bold**\n\n```js\nconst answer = 42;\n```\n\n| A |\n| - |\n| cell |";
  const { blocks, holdAfter } = held("Some **very", rest);
  app.provider.on("Format", { blocks: [{ reasoning: "A private thought" }, ...blocks], holdAfter });
  const tab = await app.open("ann", "/", { reducedMotion: "no-preference" });
  await tab.send("Format");
  await soon(() => tab.page.locator(".markdown strong").allInnerTexts()).toEqual(["very"]);
  (await app.provider.request("Format")).release();
  await tab.page.getByRole("cell", { name: "cell" }).waitFor();
  await soon(() => tab.page.locator("pre .hljs-keyword").allInnerTexts()).toEqual(["const"]);

  expect(await tab.page.getByText("A private thought").isVisible()).toBe(false);
  await tab.page.getByText("Reasoning").click();
  await tab.page.getByText("A private thought").waitFor();
});

test("a long reply looks the same while it streams as when it is whole", async () => {
  const code = `\`\`\`\`text\n${"Not prose\n\n```\n\n".repeat(200)}\`\`\`\``;
  const list = "1. An item\n\n   with more to say\n\n".repeat(100);
  const text = `${[code, list, code, list].join("\n\nA paragraph.\n\n")}\n\nThe end`;
  app.provider.on("At length", { blocks: [{ text }], holdAfter: "The end" });
  const tab = await app.open("ann", "/", { reducedMotion: "no-preference" });
  await tab.send("At length");
  await tab.page.getByText("The end").waitFor();
  const markup = async () => (await tab.page.locator(".markdown").innerHTML()).replaceAll("\n", "");
  const streaming = await markup();
  (await app.provider.request("At length")).release();
  await tab.button("Regenerate").waitFor();
  await soon(markup).toBe(streaming);
});

test("maths is typeset in every notation, prices and code are left alone, and KaTeX loads only for it", async () => {
  const prose = "It costs $5 or $10, see \\[1\\] and `$a$`.\n\n    echo $x$";
  const display = "\\sqrt{x} \n - \\vec{v} \\boxed{1}";
  const maths = `So $a*b*c$ and \\(y_1\\):\n\n\\[\n${display}\n\\]\n\n$$\nE = mc^2\n$$\n\n$\\nope{$`;
  app.provider.on("Prices", prose);
  app.provider.on("Sums", maths);
  const tab = await app.open("ann", "/");
  const fetched: string[] = [];
  tab.page.on("request", (request) => fetched.push(request.url()));
  await tab.ask("Prices", "It costs $5 or $10, see [1] and $a$.");
  await soon(() => tab.page.locator("pre").innerText()).toBe("echo $x$");
  expect(`${fetched}`).not.toMatch(/typeset|katex/i);

  await tab.ask("Sums", "\\nope{");
  const sources = (selector: string) =>
    tab.page.locator(`${selector} annotation`).allTextContents();
  await soon(() => sources(".maths[data-display=false]")).toEqual(["a*b*c", "y_1"]);
  expect((await sources(".katex-display")).map((tex) => tex.replace(/\s/g, ""))).toEqual([
    display.replace(/\s/g, ""),
    "E=mc^2",
  ]);
  await soon(() => `${fetched}`).toMatch(/KaTeX_Main/);
});

test("a batch of text plays out over several frames", async () => {
  const batch = " word".repeat(60);
  app.provider.on("Smooth", { blocks: [{ text: ["Start", batch, "."] }], holdAfter: "Start" });
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url, { reducedMotion: "no-preference" });
  await tab.send("Smooth");
  await tab.message("Start").waitFor();
  // A clock cannot be paused in its past, so it is held at this time until it has been paused.
  const now = Date.now();
  await tab.page.clock.setFixedTime(now);
  await tab.page.clock.pauseAt(now);
  await tab.page.clock.setSystemTime(now);
  const isText = ({ type }) => type === "output";
  let isDelivered = false;
  proxy.down = (frame) => {
    if (isDelivered || frame.type !== "commit") return [];
    const { messageId, chunks } = frame.events.find(isText);
    isDelivered = true;
    const grown = { type: "output", messageId, chunks: [{ ...chunks[0], delta: batch }] };
    return [{ ...frame, events: [grown] }];
  };
  (await app.provider.request("Smooth")).release();
  const lengths = new Set<number>();
  while (!lengths.has(`Start${batch}`.length)) {
    await tab.page.clock.runFor(16);
    lengths.add((await tab.page.locator(".markdown").innerText()).length);
  }
  expect(lengths.size).toBeGreaterThan(4);
});

test("hostile markup stays text, and no remote image is loaded", async () => {
  const spy = await startReceiver((response) => response.end());
  onTestFinished(spy.stop);
  const html = `<img src="${spy.url}tag" onerror="window.ran = 1"><script>window.ran = 1</script>`;
  const markdown = [
    html,
    `<iframe src="${spy.url}frame"></iframe>`,
    `![chart](${spy.url}markdown) ![own](/api/health) ![vector](data:image/svg+xml,x)`,
    "[script](javascript:window.ran=1) [entity](java&#115;cript:window.ran=1) [page](data:text/html,x)",
    `[relative](/api/me) [fine](${spy.url}fine)`,
  ].join("\n\n");
  app.provider.on(markdown, [{ reasoning: markdown }, { text: markdown }]);
  const { page, path } = await app.session("ann");
  const tab = await app.open("ann", page);
  await tab.ask(markdown, "[relative](/api/me) fine");
  const file = { type: "file", mediaType: "image/png", filename: html, url: `${spy.url}part` };
  await app.server.as("ann").post(`${path}/messages`, { parts: [file], reply: false });
  await soon(tab.lines).toHaveLength(3);

  for (const line of await tab.lines()) expect(line).toContain(html);
  expect(await tab.transcript.locator("img, iframe, script").count()).toBe(0);
  const links = await tab.transcript
    .locator("a:not([download])")
    .evaluateAll((anchors) => anchors.map(({ href }) => href));
  expect(new Set(links)).toEqual(
    new Set(["markdown", "fine", "part"].map((name) => spy.url + name)),
  );
  expect(await tab.page.evaluate("window.ran")).toBeUndefined();
  expect(spy.requests).toEqual([]);
});

test("every page is served with a policy that allows no other origin and no inline script", async () => {
  for (const path of ["/", "/s/any", "/shared/any"]) {
    const policy = (await fetch(app.server.url + path)).headers.get("content-security-policy");
    expect(policy).toContain("default-src 'none'");
    expect(policy).not.toMatch(/unsafe|http|\*/);
  }
});

test("a reply nested too deeply to parse is shown as plain text", async () => {
  app.provider.on("Nest", `${">".repeat(50_000)} The bottom`);
  const tab = await app.open("ann", "/");
  await tab.ask("Nest", "The bottom");
  await soon(() => tab.message("The bottom").innerText()).toContain(">>>");
});

test("on a phone, wide maths scrolls by itself, line breaks stay, and Arabic runs from the right", async () => {
  const sum = Array.from({ length: 24 }, (_, index) => `x_{${index}}`).join(" + ");
  const reply = [
    `$$\\begin{aligned}\na &= ${sum} \\\\\nb &= 2\n\\end{aligned}$$`,
    `Inline $\\frac{${sum}}{2}$ too.`,
    "| Size | Chance |\n|---|---|\n| $|x|$ | $P(a|b)$ |",
    "Roses are red\nViolets are blue",
    "مرحبا بالعالم، هذا اختبار.\n\n- البند الأول",
  ].join("\n\n");
  app.provider.on("Mixed", reply);
  const tab = await app.open("ann", "/", PHONE);
  await tab.ask("Mixed", "Violets");
  await soon(() => tab.transcript.locator(".katex").count()).toBe(4);
  await soon(() => tab.transcript.getByText("Roses").innerText()).toBe(
    "Roses are red\nViolets are blue",
  );
  const directionOf = (text: string) =>
    tab.transcript.getByText(text).evaluate((one) => getComputedStyle(one).direction);
  expect(await Promise.all(["Roses", "مرحبا", "البند"].map(directionOf))).toEqual([
    "ltr",
    "rtl",
    "rtl",
  ]);
  await inspect(tab, "mixed");
});
