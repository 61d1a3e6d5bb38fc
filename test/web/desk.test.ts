import { afterAll, expect, test } from "vitest";
import { startReceiver } from "../app/receiver.ts";
import { held, PHONE, setUpApp } from "./app.ts";
import { inspect } from "./inspect.ts";
import { soon, type Tab } from "./tab.ts";

const receiver = await startReceiver((response) => void response.writeHead(204).end());
afterAll(() => receiver.stop());
const app = setUpApp(() => ({
  TEAM_CLAIM: "team",
  OPERATOR_CLAIM: "staff",
  NOTIFY_URL: receiver.url,
}));
const FORGET = { call: "forget_notes", input: {} };
let teams = 0;

/** A new team, with one customer's session open on both sides. */
async function desk(options = {}) {
  const team = `team${++teams}`;
  const cem = { sub: `cem${teams}`, team };
  const olga = { sub: "olga", team, staff: true };
  const path = `/sessions/${team}`;
  await app.server.as(cem).put(path);
  const customer = await app.open(cem, `/s/${team}`, options);
  const operator = await app.open(olga, `/s/${team}`, options);
  return { team, cem, olga, path, customer, operator };
}

const choose = (tab: Tab, name: string) => tab.page.getByRole("radio", { name }).check();
const textOf = ({ page }: Tab) => page.locator("body").innerText();
const labelsOf = ({ page }: Tab) =>
  page
    .getByRole("button")
    .evaluateAll((all) => [...new Set(all.map((one) => one.ariaLabel ?? one.textContent.trim()))]);

test("O1, O2: a customer sees no workings, and no control that they may not use", async () => {
  const { customer, operator } = await desk();
  const remember = { call: "remember", input: { note: "fraud score 93" } };
  app.provider.on("Where is it?", [{ reasoning: "Looks risky" }, remember]);
  await customer.ask("Where is it?");
  await operator.card("Tool remember").waitFor();
  await soon(() => operator.page.content()).toMatch(/Looks risky[\s\S]*fraud score/);
  expect(await customer.page.content()).not.toMatch(/Looks risky|fraud score|Tool remember|claude/);
  expect((await labelsOf(customer)).sort()).toEqual(
    [
      ...["Theme: system", "Sign out", "Search this session", "Export", "Copy message", "Erase"],
      ...["Good reply", "Bad reply", "Send", "Attach files, up to 50 MB each"],
    ].sort(),
  );
  expect(await customer.page.getByRole("radio").count()).toBe(0);
  await soon(() => customer.button("Erase").count()).toBe(1);
  await inspect(customer, "customer");
});

test("O4, O5: the agent asks for a person, who takes over, writes a note, replies and hands back", async () => {
  const { customer, operator, cem } = await desk();
  app.provider.on("A person, please", [
    { call: "ask_for_human", input: { reason: "Sounds cross" } },
  ]);
  await customer.ask("A person, please");
  await customer.page.getByText("has been asked to join").waitFor();
  await operator.row("A person, please").getByText(`Needs attention · ${cem.sub}`).waitFor();
  await operator.page.getByRole("img", { name: "Needing attention: 1" }).waitFor();
  await operator.message("Sounds cross").getByText("Note for staff").waitFor();
  await inspect(operator, "asked-for");

  await operator.button("Take over").press("Enter");
  await customer.page.getByText("You are talking with olga").waitFor();
  await soon(() => operator.page.locator(":focus").innerText()).toBe("Hand back");
  await choose(operator, "Note");
  await operator.send("Third complaint this week");
  await choose(operator, "Reply");
  await operator.send("Olga here");
  await customer.message("Olga here").getByText("Staff", { exact: true }).waitFor();
  await customer.send("At last");
  await soon(operator.lines).toEqual([
    ...["A person, please", "Sounds cross", expect.stringContaining("Done.")],
    ...["Third complaint this week", "Olga here", "At last"],
  ]);
  await soon(customer.lines).toEqual(["A person, please", "Done.", "Olga here", "At last"]);
  await inspect(customer, "customer-taken-over");
  await inspect(operator, "taken-over");

  await operator.button("Hand back").click();
  await customer.page.getByText("You are talking with").waitFor({ state: "detached" });
  await customer.ask("Thank you");
  const prompt = JSON.stringify((await app.provider.request("Thank you")).body);
  expect([prompt.includes("Olga here"), prompt.includes("Third complaint")]).toEqual([true, false]);
});

