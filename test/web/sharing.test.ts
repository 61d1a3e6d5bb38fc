import { expect, test } from "vitest";
import { held, setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon } from "./tab.ts";

const app = setUpApp();
const FORGET = { call: "forget_notes", input: {} };

test("E4: an approval has buttons only for those who may decide, and says who did", async () => {
  app.provider.on("Clear them", [FORGET]);
  const { page } = await app.session("ann", { bob: "writer", eve: "viewer" });
  const ann = await app.open("ann", page);
  const bob = await app.open("bob", page);
  const eve = await app.open("eve", page);
  await ann.send("Clear them");
  for (const _ of ["live", "reloaded"]) {
    await bob.button("Approve").waitFor();
    await eve.card("Tool forget_notes").getByText("Needs approval").waitFor();
    expect(await eve.card("Tool forget_notes").getByRole("button").count()).toBe(0);
    await Promise.all([bob.page.reload(), eve.page.reload()]);
  }

  await bob.button("Approve").click();
  await bob.page.getByText("You approved this.").waitFor();
  await eve.page.reload();
  for (const tab of [ann, eve]) {
    await tab.message("Done.").getByText("bob approved this.").waitFor();
    expect(await tab.button("Approve").count()).toBe(0);
  }
  await eve.page.getByRole("article", { name: "ann" }).getByText("Clear them").waitFor();
});

test("E4: one click answers several approvals", async () => {
  app.provider.on("Clear them thrice", [FORGET, FORGET, FORGET]);
  const tab = await app.open("ann", "/");
  await tab.send("Clear them thrice");
  await tab.page.getByText("3 calls need approval").waitFor();
  await tab.button("Deny").first().click();
  await tab.page.getByText("2 calls need approval").waitFor();
  await tab.button("Approve all").click();
  await tab.message("Done.").waitFor();
  await soon(() => tab.page.getByText(/You \w+ this/).allInnerTexts()).toEqual([
    "You denied this.",
    "You approved this.",
    "You approved this.",
  ]);
});

test("A2: a shared page follows along with no account, until its link is revoked", async () => {
  app.provider.on("In public", held("Live"));
  const owner = await app.open("ann", (await app.session("ann")).page);
  await owner.button("Share").click();
  await owner.button("Create a link").click();
  const link = await owner.page.getByRole("textbox", { name: "Share link" }).inputValue();
  await owner.page.keyboard.press("Escape");
  const { hash, pathname, search } = new URL(link);
  expect(hash).toMatch(/^#stet_share_/);
  expect(pathname + search).not.toContain(hash.slice(1));

  const guest = await app.open(null, link);
  await soon(guest.connection).toBe("Live");
  await owner.send("In public");
  await soon(guest.lines).toEqual(["In public", "Live"]);
  (await app.provider.request("In public")).release();
  await soon(guest.lines).toEqual(["In public", "Live and the rest"]);
  const actions = guest.page.getByRole("button", { name: /^(?!Copy|Search)/ });
  expect(await actions.or(guest.composer).count()).toBe(0);
  await inspect(guest, "shared");

  await owner.button("Share").click();
  await owner.button("Revoke").click();
  await guest.page.getByText("This link does not work").waitFor();
  expect(await guest.transcript.count()).toBe(0);
});

test("A1: a member's page follows being added, promoted and removed", async () => {
  const member = await app.open("cyd", "/");
  const owner = await app.open("ann", "/");
  await owner.ask("Team plans");
  await owner.button("Share").click();
  await owner.page.getByRole("textbox", { name: "User id" }).fill("cyd");
  await owner.page.getByRole("combobox", { name: "Role", exact: true }).selectOption("Viewer");
  await owner.button("Add").click();

  await member.row("Team plans").getByRole("link").click();
  await member.page.getByText("cannot change it").waitFor();
  await owner.page.getByRole("combobox", { name: "Role of cyd" }).selectOption("Writer");
  await member.ask("Count me in");
  await owner.button("Remove cyd").click();
  await member.page.getByText("This session is not available").waitFor();
  await soon(() => member.row("Team plans").count()).toBe(0);
});

test("a page that was refused opens once its user is added, and an open Share dialog follows", async () => {
  const { page, path } = await app.session("ann");
  const [owner, late] = [await app.open("ann", page), await app.open("late", page)];
  await late.page.getByText("This session is not available").waitFor();
  await owner.button("Share").click();
  await app.server.as("ann").put(`${path}/members/late`, { role: "writer" });
  await owner.button("Remove late").waitFor();
  await late.ask("Here now");
  const side = async (tab) => (await tab.message("Here now").locator(".body").boundingBox()).x;
  await owner.message("Here now").waitFor();
  await soon(() => side(owner)).toBeLessThan((await side(late)) - 300);
  await app.server.as("ann").delete(`${path}/members/late`);
  await owner.button("Remove late").waitFor({ state: "detached" });
});

test("another person's message is named, and on the other side from one's own", async () => {
  const { page, path } = await app.session("ann", { bob: "writer" });
  for (const user of ["ann", "bob"]) {
    await app.server.as(user).post(`${path}/messages`, { text: `By ${user}`, reply: false });
  }
  const tab = await app.open("ann", page);
  const left = async (name: string) =>
    (await tab.transcript.getByRole("article", { name }).locator(".body").boundingBox()).x;
  await soon(() => left("You")).toBeGreaterThan((await left("bob")) + 200);
});

test("A8: the owner is told which schedules a member would lose, before demoting them", async () => {
  const { page, path } = await app.session("ann", { bob: "writer" });
  await app.server.as("bob").post(`${path}/schedules`, { text: "Feed the cat", inSeconds: 3600 });
  const schedules = async () => (await app.server.as("ann").get(path)).body.schedules;
  const tab = await app.open("ann", page);
  await tab.button("Share").click();
  await tab.page.getByLabel("Role of bob").selectOption("viewer");
  await tab.dialog.getByText("The schedule “Feed the cat”").waitFor();
  expect(await schedules()).toHaveLength(1);
  await tab.button("Make a viewer").click();
  await soon(schedules).toEqual([]);
  await soon(() => tab.page.getByLabel("Role of bob").inputValue()).toBe("viewer");
});
