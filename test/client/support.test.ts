import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient, isFiring } from "../../src/client/index.ts";
import { startProvider } from "../support/provider.ts";
import { startServer } from "../support/server.ts";
import { tokenOf } from "../support/tokens.ts";
import { FaultyProxy } from "./proxy.ts";
import { texts, until } from "./world.ts";

const FORGET = { call: "forget_notes", input: {} };
let [server, provider] = [];
let teams = 0;

beforeAll(async () => {
  provider = await startProvider();
  const vars = { TEAM_CLAIM: "team", OPERATOR_CLAIM: "staff", TURNS_PER_MINUTE: "0" };
  server = await startServer({ vars: { ...provider.vars("anthropic"), ...vars } });
});
afterAll(async () => {
  await server?.stop();
  await provider?.stop();
});

function keep(live) {
  onTestFinished(() => live.close());
  return live;
}

/** A new team, with an operator, a customer, and the customer's session as each of them has it. */
async function desk() {
  const id = `team${++teams}`;
  const as = (name, claims = {}, url = server.url) =>
    createClient({ url: `${url}/api`, token: tokenOf({ sub: name + id, team: id, ...claims }) });
  const [operator, customer] = [as("olga", { staff: true }), as("cem")];
  await customer.command(id, { type: "create" });
  const [inside, outside] = [keep(operator.session(id)), keep(customer.session(id))];
  await Promise.all([inside, outside].map((live) => until(live, ({ view }) => view)));
  return { id, as, operator, customer, inside, outside };
}

const lists = (list, ids) =>
  until(list, ({ sessions }) => sessions && `${sessions.map(({ id }) => id)}` === `${ids}`);

test("O4, O5: an operator takes over, writes to each side and hands back, and both views stay true", async () => {
  const { inside, outside } = await desk();
  await inside.command({ type: "takeover" });
  expect(await outside.send("Anyone?")).toMatchObject({ turnId: null });
  await inside.send({ text: "A regular", to: "staff" });
  await inside.send("Here I am");
  await inside.command({ type: "handback" });
  await expect(outside.command({ type: "takeover" })).rejects.toMatchObject({ code: "forbidden" });
  for (const session of [inside, outside]) {
    const fresh = await session.query({ type: "view" });
    expect((await until(session, ({ view }) => view.seq === fresh.seq)).view).toEqual(fresh);
  }
  expect(texts(inside)).toEqual(["Anyone?", "A regular", "Here I am"]);
  expect(texts(outside)).toEqual(["Anyone?", "Here I am"]);
});

test("ask gives the reply, or returns when a person is needed, and the asker may withdraw", async () => {
  const { id, customer, inside, outside } = await desk();
  expect(await customer.ask(id, "Hello")).toMatchObject({
    turn: { outcome: "completed" },
    message: { parts: expect.arrayContaining([expect.objectContaining({ text: "Done." })]) },
  });
  provider.on("Clear them", [FORGET]);
  expect(await customer.ask(id, { text: "Clear them" })).toMatchObject({ status: "waiting" });
  await customer.ask(id, "Any news?");
  const { view } = await until(inside, ({ view }) => view.approvals.some(({ parked }) => parked));
  await outside.command({ type: "withdraw-approval", approvalId: view.approvals.at(-1).id });
  await until(inside, ({ view }) => !view.approvals.some(({ parked }) => parked));
});

test("D1, O6: feedback is shown, and an erased message leaves every open view and the search", async () => {
  const { id, customer, inside, outside } = await desk();
  const { message, turn } = await customer.ask(id, "My card is 4242");
  await outside.command({ type: "feedback", messageId: message.id, rating: "down" });
  await until(inside, ({ view }) => view.feedback[0]?.rating === "down");
  const search = () => inside.query({ type: "search", q: "CARD" });
  expect((await search()).hits).toMatchObject([{ messageId: turn.inputId }]);
  await outside.command({ type: "erase", messageId: turn.inputId });
  for (const session of [inside, outside]) {
    const value = await until(session, ({ view }) => view.messages[0].erased);
    expect(JSON.stringify(value)).not.toContain("My card");
  }
  expect((await search()).hits).toEqual([]);
});