test("O4: a reply starts no turn, an instruction does, and a note's draft never becomes a reply", async () => {
  const { customer, operator } = await desk();
  await operator.send("Hello from staff");
  await operator.page.getByRole("radio", { name: "Reply" }).press("ArrowRight");
  await operator.composer.fill("Half a secret");
  await operator.page.reload();
  await operator.message("Hello from staff").waitFor();
  expect(await operator.composer.inputValue()).toBe("");
  await choose(operator, "Note");
  await soon(() => operator.composer.inputValue()).toBe("Half a secret");
  await choose(operator, "Instruct");
  await operator.ask("Offer a voucher");
  await soon(customer.lines).toEqual(["Hello from staff", "Done."]);
});

test("O3: parked approvals of one tool are shown together with what was said since", async () => {
  const { customer, operator, cem } = await desk();
  app.provider.on("Refund me", [{ call: "notify", input: { text: "Refund 40" } }]);
  app.provider.on("I meant 45", [{ call: "notify", input: { text: "Refund 45" } }]);
  await customer.send("Refund me");
  await customer.page.getByText("A request is waiting for a member of staff.").waitFor();
  await operator.button("Approve").waitFor();
  await operator.composer.press("Escape");
  await customer.ask("Any news?");
  await operator.card("Tool notify").getByText("Left for a later decision").waitFor();
  await customer.send("I meant 45");
  await customer.page.getByText("2 requests are waiting").waitFor();

  const panel = operator.region("Open approvals");
  const story = `2 open approvals.*Refund 40.*${cem.sub} Any news.*I meant 45.*Refund 45`;
  for (const isReloaded of [false, true]) {
    if (isReloaded) await operator.page.reload();
    await soon(() => panel.innerText()).toMatch(new RegExp(story, "s"));
  }
  await inspect(customer, "customer-parked");
  await inspect(operator, "parked");
  expect(await customer.button("Approve").count()).toBe(0);
  expect(await operator.button("Approve all").count()).toBe(0);

  await customer.ask("Please hurry");
  await operator.button("Deny", panel).first().click();
  await panel.getByText("1 open approval").waitFor();
  await operator.button("Approve", panel).click();
  await soon(() => operator.page.getByText(/You \w+ this/).allInnerTexts()).toEqual([
    "You denied this.",
    "You approved this.",
  ]);
  await soon(async () => (await customer.lines()).slice(4)).toEqual([
    "Please hurry",
    ...["Done.", "Done.", "Done."],
  ]);
  expect(receiver.requests.map(({ body }) => body)).toEqual(['{"text":"Refund 45"}']);
  expect([
    await customer.page.getByText("waiting for a member").count(),
    await panel.count(),
  ]).toEqual([0, 0]);
  await soon(() => operator.card("Tool notify").locator(".badge").allInnerTexts()).toEqual([
    ...["Denied later", "Approved later"],
    ...["Denied", "Done"],
  ]);
});

test("O3: a customer withdraws a request, and it leaves the operator's page and inbox", async () => {
  const { customer, operator } = await desk();
  await choose(operator, "Needs attention");
  app.provider.on("Close my account", [FORGET]);
  await customer.send("Close my account");
  await operator.row("Close my account").waitFor();
  await customer.ask("On second thoughts");
  await operator.region("Open approvals").waitFor();
  await customer.button("Withdraw it").click();
  await operator.page.getByText("Nothing needs attention.").waitFor();
  await operator.region("Open approvals").waitFor({ state: "detached" });
  await operator.card("Tool forget_notes").getByText("Withdrawn").waitFor();
});

