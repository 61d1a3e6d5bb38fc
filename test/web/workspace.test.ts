import { describe, expect, test } from "vitest";
import { withLineEnds } from "../../web/src/workspace/line-ends.ts";
import { PIXEL, setUpApp } from "./app.ts";
import { soon, type Tab } from "./tab.ts";
import { DEVICES, type Device, Tour } from "./tour.ts";

const app = setUpApp(() => ({ WORKSPACE: "on" }));
const PLAN = "# Picnic\n\n- Bread\n- Cheese\n\nMeet at noon.\n";

const write = (path: string, content: string) => ({ call: "write_file", input: { path, content } });
const diffOf = ({ page }: Tab) =>
  page
    .locator(".diff :is(ins, del)")
    .evaluateAll((lines) => lines.map((line) => line.dataset.sign + line.textContent));

async function file(sessionPath: string, path: string, body?: string | Buffer) {
  const headers = { authorization: `Bearer ${app.server.as("ann").token}` };
  const url = `${app.server.url}/api${sessionPath}/workspace/files/${path}`;
  const response = await fetch(url, { method: body === undefined ? "GET" : "PUT", headers, body });
  return response.ok ? Buffer.from(await response.arrayBuffer()).toString() : response.status;
}

describe.each(Object.keys(DEVICES) as Device[])("on a %s", (device) => {
  test("V4, V5, B1: files are read, compared, edited and restored, and follow a switch and a revert", async () => {
    const { page, path } = await app.session("ann");
    const tour = new Tour(await app.open("ann", page, DEVICES[device]), device);
    const { tab } = tour;
    const [ask, revise] = [`Draft on a ${device}`, `Revise on a ${device}`];
    app.provider.on(ask, [write("docs/plan.md", PLAN), write("list.txt", "Cups\n")], "Drafted.");
    const revision = (time: string) => [write("docs/plan.md", PLAN.replace("noon", time))];
    app.provider.on(revise, revision("one"), "At one.", revision("two"), "At two.");
    await tour.send(ask);
    await tab.button("2 files changed").waitFor();
    await tour.send(revise);
    await tab.button("1 file changed").waitFor();
    await tour.press("Regenerate");
    await tab.card("Version 2 of 2").waitFor();
    await tour.press("Previous version");
    await tab.card("Version 1 of 2").waitFor();
    await tour.press("1 file changed");
    await soon(() => diffOf(tab)).toEqual(["-Meet at noon.", "+Meet at one."]);
    await tour.inspect("turn-changes");

    await tour.press("All files");
    await tab.button("docs").waitFor();
    await tour.inspect("tree");
    await tour.press(tab.page.getByRole("button", { name: "plan.md" }));
    await tab.page.getByRole("heading", { name: "Picnic" }).waitFor();
    await tour.inspect("file");
    await tour.press("Edit the file");
    await tab.page.getByRole("textbox", { name: "Content" }).fill("# Cancelled\n");
    await tour.inspect("file-edit");
    await tour.press("Save");
    await tab.page.getByRole("heading", { name: "Cancelled" }).waitFor();
    await tour.choose("Versions");
    const versions = tab.page.getByRole("list", { name: "Versions" }).getByRole("listitem");
    await soon(() => versions.count()).toBe(3);
    await tour.press(versions.last().getByRole("button"));
    await tab.button("Restore this version").waitFor();
    await tour.inspect("file-versions");
    await tour.press("Restore this version");
    await soon(() => file(path, "docs/plan.md")).toBe(PLAN);
    await tour.press("Close");

    await tour.press(tab.button("Revert to here", tab.card("Start")));
    await soon(() => tab.region("Files that will change").innerText()).toMatch(
      /docs\/plan.md\s+Removed\s+list.txt\s+Removed/,
    );
    await tour.inspect("revert-files");
    await tour.press(tab.button("Revert", tab.dialog));
    await tab.card("Receipt").getByText("2 files changed").waitFor();
    await tour.press("Undo");
    await soon(() => file(path, "docs/plan.md")).toBe(PLAN);
  });
});

test("V4: an edit outlasts a reload, keeps its line ends, and says when the file changed under it", async () => {
  const { page, path } = await app.session("ann");
  await file(path, "a.txt", "\uFEFFone\r\ntwo\r\n");
  const tab = await app.open("ann", page);
  const editor = tab.page.getByRole("textbox", { name: "Content" });
  const open = async () => {
    await tab.button("Files").click();
    await tab.page.getByRole("button", { name: "a.txt" }).click();
  };
  await open();
  await tab.button("Edit the file").click();
  await editor.press("Control+End");
  await editor.pressSequentially("three\n");
  await tab.page.reload();
  await open();
  await file(path, "a.txt", "\uFEFFone\r\n2\r\n");
  await tab.button("What changed").click();
  await soon(() => diffOf(tab)).toEqual(["-two\r", "+2\r"]);
  await tab.button("Save anyway").click();
  await soon(() => file(path, "a.txt")).toBe("\uFEFFone\r\ntwo\r\nthree\r\n");
});

test("V6: a file is made, uploaded, downloaded in a ZIP and erased, and a viewer only reads", async () => {
  const { page, path } = await app.session("ann", { bob: "viewer" });
  const [tab, viewer] = [await app.open("ann", page), await app.open("bob", page)];
  for (const one of [tab, viewer]) await one.button("Files").click();
  await tab.page
    .locator(".files input[type=file]")
    .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: PIXEL });
  await viewer.page.getByRole("button", { name: "dot.png" }).click();
  await soon(() =>
    viewer.page.getByRole("img", { name: "dot.png" }).evaluate((image) => image.naturalWidth),
  ).toBe(1);
  expect(await viewer.button("Delete the file").count()).toBe(0);
  const [zip] = await Promise.all([
    tab.page.waitForEvent("download"),
    tab.button("Download all as a ZIP").click(),
  ]);
  expect(zip.suggestedFilename()).toBe("Untitled session.zip");

  await tab.button("New file").click();
  await tab.page.keyboard.type("dot.png\n");
  await tab.dialog.getByText("There is a file at dot.png already.").waitFor();
  await tab.dialog.getByRole("textbox").fill("/notes/new.md");
  await tab.button("Save").click();
  await tab.page.getByText("It is empty.").waitFor();
  await tab.button("Delete the file").click();
  await tab.page.getByLabel("Erase its earlier versions too").check();
  await tab.button("Erase").click();
  await tab.page.getByText("There is no such file now.").waitFor();
  expect(await file(path, "notes/new.md")).toBe(404);
});

test("lines that were not edited keep their own ends", () => {
  expect(withLineEnds("a\nnew\nb\nc", "a\r\nb\nc")).toBe("a\r\nnew\r\nb\nc");
});
