import { expect, test } from "vitest";
import { setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon } from "./tab.ts";

const app = setUpApp();

test("J2: schedules are made in the browser's time zone, seen by others, and cancelled", async () => {
  const { page, path } = await app.session("ann", { bob: "writer", eve: "viewer" });
  const ann = await app.open("ann", page, { timezoneId: "Asia/Kolkata" });
  const field = (name: string) => ann.dialog.getByLabel(new RegExp(`^${name}`));
  const rows = ann.dialog.getByRole("listitem");
  async function add(text: string, repeat: string, fields: Record<string, string>) {
    await field("How often").selectOption(repeat);
    for (const [name, value] of Object.entries(fields)) await field(name).fill(value);
    await field("Tell the agent").fill(text);
    await field("Tell the agent").press("Enter");
  }
  await ann.button("Schedules").click();
  await add("Too late", "Once", { "Date and time": "2020-01-01T09:00" });
  await ann.dialog.getByText("Choose a time that is still to come.").waitFor();
  await add("Nonsense", "By a cron expression", { Expression: "soon" });
  await ann.dialog.getByText("give five fields").waitFor();
  await add("Send the report", "Every week", { Time: "08:05" });
  await rows.getByText(/Every Monday at 08:05 \(Asia/).waitFor();
  await field("Cancel it if").check();
  await add("Renew the lease", "Once", { "Date and time": "2090-01-31T09:00" });
  await soon(() => rows.count()).toBe(2);
  await inspect(ann, "two-schedules");
  expect((await app.server.as("ann").get(`${path}/schedules`)).body.schedules).toMatchObject([
    { cron: "5 8 * * 1" },
    { nextAt: Date.parse("2090-01-31T03:30Z") },
  ]);

  const [bob, eve] = [await app.open("bob", page), await app.open("eve", page)];
  await bob.ask("A word first");
  await soon(() => rows.count()).toBe(1);
  for (const [tab, forms] of [
    [bob, 1],
    [eve, 0],
  ] as const) {
    await tab.page.getByRole("button", { name: /^Next, .*Send the report/ }).click();
    await tab.dialog.getByText("Every Monday").waitFor();
    expect([await tab.button("Cancel").count(), await tab.button("Schedule").count()]).toEqual([
      0,
      forms,
    ]);
  }
  await ann.button("Cancel").click();
  await eve.page.getByText("Nothing is scheduled.").waitFor();
});

test("J2: a firing is drawn as an event, and not as its author's message", async () => {
  const { page, path } = await app.session("ann");
  const tab = await app.open("ann", page);
  await app.server.as("ann").post(`${path}/schedules`, { text: "Check the oven", inSeconds: 0.1 });
  for (const _ of ["live", "reloaded"]) {
    await tab.page.getByRole("note", { name: "Schedule" }).getByText("Check the oven").waitFor();
    await soon(tab.lines).toEqual(["Done."]);
    await inspect(tab, "firing");
    await tab.page.reload();
  }
});