test("O2: a customer retries a failed reply, and writes on after a crash", async () => {
  const { customer, operator } = await desk();
  app.provider.on("Fail once", { status: 401, message: "key sk-123 is wrong" });
  await customer.send("Fail once");
  await customer.page.getByText("The reply could not be completed.").waitFor();
  expect(await textOf(customer)).not.toContain("sk-123");
  await customer.button("Try again").click();
  await customer.message("Done.").waitFor();

  app.provider.on("Crash now", held("Half"));
  await customer.send("Crash now");
  await customer.message("Half").waitFor();
  await app.server.kill();
  await operator.button("Revert", operator.banner).waitFor();
  await customer.banner.getByText("Send a message to go on.").waitFor();
  expect(await customer.banner.getByRole("button").count()).toBe(0);
  await customer.ask("Still there?");
  await operator.banner.waitFor({ state: "detached" });
});

test("O1: a shared page shows a crash and what was forgotten, and nothing meant for staff", async () => {
  const { customer, operator, olga, path, team } = await desk();
  const { token } = (await app.server.as(olga).post(`${path}/shares`, {})).body;
  const guest = await app.open(null, `/shared/${team}#${token}`);
  app.provider.on("Wipe it", [FORGET]);
  app.provider.on("Tell me more", held("Half"));
  await app.server.as(olga).post(`${path}/messages`, { text: "Between us", to: "staff" });
  await customer.send("Wipe it");
  await guest.card("Tool forget_notes").getByText("Needs approval").waitFor();
  await customer.send("Tell me more");
  await guest.card("Tool forget_notes").getByText("Left for a later decision").waitFor();
  await guest.message("Half").waitFor();
  await app.server.kill();
  await guest.banner.getByText("This session crashed").waitFor();
  await operator.button("Revert", operator.banner).click();
  await operator.dialog.getByText("Tell me more").waitFor();
  await operator.button("Revert", operator.dialog).click();
  for (const _ of ["live", "reloaded"]) {
    await soon(async () => (await guest.lines()).slice(-2)).toEqual([
      "Tell me more [Not remembered after recovery]",
      "Half [Interrupted] [Not remembered after recovery]",
    ]);
    await guest.page.getByText("The session crashed here.").waitFor();
    expect(await textOf(guest)).not.toContain("Between us");
    await soon(() => labelsOf(guest)).toEqual(["Search this session", "Copy message"]);
    await guest.page.reload();
  }
});

test("D1: erased text leaves every open page: transcript, title, lists, search, edit and prompt", async () => {
  const { customer, operator, olga, team } = await desk();
  await customer.ask("My card is 4242-7781");
  await customer.ask("Did you get it?");
  await operator.button("Edit", operator.message("4242")).click();
  await operator.button("Search this session").click();
  await operator.page.getByRole("searchbox", { name: "Search this session" }).fill("card");
  await operator.page.getByRole("list", { name: "Matches" }).getByText("4242").waitFor();
  const reader = await app.open(olga, `/s/${team}`);
  await reader.button("What the model was given").last().click();
  await soon(() => reader.dialog.innerHTML()).toContain("4242-7781");

  await customer.button("Erase", customer.message("4242")).click();
  await inspect(customer, "customer-erase");
  await customer.button("Erase", customer.dialog).click();
  for (const { page } of [customer, operator, reader]) {
    await page.getByText("This message was erased.").waitFor();
    await soon(() => page.content()).not.toContain("4242-7781");
  }
  await operator.page.getByText("No message holds that.").waitFor();
});

test("a customer's thumb and comment reach the operator, and can be taken back", async () => {
  const { customer, operator, cem } = await desk();
  await customer.ask("Rate this");
  await operator.button("Good reply").click();
  await customer.button("Bad reply").click();
  await customer.button("Say why").click();
  await customer.page.keyboard.type("Too short\n");
  await operator.page.getByText(`${cem.sub} rated this bad: “Too short”`).waitFor();
  await customer.page.reload();
  await customer.page.getByRole("button", { name: "Bad reply", pressed: true }).click();
  await soon(() => operator.page.getByText("rated this").allInnerTexts()).toEqual([
    "You rated this good.",
  ]);
  expect(await textOf(customer)).not.toContain("rated this good");
});

