import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { PIXEL, setUpApp } from "./app.ts";
import { soon, type Tab } from "./tab.ts";
import { DEVICES, type Device, Tour } from "./tour.ts";

const app = setUpApp();
const MB = 2 ** 20;
const pdf = (bytes: number) => Buffer.concat([Buffer.from("%PDF-1.7\n")], bytes);
const isUpload = ({ method, url }) => method === "POST" && url.includes("/files");

/** An image of noise, which no format can make small. */
async function noise(tab: Tab, width: number, height: number, type: string): Promise<Buffer> {
  const url = await tab.page.evaluate(
    ({ width, height, type }) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      const pixels = new ImageData(width, height);
      const words = new Uint32Array(pixels.data.buffer);
      for (let at = 0, seed = 1; at < words.length; at++) {
        seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
        words[at] = (seed >>> 8) | 0xff000000;
      }
      canvas.getContext("2d").putImageData(pixels, 0, 0);
      return canvas.toDataURL(type, 0.6);
    },
    { width, height, type },
  );
  return Buffer.from(url.split(",")[1], "base64");
}

/** Adds the EXIF tag with which a phone that is held upright marks its photos. */
function turned(jpeg: Buffer): Buffer {
  const exif = "ffe10022457869660000" + "4d4d002a000000080001011200030000000100060000" + "00000000";
  return Buffer.concat([jpeg.subarray(0, 2), Buffer.from(exif, "hex"), jpeg.subarray(2)]);
}

const sizes = (tab: Tab) => () =>
  tab.transcript
    .locator(".picture img")
    .evaluateAll((all) => all.map((img) => [img.alt, img.naturalWidth, img.naturalHeight]));

test("F1: a 10 MB PDF starts a session, shows its progress, reaches the model and downloads whole", async () => {
  const proxy = await app.network();
  const answered = Promise.withResolvers<void>();
  proxy.hold = async (request) => isUpload(request) && answered.promise;
  const tab = await app.open("ann", proxy.url);
  const file = pdf(10 * MB);
  await tab.attach("report.pdf", "application/pdf", file);
  await tab.page.getByRole("list", { name: "Attachments" }).getByText("10 MB").waitFor();
  await tab.send("Read this");
  const progress = tab.page.getByRole("progressbar", { name: "Upload" });
  await soon(() => progress.evaluate(({ position }) => position)).toBe(1);
  await tab.send("And be brief");
  answered.resolve();

  await soon(tab.lines).toEqual([" report.pdfRead this", "Done.", "And be brief", "Done."]);
  const { body } = await app.provider.request("Read this");
  expect(JSON.stringify(body).includes(file.toString("base64"))).toBe(true);
  const [download] = await Promise.all([
    tab.page.waitForEvent("download"),
    tab.button("report.pdf").click(),
  ]);
  expect(download.suggestedFilename()).toBe("report.pdf");
  expect((await readFile(await download.path())).equals(file)).toBe(true);
});

