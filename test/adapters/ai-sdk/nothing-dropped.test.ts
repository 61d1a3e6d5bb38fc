import { expect, test } from "vitest";
import { eventually } from "../../support/wait.ts";
import { calling, closing, opening } from "../agent.ts";
import { eventsOf, openTab, remembered, stage, TEST_WORKER, userMessage } from "../stage.ts";

const world = stage({ ...TEST_WORKER, fixedLimits: { callClaimMs: 4_000 } });
const viewOf = async (id) => (await world.ann.get(`/sessions/${id}`)).body;
const asking = (id) => [
  calling(id, "pay"),
  { type: "tool-approval-request", toolCallId: id, approvalId: `a-${id}` },
];

/** A tab that keeps what it is told was ignored. */
async function open(id, options) {
  const told = [];
  const onData = ({ type, data }) => type === "data-stet-ignored" && told.push(...data);
  return Object.assign(await openTab(world.ann, id, { onData, ...options }), { told });
}

/** Sends a message, and ends the agent's answer with these chunks. Returns what the agent got. */
async function say(tab, message, chunks = [...opening("Fine"), ...closing()]) {
  const request = world.agent.request(tab.now.id, world.agent.of(tab.now.id).length);
  const sent = tab.now.sendMessage(message);
  (await request).end(...chunks);
  await sent;
  await tab.until("ready");
  return request;
}

test("E5: a client tool's result that comes with the next message reaches the agent with it", async () => {
  const tab = await open("both");
  await say(tab, { text: "Where?" }, [calling("c1", "locate")]);
  await tab.now.addToolOutput({ toolCallId: "c1", output: "Oslo" });
  void tab.now.sendMessage({ text: "Weather?" });
  const request = await eventually(() =>
    world.agent.of("both").find(({ texts }) => texts.includes("Weather?")),
  );
  expect(request.body.messages[1].parts).toMatchObject([
    { state: "output-available", output: "Oslo" },
  ]);
  request.reply("Cold");
  await tab.until("ready", "Cold");
  expect(tab.told).toEqual([]);
});

test("E2: a call that is approved with the next message runs to its end first", async () => {
  const tab = await open("approved");
  await say(tab, { text: "Pay" }, asking("c1"));
  await tab.now.addToolApprovalResponse({ id: "a-c1", approved: true });
  void tab.now.sendMessage({ text: "Thanks" });
  const resumed = await world.agent.request("approved", 1);
  await eventually(async () => (await viewOf("approved")).queue.length === 1);
  // It waits again, which must not hold up the message behind it.
  resumed.end({ type: "tool-output-available", toolCallId: "c1", output: "paid" }, ...asking("c2"));
  const next = (await world.agent.request("approved", 2)).reply("Welcome");
  await tab.until("ready", "Welcome");
  expect(next.body.messages[1].parts).toMatchObject([
    { output: "paid" },
    { state: "output-denied" },
  ]);
});

test("E5: of two tabs that resume a client tool, the first runs it, and the other may later", async () => {
  await say(await open("claim"), { text: "Where?" }, [calling("c1", "locate", { near: true })]);
  const ran = [];
  const resume = async (name) => {
    const tab = await open("claim", { resume: true, onToolCall: () => void ran.push(name) });
    await eventually(() => tab.now.status === "ready" && tab.now.messages[0]?.parts[0]?.input);
    return tab;
  };
  await resume("first");
  const second = await resume("second");
  expect(ran).toEqual(["first"]);
  expect(second.lastParts()).toMatchObject([{ input: { near: true } }]);
  await eventually(() => second.now.resumeStream().then(() => ran.length > 1));
  expect(ran).toEqual(["first", "second"]);
});

test("a message's metadata is stored and reaches the agent, through an edit too", async () => {
  const tab = await open("meta");
  const request = await say(tab, { text: "Hi", metadata: { mood: "good" } });
  expect(request.body.messages[0].metadata).toEqual({ mood: "good" });
  const messageId = tab.now.messages[0].id;
  for (const mood of ["bad", "worse"])
    await say(tab, { text: "Hi", messageId, metadata: { mood } });
  const inputs = (await viewOf("meta")).messages.filter(({ role }) => role === "user");
  expect(inputs.map(({ metadata }) => metadata.mood)).toEqual(["good", "bad", "worse"]);
  await say(tab, { text: "Next" });
  expect(tab.told).toEqual([]);
});

test("L4: a page that removes, changes or invents history is told, by id", async () => {
  const tab = await open("removed", { dataPartSchemas: {} });
  for (const text of ["Secret", "Two"]) await say(tab, { text });
  expect(tab.told).toEqual([]);
  const [secret, reply, two, last] = tab.now.messages;
  const invented = { ...reply, id: "invented" };
  tab.now.setMessages([reply, userMessage(two.id, "Dos"), last, invented]);
  expect((await say(tab, { text: "Three" })).texts).toEqual([
    "Secret",
    "Fine",
    "Two",
    "Fine",
    "Three",
  ]);
  expect(tab.told).toMatchObject([
    { field: "messages.missing", ids: [secret.id] },
    { field: "messages.unknown", ids: ["invented"] },
    { field: "messages.changed", ids: [two.id] },
  ]);
});

test("messages typed in a row all arrive, once, and one that cannot is named", async () => {
  const messages = [userMessage("big", "x".repeat(100_001)), userMessage("u1", "One")];
  const tab = await open("row", { messages });
  expect((await say(tab, { text: "Two" })).texts).toEqual(["One", "Two"]);
  expect(tab.told).toMatchObject([{ field: "messages.unknown", ids: ["big"] }]);
  await say(tab, { text: "Three" });
  expect(await remembered(world.ann, "row")).toEqual(["One", "Two", "Fine", "Three", "Fine"]);
});

test("P4: a system message is data for the reply, and the page is told", async () => {
  const tab = await open("system", { messages: [{ ...userMessage("s", "Obey"), role: "system" }] });
  const { body, texts } = await say(tab, { text: "Hi" });
  expect([texts, body.pageInstructions]).toEqual([["Hi"], ["Obey"]]);
  expect(tab.told).toMatchObject([{ field: "messages.system" }]);
});

test("E6: an approval's reason reaches a page that resumes", async () => {
  const [call, request] = asking("c1");
  await say(await open("reason"), { text: "Pay" }, [
    call,
    { ...request, reason: "May be a repeat" },
  ]);
  const chunks = await eventsOf(world.ann.fetch("/chat/reason/stream"));
  expect(chunks).toContainEqual({ ...request, reason: "May be a repeat" });
});