test("O6: the inbox is filtered and searched, and a find opens at a message that was not loaded", async () => {
  const { operator, cem, team } = await desk();
  const say = (id: string, text: string) =>
    app.server.as(cem).post(`/sessions/${team}${id}/messages`, { text, reply: false });
  for (const id of ["a", "b"]) await app.server.as(cem).put(`/sessions/${team}${id}`);
  await say("a", "Late parcel");
  await say("a", "It went to Große Straße 5");
  for (let number = 0; number < 110; number++) await say("a", `Filler ${number}`);
  await say("b", "Wrong size");
  const titles = () => operator.page.locator(".session-row a > .clip:first-child").allInnerTexts();
  await choose(operator, "Unread");
  await soon(titles).toEqual(["Wrong size", "Late parcel"]);
  await operator.row("Wrong size").getByRole("link").click();
  await soon(titles).toEqual(["Late parcel"]);

  await choose(operator, "All");
  await operator.page.getByRole("searchbox", { name: "Search sessions" }).fill("STRASSE");
  await soon(titles).toEqual(["Late parcel"]);
  await operator.row("Late parcel").getByRole("link").click();
  await operator.page.getByRole("list", { name: "Matches" }).getByRole("button").press("Enter");
  const found = operator.message("Große Straße").and(operator.page.locator(":focus"));
  await soon(async () => (await found.boundingBox()).y).toBeGreaterThan(100);
  expect((await found.boundingBox()).y).toBeLessThan(400);
  await inspect(operator, "matches");
  await operator.page.getByRole("searchbox", { name: "Search this session" }).press("Escape");
  await soon(() => operator.page.locator(":focus").getAttribute("aria-label")).toBe(
    "Search this session",
  );
});

test("a member leaves, and the session goes from their list", async () => {
  const { customer, operator, team, cem } = await desk();
  await customer.ask("Ask the warehouse");
  await operator.button("Share").click();
  await operator.dialog.getByText("Customer", { exact: true }).waitFor();
  expect(await operator.button(`Remove ${cem.sub}`).count()).toBe(0);
  await operator.page.getByRole("textbox", { name: "User id" }).fill("wim");
  await operator.button("Add").click();
  await operator.button("Remove wim").waitFor();
  const member = await app.open("wim", `/s/${team}`);
  await member.row("Ask the warehouse").waitFor();
  await member.message("Done.").waitFor();
  await member.ask("It ships today");
  await customer.message("It ships today").getByText("Guest", { exact: true }).waitFor();
  expect(await member.transcript.getByText("Staff", { exact: true }).count()).toBe(0);
  expect(await customer.button("Leave this session").count()).toBe(0);
  await member.button("Leave this session").click();
  await member.button("Leave").click();
  await member.page.getByText("Your sessions will be here.").waitFor();
  await operator.button("Remove wim").waitFor({ state: "detached" });
  expect(new URL(member.page.url()).pathname).toBe("/");
});