test("a member who leaves is answered, though their socket ends", async () => {
  const { id, as, inside } = await desk();
  await inside.command({ type: "set-member", userId: `mia${id}`, role: "viewer" });
  const session = keep(as("mia").session(id));
  expect(await session.command({ type: "remove-member", userId: `mia${id}` })).toEqual({});
  await until(session, ({ error }) => error?.code === "not_found");
});

test("J2: schedules are made and cancelled, and a firing can be told from a person's words", async () => {
  const { inside } = await desk();
  const weekly = await inside.command({ type: "schedule", text: "Report", cron: "0 9 * * 1" });
  expect(await inside.query({ type: "schedules" })).toEqual({ schedules: [weekly] });
  await inside.command({ type: "unschedule", scheduleId: weekly.id });
  await inside.send({ text: "By hand", to: "agent" });
  await inside.command({ type: "schedule", text: "By the clock", inSeconds: 0.01 });
  const { view } = await until(inside, ({ view }) => view.messages.length === 4);
  expect(view.messages.map(isFiring)).toEqual([false, false, true, false]);
  expect(view.schedules).toEqual([]);
});

test("O2: rows join and leave a team's filtered list as they change", async () => {
  const { id, operator, customer, inside } = await desk();
  const all = keep(operator.sessions({ team: true }));
  const urgent = keep(operator.sessions({ team: true, needsAttention: true }));
  const own = keep(operator.sessions());
  await Promise.all([lists(all, [id]), lists(urgent, []), lists(own, [])]);
  provider.on("Clear mine", [FORGET]);
  await customer.ask(id, "Clear mine");
  await lists(urgent, [id]);
  const { view } = await until(inside, ({ view }) => view.status === "waiting");
  await inside.command({ type: "approve", approvalId: view.approvals[0].id, approved: true });
  await lists(urgent, []);
});

test("O6: a list pages with its filters, and a search keeps its finds live and through a reconnect", async () => {
  const { id, as, operator, customer } = await desk();
  const other = as("zoe");
  await customer.ask(id, "Hello");
  await customer.ask(id, "Wo ist die Straße?");
  const ids = Array.from({ length: 51 }, (_, number) => `${id}-${number}`);
  await Promise.all(ids.map((id) => other.command(id, { type: "create" })));
  const all = keep(operator.sessions({ team: true }));
  await until(all, () => void all.loadOlder() || all.current.sessions?.length === 52);

  const hers = keep(operator.sessions({ team: true, user: `zoe${id}` }));
  await until(hers, ({ hasMore }) => hasMore);
  await hers.loadOlder();
  expect(hers.current.sessions.map(({ id }) => id).sort()).toEqual(ids.toSorted());

  const proxy = await new FaultyProxy().start(server.url);
  onTestFinished(() => proxy.stop());
  const found = keep(as("olga", { staff: true }, proxy.url).sessions({ team: true, q: "STRASSE" }));
  expect((await lists(found, [])).hasMore).toBe(true);
  await found.loadOlder();
  await operator.command(ids[0], { type: "rename", title: "Unrelated" });
  await operator.command(id, { type: "rename", title: "Lost" });
  await until(found, ({ sessions }) => sessions.length === 1 && sessions[0].title === "Lost");
  await other.ask(ids[1], "Eine Strasse");
  await until(all, ({ sessions }) => sessions[0].id === ids[1]);
  proxy.offline();
  proxy.online();
  await lists(found, [ids[1], id]);
});

test.each([
  ["forbidden", { team: true }],
  ["invalid", { status: "asleep" }],
  ["invalid", { user: "someone" }],
  ["invalid", { q: "x".repeat(201) }],
])("a list that is refused as %s ends, and says why", async (code, options) => {
  const list = keep((await desk()).customer.sessions(options));
  expect((await until(list, ({ error }) => error)).error.code).toBe(code);
});
