import { expect, test } from "vitest";
import { DEV, setUpApp } from "./app.ts";
import { soon, Tab } from "./tab.ts";

const app = setUpApp(() => ({ ...DEV, MODEL: "demo" }));

async function bothSides() {
  const operator = await app.open(null, "/");
  const opened = operator.page.context().waitForEvent("page");
  await operator.page.getByRole("link", { name: "Open the customer’s side" }).click();
  const customer = new Tab(await opened);
  await operator.page.getByRole("radio", { name: "Inbox" }).check();
  return { operator, customer };
}

test("with no token, two tabs of one browser are a customer and an operator, through reloads", async () => {
  const { operator, customer } = await bothSides();
  await customer.page.getByRole("button", { name: "talk to a human" }).click();
  await customer.message("I have asked for a member of staff").waitFor();
  await Promise.all([operator.page.reload(), customer.page.reload()]);
  await operator.row("talk to a human").getByRole("link").click();
  await operator.button("Take over").click();
  await operator.send("How can I help?");
  await customer.message("How can I help?").getByText("Staff", { exact: true }).waitFor();
  await customer.page.getByRole("link", { name: "New session" }).click();
  expect(new URL(customer.page.url()).pathname).toBe("/customer");
});

test("O3: an operator's reply and note leave a request open, and the customer sees its outcome", async () => {
  const { operator, customer } = await bothSides();
  await customer.page.getByRole("button", { name: "Forget my notes" }).click();
  await operator.row("Forget my notes").getByRole("link").click();
  await operator.button("Approve").waitFor();
  await operator.send("One moment, please");
  await customer.message("One moment, please").waitFor();
  await operator.page.getByRole("radio", { name: "Note" }).check();
  await operator.send("Looks fine");
  await operator.message("Looks fine").getByRole("button", { name: "Erase" }).waitFor();
  await operator.button("Approve").click();
  await customer.message("The notes are gone").waitFor();
});

test("the demo sets a reminder, and the customer gets only what it says when it is due", async () => {
  const { operator, customer } = await bothSides();
  await customer.send("Remind me in 1 second to stretch");
  await soon(async () => (await customer.lines()).slice(1)).toEqual([
    expect.stringContaining("The reminder is set."),
    "Reminder: stretch",
  ]);
  await operator.row("Remind me").getByRole("link").click();
  await operator.page.getByRole("note", { name: "Schedule" }).getByText("stretch").waitFor();
});
