import { expect, test } from "vitest";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { DAY, HOUR, MINUTE, OPERATOR, openDesk, refusalOf, textsOf } from "./desk.ts";

async function open(options = {}) {
  const desk = await openDesk(options);
  const { staff } = desk;
  return {
    ...desk,
    schedule: (timing, who = staff) => who.command({ type: "schedule", text: "Ping", ...timing }),
    /** Lets time pass, and gives the times of all firings so far. */
    async after(ms: number) {
      await staff.advance(ms);
      const { messages } = await staff.query({ type: "messages", limit: 200 });
      return messages.filter(({ to }) => to === "agent").map(({ createdAt }) => createdAt);
    },
  };
}

test("J2: a schedule starts one turn, for its author, and the customer sees only the reply", async () => {
  const admitted = [];
  const admit = (user, command) => void admitted.push([user, command.scheduleId]);
  const { customer, schedule, after, settled, given } = await open({ admit });
  const { id, nextAt } = await schedule({ inSeconds: 90.5 });
  await customer.crash();
  expect(await after(90_000)).toEqual([]);
  expect(await after(DAY)).toEqual([nextAt]);
  expect(admitted.at(-1)).toEqual([OPERATOR, id]);
  expect([(await settled()).schedules, given()]).toEqual([[], expect.stringContaining("come due")]);
  expect(textsOf(await customer.query({ type: "view" }))).toEqual(["Hello."]);
});

test.each([
  ["spring", "2027-03-26", "30 2 * * *", ["02:30", "02:30", "03:00", "02:30", "02:30"]],
  ["autumn", "2027-10-29", "30 2 * * *", Array(5).fill("02:30")],
  ["spring", "2027-03-26", "0 9 * * *", Array(5).fill("09:00")],
  ["autumn", "2027-10-29", "0 9 * * *", Array(5).fill("09:00")],
])("J2: across %s's change of clocks from %s, %s fires once a day", async (_, day, cron, times) => {
  const timeZone = "Europe/Berlin";
  const { schedule, after } = await open({ now: Date.parse(`${day}T00:00:00+02:00`) });
  await schedule({ cron, timeZone });
  const local = (await after(5 * DAY)).map((at) => new Date(at).toLocaleString("sv", { timeZone }));
  expect(local.map((time) => time.slice(11, 16))).toEqual(times);
  expect(new Set(local.map((time) => time.slice(0, 10))).size).toBe(5);
});

test("J2: a week's outage gives one firing, and the schedule goes on", async () => {
  const { staff, schedule, after } = await open({ now: Date.parse("2027-01-01T00:00Z") });
  await schedule({ cron: "0 9 * * *" });
  await staff.crash({ downMs: 7 * DAY });
  expect(await after(HOUR)).toHaveLength(1);
  expect((await after(12 * HOUR))[1]).toBe(Date.parse("2027-01-08T09:00Z"));
});

test.each([
  [
    "a running turn",
    (desk) => desk.customer.command({ type: "send", text: "slow {}" }),
    (desk) => desk.world.gate.resolve(1),
  ],
  [
    "an open approval",
    (desk) => desk.say("refund {}"),
    async ({ staff, settled }) => {
      const { approvals } = await settled();
      expect(approvals).toMatchObject([{ canDecide: true }]);
      await staff.command({ type: "approve", approvalId: approvals[0].id, approved: true });
    },
  ],
  [
    "a crash",
    async ({ customer }) => {
      await customer.command({ type: "send", text: "slow {}" });
      await customer.crash();
    },
    ({ staff }) => staff.command({ type: "keep" }),
  ],
  [
    "a hold",
    ({ staff }) => staff.command({ type: "takeover" }),
    ({ staff }) => staff.command({ type: "handback" }),
  ],
])("J2: a firing waits for %s", async (_, block, release) => {
  const desk = await open();
  await desk.schedule({ inSeconds: 5 });
  await block(desk);
  expect(await desk.after(10_000)).toEqual([]);
  await release(desk);
  expect(await desk.after(MINUTE)).toHaveLength(1);
});