test("on a phone, an operator has room for the transcript beside an approval and a hold", async () => {
  const { customer, operator } = await desk(PHONE);
  app.provider.on("On the go", [FORGET]);
  await customer.send("On the go");
  await operator.page.getByRole("img", { name: "Needing attention: 1" }).waitFor();
  await operator.button("Take over").tap();
  await customer.send("Hurry, please");
  await operator.region("Open approvals").getByText("Hurry, please").waitFor();
  for (const tab of [customer, operator]) {
    await soon(() => tab.page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect((await tab.transcript.boundingBox()).height).toBeGreaterThan(200);
    await inspect(tab, tab === customer ? "customer-hurried" : "hurried");
  }
});

test("what staff write while the agent is replying is the customer's newest message", async () => {
  const { customer, operator } = await desk();
  app.provider.on("Has it shipped?", held("Let me look"));
  await customer.send("Has it shipped?");
  await operator.message("Let me look").waitFor();
  await operator.send("It left today.");
  await soon(customer.lines).toEqual(["Has it shipped?", "Let me look", "It left today."]);
  (await app.provider.request("Has it shipped?")).release();
  await customer.page.reload();
  await soon(customer.lines).toEqual([
    "Has it shipped?",
    "Let me look and the rest",
    "It left today.",
  ]);
});

test("D1: when a message far back is erased, the reader keeps their place and an open search drops the session", async () => {
  const { operator, cem, team } = await desk();
  const writer = await app.server.as(cem).watch(team);
  for (const text of ["Hello", "My café card is 4242", ...Array(130).fill("Filler")]) {
    await writer.command({ type: "send", text, reply: false });
  }
  await app.server.as(cem).put(`/sessions/${team}-other`);
  await operator.page.goto(app.server.url);
  await operator.row("Untitled").waitFor();
  await operator.page.getByRole("searchbox", { name: "Search sessions" }).fill("4242");
  await operator.row("Untitled").waitFor({ state: "detached" });
  await operator.row("Hello").getByRole("link").click();
  await operator.page.getByRole("list", { name: "Matches" }).getByRole("button").click();
  await operator.message("4242").and(operator.page.locator(":focus")).waitFor();
  await operator.button("Erase", operator.message("4242")).click();
  await operator.button("Erase", operator.dialog).click();
  const { y } = await operator.message("This message was erased").boundingBox();
  expect(y).toBeGreaterThan(0);
  expect(y).toBeLessThan(500);
  await operator.page.getByText("Nothing found.").waitFor();
});

test("O4, O5: an instruction leaves a request open, and a customer who writes in a takeover needs attention", async () => {
  const { customer, operator } = await desk();
  app.provider.on("Wipe my data", [FORGET]);
  await customer.send("Wipe my data");
  await operator.button("Approve").waitFor();
  await choose(operator, "Instruct");
  await operator.ask("Ask which account");
  await customer.page.getByText("A request is waiting for a member of staff.").waitFor();
  await operator.button("Deny", operator.region("Open approvals")).click();
  await operator.message("You denied this.").getByRole("button", { name: "Regenerate" }).waitFor();

  await operator.button("Take over").click();
  await choose(operator, "Needs attention");
  await operator.page.getByText("Nothing needs attention.").waitFor();
  await customer.send("Are you still there?");
  await operator.row("Wipe my data").waitFor();
  await choose(operator, "Reply");
  await operator.send("Yes.");
  await operator.page.getByText("Nothing needs attention.").waitFor();
});

test("O6: the inbox finds words without their accents or marks, a far title and a customer, at the first try", async () => {
  const { customer, operator, cem, team } = await desk();
  app.provider.on("Opening hours", "The **café** opens at **nine** sharp.");
  await customer.ask("Opening hours", "sharp");
  const other = app.server.as({ sub: "zoe", team });
  for (let number = 0; number < 60; number++) await other.put(`/sessions/${team}-${number}`);
  await operator
    .button("Show older sessions")
    .or(operator.row("Untitled").nth(59))
    .first()
    .waitFor();
  const titles = () => operator.page.locator(".session-row a > .clip:first-child").allInnerTexts();
  const search = operator.page.getByRole("searchbox", { name: "Search sessions" });
  for (const q of ["opening h", cem.sub]) {
    await search.fill(q);
    await soon(titles).toEqual(["Opening hours"]);
    await search.fill("");
    await operator.row("Untitled").first().waitFor();
  }
  await search.fill("cafe opens");
  await soon(titles).toEqual(["Opening hours"]);
  await operator.button("Search this session").click();
  await operator.page.getByRole("searchbox", { name: "Search this session" }).fill("cafe opens");
  await soon(() => operator.page.locator("mark").allInnerTexts()).toEqual(["café opens"]);
});
