import { tool } from "ai";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent } from "../../support/agent.ts";
import { CUSTOMER, DAY, OPERATOR, openDesk, refusalOf, teams, textsOf } from "./desk.ts";

const view = (who) => who.query({ type: "view" });

/** The view that a new share of this session gives. */
async function sharedView({ session, world }, id = "test") {
  const { token } = await session.other(id).command({ type: "share" });
  return world
    .objectOf(id)
    .enter((engine) => engine.query({ shareToken: token }, { type: "view" }));
}

describe("O1: a member of a customer's session who is not staff", () => {
  async function openWithGuest(role) {
    const desk = await openDesk();
    await desk.say('refund {"cents":5}');
    await desk.staff.command({ type: "send", text: "Rude customer", to: "staff" });
    await desk.staff.command({ type: "set-member", userId: "gus", role });
    return { ...desk, guest: desk.customer.as({ id: "gus", org: "acme" }) };
  }

  test.each(["writer", "viewer"])("gets the outside view as a %s", async (role) => {
    const { guest, customer } = await openWithGuest(role);
    expect((await view(guest)).messages).toEqual((await view(customer)).messages);
    expect(JSON.stringify(await view(guest))).not.toMatch(/Rude|"input":/);
    expect(await guest.query({ type: "search", q: "Rude" })).toMatchObject({ hits: [] });
    for (const type of ["effects", "context", "receipts"])
      expect(await refusalOf(guest.query({ type }))).toBe("forbidden");
    const approvalId = (await view(guest)).approvals[0].id;
    expect(await refusalOf(guest.command({ type: "approve", approvalId, approved: true }))).toBe(
      "forbidden",
    );
    expect(await refusalOf(guest.command({ type: "send", text: "Hi" }))).toBe(
      role === "writer" ? "accepted" : "forbidden",
    );
    await guest.command({ type: "remove-member", userId: "gus" });
    expect(await refusalOf(view(guest))).toBe("not_found");
  });

  test("is not named to the model or the customer as staff", async () => {
    const { guest, customer, say, given } = await openWithGuest("writer");
    await say("Give them a refund", guest);
    expect(given()).toContain('\\"gus\\" (a guest, who is not staff)');
    const { messages } = await view(customer);
    expect(messages.filter((message) => message.guest).map(({ author }) => author)).toEqual([
      "gus",
    ]);
  });
});

describe("O1: a title", () => {
  test("that staff give a customer's session is theirs alone", async () => {
    const agent = await openAgent({ teams, start: { user: CUSTOMER } });
    const staff = agent.session.as(OPERATOR);
    await agent.say("Where is my order?");
    await staff.command({ type: "rename", title: "Likely fraud" });
    const views = [
      await view(staff),
      await agent.view(),
      await sharedView({ ...agent, session: staff }),
    ];
    expect(views.map(({ title }) => title)).toEqual([
      "Likely fraud",
      "Where is my order?",
      "Where is my order?",
    ]);
  });

  test("of a fork quotes no message that the fork lacks, and a given one is kept", async () => {
    const agent = await openAgent();
    const { baseSnapshotId } = await agent.view();
    await agent.say("My password is hunter2");
    await agent.give({ type: "revert", snapshotId: baseSnapshotId });
    await agent.say("Plan a trip");
    const snapshotId = (await agent.view()).baseSnapshotId;
    await agent.give({ type: "fork", snapshotId, sessionId: "fork" });
    expect((await sharedView(agent, "fork")).title).toBe("Plan a trip");
    await agent.give({ type: "rename", title: "Lisbon" });
    expect((await agent.give({ type: "fork", snapshotId })).title).toBe("Lisbon");
  });
});

test("O1: a share does not show a replaced input after the edit is undone and redone", async () => {
  const agent = await openAgent();
  await agent.give({ type: "send", id: "first", text: "hunter2" });
  const before = (await agent.view()).baseSnapshotId;
  await agent.give({ type: "edit", messageId: "first", text: "Hello" });
  const after = (await agent.view()).baseSnapshotId;
  await agent.give({ type: "revert", snapshotId: before });
  expect(textsOf(await sharedView(agent))).toContain("hunter2");
  await agent.give({ type: "revert", snapshotId: after });
  expect(JSON.stringify(await sharedView(agent))).not.toContain("hunter2");
});

describe("D2", () => {
  test("a session with a request for a person is kept until that is answered", async () => {
    const { say, staff } = await openDesk({ retentionMs: DAY });
    await say('human {"reason":"Angry"}');
    await staff.advance(3 * DAY);
    await staff.command({ type: "handback" });
    await staff.advance(2 * DAY);
    expect(await refusalOf(view(staff))).toBe("not_found");
  });

  test("a session with an unknown effect is kept until that is settled", async () => {
    const tools = () => ({ pay: tool({ inputSchema: z.object({}), execute: never }) });
    const agent = await openAgent({ retentionMs: DAY, tools });
    agent.steps.push([["pay"]]);
    await agent.session.command({ type: "send", text: "Pay" });
    await agent.session.until(({ effects }) => effects.length > 0);
    await agent.give({ type: "stop" });
    await agent.session.advance(3 * DAY);
    await agent.give({
      type: "resolve-effect",
      effectId: (await agent.effects())[0].id,
      status: "done",
    });
    await agent.session.advance(2 * DAY);
    expect(await refusalOf(agent.view())).toBe("not_found");
  });

  test("a deleted session keeps a few pages, and still answers after a restart", async () => {
    const { session, sql, say } = await openAgent();
    await say("Hello");
    await session.command({ type: "delete", id: "once" });
    await session.crash();
    expect(await session.command({ type: "delete", id: "once" })).toEqual({});
    expect(await refusalOf(session.command({ type: "create" }))).toBe("not_found");
    const [{ page_count }, { freelist_count }] = ["page_count", "freelist_count"].flatMap((name) =>
      sql.all(`PRAGMA ${name}`),
    );
    expect((page_count - freelist_count) * 4096).toBeLessThanOrEqual(20 * 1024);
  });
});

describe("J2", () => {
  const tools = (turn) => ({
    remind: tool({
      inputSchema: z.looseObject({}),
      execute: (input, call) => turn.call(call).schedule(input),
    }),
  });

  test("every reminder that a person asked for fires", async () => {
    const agent = await openAgent({ tools });
    await agent.say(
      "Remind me",
      Array.from({ length: 30 }, (_, n) => ["remind", { text: `R${n}`, inSeconds: 60 }]),
    );
    await agent.session.advance(60_000);
    await agent.session.until(
      ({ schedules, status }) => schedules.length === 0 && status === "idle",
    );
    expect(agent.given().match(/has come due/g)).toHaveLength(30);
  });

  test.each([
    [{ cron: "0 9 * * *", timeZone: "Asia/Tokyo" }, "Sunday, 2027-01-03 09:00 (Asia/Tokyo)"],
    [{ at: "2027-01-02T20:30:00-03:00" }, "Saturday, 2027-01-02 20:30 (UTC-03:00)"],
    [{ inSeconds: 3_600 }, "Saturday, 2027-01-02 13:00 (UTC)"],
  ])("a firing of %j tells the model the time", async (timing, time) => {
    const agent = await openAgent({ start: { now: Date.parse("2027-01-02T12:00:00Z") } });
    await agent.give({ type: "schedule", text: "Write today's digest", ...timing });
    await agent.session.advance(13 * 3_600_000);
    expect(agent.given()).toContain(`It is ${time}.`);
  });
});