test("J2: a tool's schedule outlives a revert, whose receipt lists it, and no fork takes it", async () => {
  const { staff, say, after } = await open();
  const { snapshots, baseSnapshotId } = await say('remind {"text":"Call","inSeconds":60}');
  expect((await staff.command({ type: "fork", snapshotId: baseSnapshotId })).schedules).toEqual([]);
  const { effects } = await staff.command({ type: "revert", snapshotId: snapshots[0].id });
  expect(effects).toMatchObject([{ tool: "remind", status: "done" }]);
  expect(await after(HOUR)).toHaveLength(1);
});

test("J2: a refusal by `admit` delays a firing, and `forbidden` ends its schedule", async () => {
  let code = "rate_limited";
  const admit = (_user, { scheduleId }) => {
    if (scheduleId && code) throw new StetError(code, "No.");
  };
  const { schedule, after, settled } = await open({ admit });
  await schedule({ inSeconds: 1 });
  expect(await after(MINUTE)).toEqual([]);
  code = "";
  expect(await after(HOUR)).toHaveLength(1);
  code = "forbidden";
  await schedule({ cron: "@hourly" });
  expect([(await after(DAY)).length, (await settled()).schedules]).toEqual([1, []]);
});

test("J2: a schedule ends with its session, its author's access, or a reply if so asked", async () => {
  const { staff, say, schedule, after, prompts } = await open();
  await schedule({ inSeconds: 60, cancelOnReply: true });
  await staff.command({ type: "set-member", userId: "bob", role: "writer" });
  await say('remind {"text":"Ping","inSeconds":60}', staff.as({ id: "bob" }));
  expect((await staff.query({ type: "schedules" })).schedules).toMatchObject([{ author: "bob" }]);
  await staff.as({ id: "bob" }).command({ type: "remove-member", userId: "bob" });
  await schedule({ inSeconds: 60, cancelOnReply: true });
  prompts.length = 0;
  await say("Got it");
  expect(await after(HOUR)).toEqual([]);
  await schedule({ inSeconds: 60 });
  await staff.command({ type: "delete" });
  await staff.advance(HOUR);
  expect(prompts).toHaveLength(1);
});

test("J2: a model's own schedule stops when nobody writes", async () => {
  const { say, after, settled } = await open({ limits: { unattendedFirings: 3 } });
  await say('remind {"text":"Again","cron":"* * * * *"}');
  expect(await after(2 * MINUTE)).toHaveLength(2);
  await say("Go on");
  expect([(await after(DAY)).length, (await settled()).schedules]).toEqual([5, []]);
});

test.each([
  [{ at: "2031-03-04T09:00" }, "no time zone"],
  [{ at: "2031-03-04" }, "no time zone"],
  [{ at: "03/04/2031 09:00 UTC" }, "more than one way"],
  [{ at: "2031-02-30T09:00Z" }, "ISO"],
  [{ at: "2001-03-04T09:00Z" }, "has passed"],
  [{ cron: "* * * * * *" }, "once a minute"],
  [{ cron: "0 0 30 2 *" }, "never fires"],
  [{ cron: "Jan 31 2030 09:00 GMT" }, "five fields"],
  [{ cron: "0 9:00 * * MON" }, "five fields"],
  [{ cron: "61 * * * *" }, "cron"],
  [{ cron: "@daily", timeZone: "Mars/Olympus" }, "IANA"],
  [{ cron: "@daily", inSeconds: 1 }, "one of"],
  [{ inSeconds: 1e300 }, "100 years"],
])("J2: %j is refused with its cause", async (timing, cause) => {
  const { schedule } = await open({ now: Date.parse("2027-01-01T00:00Z") });
  const refusal = { code: "invalid", message: expect.stringContaining(cause) };
  await expect(schedule(timing)).rejects.toMatchObject(refusal);
});

test.each(["2031-03-04 10:00:00+01:00", " 2031-03-04t09:00z ", "2031-03-04T10:00:00.000+0100"])(
  "J2: %j is the time that it says",
  async (at) => {
    const { schedule } = await open({ now: 0 });
    expect((await schedule({ at })).nextAt).toBe(Date.parse("2031-03-04T09:00Z"));
  },
);

test("J2: a session holds a bounded number of schedules, and a repeat makes no second", async () => {
  const { schedule } = await open({ limits: { schedules: 1 } });
  const first = await schedule({ id: "once", inSeconds: 60 });
  expect(await schedule({ id: "once", inSeconds: 60 })).toEqual(first);
  expect(await refusalOf(schedule({ inSeconds: 60 }))).toBe("too_large");
});