test("F2: files of any type are pasted or dropped anywhere, and copied cells stay text", async () => {
  const tab = await app.open("ann", "/");
  await tab.composer.waitFor();
  const isTaken = await tab.composer.evaluate((box) => {
    const holding = (name, words, text?) => {
      const data = new DataTransfer();
      data.items.add(new File([words], name));
      if (text) data.setData("text/plain", text);
      return { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
    };
    return [
      box.dispatchEvent(new ClipboardEvent("paste", holding("image.png", "cells", "a\tb"))),
      box.dispatchEvent(new ClipboardEvent("paste", holding("one.md", "Pasted words", "one.md"))),
      document.body.dispatchEvent(new DragEvent("drop", holding("two.csv", "dropped,cells"))),
    ].map((goesOn) => !goesOn);
  });
  expect(isTaken).toEqual([false, true, true]);
  for (const name of ["one.md", "two.csv"]) await tab.button(`Remove ${name}`).waitFor();
  await tab.ask("Both");
  const asked = JSON.stringify(app.provider.requests.at(-1).body);
  for (const words of ["Pasted words", "dropped,cells"]) expect(asked).toContain(words);
});

test("a file that is empty or too large is refused by name, and the others are attached", async () => {
  const tab = await app.open("ann", "/");
  await tab.composer.evaluate((box, bytes) => {
    const dataTransfer = new DataTransfer();
    for (const [name, size] of Object.entries({
      "film.mp4": bytes + 1,
      "none.txt": 0,
      "ok.bin": bytes,
    })) {
      dataTransfer.items.add(new File([new Uint8Array(size)], name));
    }
    box.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, 50 * MB);
  await soon(() => tab.page.getByRole("alert").innerText()).toBe(
    "film.mp4 is over 50 MB, the most that one file can be. none.txt is empty.",
  );
  await tab.button("Remove ok.bin").waitFor();
});

test("a large photo is scaled down upright, keeps its height while it loads, and opens at full size", async () => {
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url);
  await tab.attach("photo.jpg", "image/jpeg", turned(await noise(tab, 4096, 2304, "image/jpeg")));
  await tab.button("Remove photo.jpg").waitFor();
  await tab.attach("scan.png", "image/png", await noise(tab, 1400, 1400, "image/png"));
  await tab.button("Remove scan.jpg").waitFor();
  await tab.attach("dot.png", "image/png", PIXEL);
  await tab.button("Remove dot.png").waitFor();
  await tab.page.setViewportSize({ width: 1280, height: 1200 });
  await tab.ask("Three pictures");

  const loaded = Promise.withResolvers<void>();
  proxy.hold = async ({ url }) => url.includes("/files/") && loaded.promise;
  await tab.page.reload();
  const height = async () => (await tab.message("Three pictures").boundingBox()).height;
  const reserved = await height();
  loaded.resolve();
  await soon(sizes(tab)).toEqual([
    ["photo.jpg", 1536, 2730],
    ["scan.jpg", 1400, 1400],
    ["dot.png", 1, 1],
  ]);
  expect(await height()).toBe(reserved);

  await tab.button("Open photo.jpg").click();
  await tab.button("Actual size").click();
  expect((await tab.dialog.getByRole("img").boundingBox()).height).toBe(2730);
});

test("a file sent offline outlives its page, and goes while another session is open", async () => {
  const proxy = await app.network();
  const tab = await app.open("ann", proxy.url);
  await tab.composer.waitFor();
  proxy.offline();
  await tab.attach("big.pdf", "application/pdf", pdf(6 * MB));
  await tab.button("Remove big.pdf").waitFor();
  await tab.send("From a tunnel");
  await tab.page.getByText("Sending…").waitFor();
  await tab.draftsStored();
  await tab.page.goto("about:blank");
  proxy.online();

  await tab.page.goto(proxy.url);
  await tab.row("From a tunnel").getByRole("link").click();
  await soon(tab.lines).toEqual([" big.pdfFrom a tunnel", "Done."]);
});

test("an upload that is cancelled or refused comes back, and one that breaks off goes again", async () => {
  const { page } = await app.session("ann");
  const tab = await app.open("ann", page);
  const error = { code: "rate_limited", message: "Too much for one minute." };
  const answers = [
    () => {},
    (route) => route.fulfill({ status: 429, json: { error } }),
    (route) => route.abort(),
  ];
  await tab.page.route("**/files?*", (route) => (answers.shift() ?? ((r) => r.continue()))(route));
  await tab.attach("notes.pdf", "application/pdf", pdf(100));
  await tab.button("Remove notes.pdf").waitFor();
  await tab.send("Try this");
  await soon(() => answers.length).toBe(2);
  await tab.button("Cancel").click();
  await tab.button("Remove notes.pdf").waitFor();
  await soon(() => tab.composer.inputValue()).toBe("Try this");

  await tab.button("Send").click();
  await tab.page.getByRole("alert").getByText(error.message).waitFor();
  await tab.button("Retry").click();
  await soon(tab.lines).toEqual([" notes.pdfTry this", "Done."]);
  expect(answers).toEqual([]);
});

test("the composer says first if the model will not get every file, and names the cause", async () => {
  const tab = await app.open("ann", "/");
  const warning = tab.page.locator(".composer").getByRole("status");
  await tab.attach("report.pdf", "application/pdf", pdf(10 * MB));
  await tab.button("Remove report.pdf").waitFor();
  expect(await warning.count()).toBe(0);
  await tab.attach("annex.pdf", "application/pdf", pdf(3 * MB));
  await warning.getByText("Send report.pdf (10 MB) in a message of its own").waitFor();
  await tab.button("Remove annex.pdf").click();
  await warning.waitFor({ state: "detached" });
});

describe.each(Object.keys(DEVICES) as Device[])("on a %s", (device) => {
  test("an import of many conversations is stopped, and the same file then makes only the rest", async () => {
    const user = `importer-${device}`;
    const tour = new Tour(await app.open(user, "/", DEVICES[device]), device);
    const { tab } = tour;
    const chats = [1, 2, 3, 4, 5].map((number) =>
      JSON.stringify({ messages: [{ role: "user", content: `Chat ${number} on a ${device}` }] }),
    );
    const file = {
      name: "chats.jsonl",
      mimeType: "text/plain",
      buffer: Buffer.from(chats.join("\n")),
    };
    const listed = async () => (await app.server.as(user).get("/sessions")).body.sessions.length;
    let allowed = 0;
    // A request past those allowed gets no answer.
    await tab.page.route("**/import", (route) => allowed-- > 0 && route.continue());
    async function start(requests: number) {
      allowed = requests;
      const chosen = tab.page.waitForEvent("filechooser");
      await tour.press("Import a session");
      await (await chosen).setFiles(file);
    }

    await tour.showList();
    await start(0);
    await soon(() => allowed).toBe(-1);
    await tour.press("Stop");
    await tab.button("Stop").waitFor({ state: "detached" });
    expect(await tab.page.getByRole("alert").count()).toBe(0);

    await start(2);
    await tab.dialog.getByText("2 sessions so far").waitFor();
    await soon(() => allowed).toBe(-1);
    const share = () => tab.dialog.getByRole("progressbar").evaluate(({ position }) => position);
    await soon(share).toBeCloseTo(2 / 5, 1);
    await tour.inspect("importing");
    await tour.press("Stop");
    await tab.dialog.getByRole("heading", { name: "Imported 2 sessions" }).waitFor();
    await tab.dialog.getByText("You stopped it.").waitFor();
    await tour.inspect("import-stopped");
    await soon(listed).toBe(2);
    await tour.press("Open the first");
    await soon(tab.lines).toEqual([`Chat 1 on a ${device}`]);

    await tour.showList();
    await start(5);
    await tab.dialog.getByRole("heading", { name: "Imported 5 sessions" }).waitFor();
    await soon(listed).toBe(5);
  });
});
