import { afterAll, beforeAll, describe, test } from "vitest";
import { type Receiver, startReceiver } from "../app/receiver.ts";
import { DEV, held, setUpApp } from "./app.ts";
import { DEVICES, type Device, Tour } from "./tour.ts";

// It never answers, so a notification is still in flight when the session crashes.
let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver(() => {});
});
afterAll(() => receiver.stop());
const app = setUpApp(() => ({ ...DEV, NOTIFY_URL: receiver.url, SUMMARY_MODEL: "demo" }));

const RICH = [
  "## The area\n\nIt is $\\pi r^2$, and [here is why](https://example.com).",
  "\\[ \\int_0^r 2 \\pi t \\, dt = \\pi r^2 \\]",
  `\`\`\`ts\n// ${"A comment that runs on. ".repeat(6)}\nconst area = (r: number) => 3.14 * r ** 2;\n\`\`\``,
  `| Radius | Area |\n|---|---|\n| 1 | ${"3.14159265".repeat(8)} |`,
  "- [x] Derived\n- [ ] Checked",
].join("\n\n");

describe.each(Object.keys(DEVICES) as Device[])("on a %s", (device) => {
  const start = async (address = "/") =>
    new Tour(await app.open(null, address, DEVICES[device]), device);

  test("writing, files and what the model gets can all be reached and read", async () => {
    const tour = await start();
    const { tab } = tour;
    await tab.composer.waitFor();
    await tour.inspect("new");
    const chosen = tab.page.waitForEvent("filechooser");
    await tour.press("Attach files, up to 50 MB each");
    await (await chosen).setFiles([
      { name: "screen.png", mimeType: "image/png", buffer: await tab.page.screenshot() },
      {
        name: "Measurements of every circle.csv",
        mimeType: "text/csv",
        buffer: Buffer.from("1,3"),
      },
      { name: "empty.txt", mimeType: "text/plain", buffer: Buffer.alloc(0) },
    ]);
    await tab.page.getByRole("alert").waitFor();
    await tour.inspect("attached");
    await tour.press("Dismiss");

    app.provider.script = () => [{ reasoning: "Rings add up." }, { text: RICH }];
    await tour.send("How large is a circle?");
    await tab.transcript.locator(".katex").first().waitFor();
    await tab.button("Regenerate").waitFor();
    app.provider.script = () => "Done.";
    await tour.inspect("reply");
    await tour.press("Open screen.png");
    await tab.dialog.getByRole("img").waitFor();
    await tour.inspect("picture");
    await tour.close();

    const refusal = { status: 400, message: "Could not process image" };
    app.provider.on("And a square?", refusal, refusal);
    await tour.send("And a square?");
    await tab.button("Give it to the model again").first().scrollIntoViewIfNeeded();
    await tour.inspect("left-out");
    await tour.press("What the model was given");
    await tab.region("Prompt").waitFor();
    await tour.inspect("given");
    await tour.close();
    await tour.pressTool("What the model gets");
    await tour.press("Summarise now");
    await tab.dialog.getByText("a summary of older messages").waitFor();
    await tour.inspect("context");
    await tour.close();
    await tour.press(tab.transcript.getByText("The model gets a summary"));
    await tour.inspect("summary");
    await tour.press("Edit");
    await tour.inspect("edit");
  });

  test("approving, recovering, sharing and the list can all be reached and read", async () => {
    const tour = await start();
    const { tab } = tour;
    // If the notification times out first, the held reply leaves a turn for the crash to cut.
    app.provider.on(
      "Tell the team",
      [{ call: "notify", input: { text: "We shipped" } }],
      held("No answer"),
    );
    await tour.send("Tell the team");
    await tab.button("Approve").waitFor();
    await tour.inspect("approval");
    await tour.press("Approve");
    await tab.card("Tool notify").getByText("Running").waitFor();
    await tour.send("Then take the day off");
    await tab.button("Withdraw").waitFor();
    await tour.inspect("queued");
    await tour.pressTool("Simulate a crash");
    await tab.banner.waitFor();
    await tour.inspect("crashed");
    await tour.press(tab.button("Revert", tab.banner));
    await tab.region("Inputs to be discarded").waitFor();
    await tour.inspect("revert");
    await tour.press(tab.button("Revert", tab.dialog));
    await tour.press(tab.button("It happened", tab.card("Receipt")));
    await tab.card("Receipt").getByText("You said").waitFor();
    await tour.inspect("receipt");

    app.provider.on("Once more", { ...held("Half"), andThen: "fail" });
    await tour.send("Once more");
    await tab.button("Try again").waitFor();
    await tour.press("State and effects");
    await tab.region("Effects").getByText("notify").waitFor();
    await tour.inspect("details");
    await tour.press("Close");
    await tour.pressTool("Share");
    await tour.press("Create a link");
    await tab.button("Revoke").waitFor();
    await tour.inspect("share");
    await tour.close();
    await tour.showList();
    await tour.inspect("list");
  });

  test("both sides of a support chat can all be reached and read", async () => {
    const [staff, customer] = [await start(), await start("/customer")];
    const { tab } = staff;
    const request = `Refund order 1182, bought on a ${device}`;
    await customer.tab.composer.waitFor();
    await customer.inspect("customer-new");
    app.provider.on(request, [{ text: "I will ask." }, { call: "forget_notes", input: {} }]);
    app.provider.on("Is anybody there?", [{ call: "ask_for_human", input: { reason: "Cross" } }]);
    await customer.send(request);
    await customer.tab.button("Withdraw it").waitFor();
    await customer.send("Is anybody there?");
    await customer.tab.page.getByText("has been asked to join").waitFor();
    await customer.press("Bad reply");
    await customer.press("Say why");
    await customer.type(customer.tab.dialog.getByRole("textbox"), "Too slow");
    await customer.inspect("customer-comment");
    await customer.press("Save");

    await staff.showList();
    await staff.choose("Inbox");
    await staff.choose("Needs attention");
    await tab.row(request).waitFor();
    await staff.inspect("inbox");
    await staff.press(tab.row(request).getByRole("link"));
    await staff.press("Take over");
    await staff.send("I am on it.");
    await staff.choose("Note");
    await staff.send("Their card ends in 4242");
    await tab.message("4242").getByRole("button", { name: "Erase" }).waitFor();
    await staff.inspect("held");
    await customer.tab.message("I am on it.").waitFor();
    await customer.inspect("customer-held");
    await staff.press("Search this session");
    await staff.type(tab.page.getByRole("searchbox", { name: "Search this session" }), "card");
    await staff.press(tab.page.getByRole("list", { name: "Matches" }).getByRole("button"));
    await staff.inspect("found");
    await staff.press(tab.button("Erase", tab.message("4242")));
    await staff.inspect("erase");
    await staff.press(tab.button("Erase", tab.dialog));
    await staff.press("Close the search");
    await staff.press("Hand back");
    await staff.press("Approve");
    await tab.page.getByText("You approved this.").waitFor();

    await staff.pressTool("Schedules");
    await staff.type(tab.dialog.getByLabel("Tell the agent"), "Ask whether the refund came");
    await staff.press("Schedule");
    await tab.button("Cancel").waitFor();
    await staff.inspect("schedules");
    await staff.close();
    await staff.inspect("served");
  });
});
