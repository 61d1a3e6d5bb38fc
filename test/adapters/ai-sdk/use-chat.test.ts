import {
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from "ai";
import { expect, test } from "vitest";
import { createChatTransport } from "../../../src/client/index.ts";
import { eventually } from "../../support/wait.ts";
import { calling, closing, opening } from "../agent.ts";
import { fetchAs, openTab, remembered, stage } from "../stage.ts";

const world = stage();
const viewOf = async (id) => (await world.ann.get(`/sessions/${id}`)).body;

/** Does something that starts a turn, and answers that turn. Returns what the agent was sent. */
async function answered(tab, action, text) {
  const request = world.agent.request(tab.now.id, world.agent.of(tab.now.id).length);
  const done = action();
  (await request).reply(text);
  await done;
  await tab.until("ready", text);
  return request;
}

const say = (tab, text, reply) => answered(tab, () => tab.now.sendMessage({ text }), reply);

/** A tab whose first reply has got as far as "Half". */
async function midReply(id, options) {
  const tab = await openTab(world.ann, id, options);
  void tab.now.sendMessage({ text: "Hi" });
  const request = (await world.agent.request(id)).send(...opening("Half"));
  await tab.until("streaming", "Half");
  return { tab, request };
}

/** A tab whose first reply waits on these chunks. */
async function waiting(id, chunks, options) {
  const tab = await openTab(world.ann, id, options);
  const sent = tab.now.sendMessage({ text: "Go" });
  (await world.agent.request(id)).end({ type: "start" }, { type: "start-step" }, ...chunks, {
    type: "finish",
  });
  if (!options?.onToolCall) await sent;
  await eventually(() => tab.now.messages[1]?.parts.length > 1);
  return tab;
}

const asking = [
  calling("c1", "pay", { cents: 5 }),
  { type: "tool-approval-request", toolCallId: "c1", approvalId: "a1" },
];
const paid = { type: "tool-output-available", toolCallId: "c1", output: "paid" };
const afterApprovals = {
  sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
};

test("T2: a first message creates the session, and the reply has its stored id", async () => {
  const tab = await openTab(world.ann, "first", { resume: true });
  const send = () => tab.now.sendMessage({ text: "Hi" }, { body: { locale: "de" } });
  const request = await answered(tab, send, "Hallo");
  expect(request.body.locale).toBe("de");
  expect(tab.now.error).toBeUndefined();
  expect((await viewOf("first")).messages).toMatchObject(
    JSON.parse(JSON.stringify(tab.now.messages)),
  );
});

test("a reload in mid-reply resumes it, with or without the stored history", async () => {
  const { tab, request } = await midReply("reload");
  tab.close();
  const { messages } = await viewOf("reload");
  const tabs = [
    await openTab(world.ann, "reload", { resume: true, messages }),
    await openTab(world.ann, "reload", { resume: true }),
  ];
  for (const next of tabs) await next.until("streaming", "Half");
  request.end(...closing(" and whole"));
  for (const next of tabs) await next.until("ready", "Half and whole");
  expect(tabs[0].texts()).toEqual(["Hi", "Half and whole"]);
  expect(world.agent.of("reload")).toHaveLength(1);
});

test("T4: their Stop only disconnects, and the next send interrupts", async () => {
  const { tab, request } = await midReply("stop");
  await tab.now.stop();
  expect((await viewOf("stop")).status).toBe("running");
  const next = await say(tab, "Again", "Fine");
  await request.closed;
  expect(next.texts).toEqual(["Hi", "Half", expect.stringMatching(/interrupted|stopped/), "Again"]);
});

test("a stop from elsewhere ends the stream as interrupted", async () => {
  const endings = [];
  const { tab } = await midReply("elsewhere", { onFinish: (e) => endings.push(e.finishReason) });
  await world.ann.post("/sessions/elsewhere/stop");
  await tab.until("ready", "Half");
  expect(endings).toEqual(["interrupted"]);
});

test("T6: a failure is an error, also after a reload, and regenerate retries it", async () => {
  const { tab, request } = await midReply("fails");
  request.end({ type: "error", errorText: "Overloaded" });
  await tab.until("error", "Half");
  expect(tab.now.error.message).toBe("provider_error: Overloaded");
  const reloaded = await openTab(world.ann, "fails", { resume: true });
  await reloaded.until("error", "Half");
  expect((await answered(tab, () => tab.now.regenerate(), "Whole")).texts).toEqual(["Hi"]);
});

test("C3: a kill is an error, live and resumed, and the next message goes through", async () => {
  const { tab } = await midReply("killed");
  await world.server.kill();
  await tab.until("error", "Half");
  await tab.now.resumeStream();
  await eventually(() => tab.now.error?.message.startsWith("recovery_needed"));
  expect(tab.texts()).toEqual(["Hi", "Half"]);
  await say(tab, "Go on", "Done");
  expect(await remembered(world.ann, "killed")).toEqual(["Hi", "Half", "Go on", "Done"]);
});

test("C3: a crash of the object alone reaches the open stream as an error", async () => {
  const { tab } = await midReply("aborted");
  await world.ann.post("/test/aborted/crash");
  await tab.until("error", "Half");
  expect(tab.now.error.message).toMatch(/^recovery_needed/);
});

test("C4: a continued turn goes on in the same stream, through an approval and a regenerate", async () => {
  const { tab } = await midReply("auto", afterApprovals);
  await world.ann.post("/test/auto/crash");
  (await world.agent.request("auto", 1)).end(
    ...opening(", rest"),
    { type: "text-end", id: "t" },
    ...asking,
    { type: "finish" },
  );
  await tab.until("ready", "Half, rest");
  await tab.now.addToolApprovalResponse({ id: "a1", approved: true });
  (await world.agent.request("auto", 2)).end(paid, ...opening(", paid"), ...closing());
  await tab.until("ready", "Half, rest, paid");
  expect(tab.now.messages).toHaveLength(2);
  const again = () => tab.now.regenerate({ messageId: tab.now.messages[1].id });
  const { texts } = await answered(tab, again, "Anew");
  expect(texts).toEqual(["Hi", expect.stringContaining('tool: "pay"')]);
});

test("E4: an approval extends the same message, also when answered after a reload", async () => {
  (await waiting("approve", asking)).close();
  const tab = await openTab(world.ann, "approve", { ...afterApprovals, resume: true });
  await eventually(() => tab.now.status === "ready" && tab.now.messages[0]?.parts[1]?.approval);
  await tab.now.addToolApprovalResponse({ id: "a1", approved: true });
  const request = await world.agent.request("approve", 1);
  const { id, parts } = request.body.messages.at(-1);
  expect(request.body.messageId).toBe(id);
  expect(parts[1]).toMatchObject({ state: "approval-responded", approval: { approved: true } });
  request.end(paid, ...opening("Paid"), ...closing());
  await tab.until("ready", "Paid");
  expect(tab.now.messages).toMatchObject([{ id, parts: [{}, { output: "paid" }, {}, {}] }]);
});

test("E4: a second tab's late decision loses, and it is shown what happened", async () => {
  const first = await waiting("two-tabs", asking, afterApprovals);
  const { messages } = await viewOf("two-tabs");
  const second = await openTab(world.ann, "two-tabs", { ...afterApprovals, messages });
  await first.now.addToolApprovalResponse({ id: "a1", approved: false, reason: "No" });
  (await world.agent.request("two-tabs", 1)).reply("Not paid");
  await first.until("ready", "Not paid");
  await second.now.addToolApprovalResponse({ id: "a1", approved: true });
  await second.until("ready", "Not paid");
  expect(second.lastParts()).toEqual(
    first.lastParts().map((part) => expect.objectContaining({ type: part.type })),
  );
  expect(second.lastParts()[1]).toMatchObject({
    state: "output-denied",
    approval: { approved: false },
  });
  expect(world.agent.of("two-tabs")).toHaveLength(2);
});

test("E5: client tools are answered once each, and an automatic resend cannot loop", async () => {
  const ran = [];
  const endings = [];
  const page = {};
  const options = {
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls,
    onFinish: ({ finishReason }) => endings.push(finishReason),
    onToolCall: ({ toolCall: { toolCallId } }) => {
      ran.push(toolCallId);
      const result =
        toolCallId === "c1" ? { output: "Oslo" } : { state: "output-error", errorText: "Off" };
      void eventually(() => page.tab).then((tab) =>
        tab.now.addToolOutput({ toolCallId, ...result }),
      );
    },
  };
  page.tab = await waiting("client", [calling("c1", "locate"), calling("c2", "camera")], options);
  const request = await world.agent.request("client", 1);
  expect(request.body.messages.at(-1).parts.slice(1)).toMatchObject([
    { output: "Oslo" },
    { errorText: "Off" },
  ]);
  // With no new step, the client still finds its last step complete, and sends it again.
  request.end({ type: "start" }, { type: "finish" });
  await eventually(() => endings.includes("interrupted"));
  expect(endings).toEqual(["tool-calls", "stop", "interrupted"]);
  expect(ran).toEqual(["c1", "c2"]);
  expect(world.agent.of("client")).toHaveLength(2);
});

test("S5: repeated edits and a regenerate after them hit the text on screen", async () => {
  const tab = await openTab(world.ann, "edits");
  await say(tab, "Zero", "0");
  await say(tab, "A", "a");
  await say(tab, "Later", "l");
  const messageId = tab.now.messages[2].id;
  for (const text of ["B", "C", "B"]) {
    const request = await answered(tab, () => tab.now.sendMessage({ text, messageId }), `${text}!`);
    expect(request.texts).toEqual(["Zero", "0", text]);
  }
  for (const reply of ["again", "and again"]) {
    const request = await answered(tab, () => tab.now.regenerate(), reply);
    expect(request.texts).toEqual(["Zero", "0", "B"]);
  }
  expect(await remembered(world.ann, "edits")).toEqual(tab.texts());
});

test("L4: a stale tab's send, regenerate and edit delete nothing", async () => {
  const stale = await openTab(world.ann, "stale");
  await say(stale, "One", "1");
  const other = await openTab(world.ann, "stale", { messages: stale.now.messages });
  await say(other, "Two", "2");
  expect((await say(stale, "Three", "3")).texts).toEqual(["One", "1", "Two", "2", "Three"]);
  const [{ id: messageId }, reply] = stale.now.messages;
  await answered(other, () => other.now.sendMessage({ text: "Uno", messageId }), "u");
  const request = await answered(stale, () => stale.now.regenerate({ messageId: reply.id }), "1b");
  expect(request.texts).toEqual(["One"]);
  const texts = (await viewOf("stale")).messages.map(({ parts }) => parts.at(-1).text);
  expect(texts).toEqual(["One", "1", "Two", "2", "Three", "3", "Uno", "u", "1b"]);
});

function ownTransport(wrap = (response) => response) {
  const uploads = [];
  const fetch = async (url, init) => {
    if (url.endsWith("/chat")) uploads.push(JSON.parse(init.body));
    return wrap(await fetchAs(world.ann)(url, init), url);
  };
  const { apiUrl: url, token } = world.ann;
  return { uploads, transport: createChatTransport({ url, token, fetch }) };
}

test("Stet's transport uploads one message for a send, an approval, an edit and a regenerate", async () => {
  const { transport, uploads } = ownTransport();
  const tab = await waiting("small", asking, { transport, ...afterApprovals });
  await answered(tab, () => tab.now.addToolApprovalResponse({ id: "a1", approved: false }), "No");
  await say(tab, "Two", "2");
  const messageId = tab.now.messages[2].id;
  await answered(tab, () => tab.now.sendMessage({ text: "Dos", messageId }), "d");
  await answered(tab, () => tab.now.regenerate(), "dd");
  expect(await remembered(world.ann, "small")).toEqual(["Go", "No", "Dos", "dd"]);
  expect(uploads.map(({ message, messages }) => messages ?? message.role).join()).toBe(
    "user,assistant,user,user,user",
  );
});

test("T4: its stop is real and names its turn, and unmounting stops nothing", async () => {
  const { transport } = ownTransport();
  (await midReply("real-stop", { transport })).tab.close();
  await eventually(async () => (await world.ann.post("/test/real-stop/sockets")).body === 0);
  const tab = await openTab(world.ann, "real-stop", { transport, resume: true });
  await tab.until("streaming", "Half");
  expect(await transport.stop("real-stop")).toEqual({ stopped: true });
  await tab.until("ready", "Half");
  await world.ann.post("/sessions/real-stop/messages", { text: "From elsewhere" });
  expect(await transport.stop("real-stop")).toEqual({ stopped: false });
});

test("it reports a quietly cut stream, and resumes a reply that has ended since", async () => {
  const cutting = new TransformStream({
    transform(bytes, controller) {
      controller.enqueue(bytes);
      if (Buffer.from(bytes).includes("CUT")) controller.terminate();
    },
  });
  const { transport } = ownTransport((response, url) =>
    url.endsWith("/chat") ? new Response(response.body.pipeThrough(cutting), response) : response,
  );
  const { tab, request } = await midReply("cut", { transport });
  request.send({ type: "text-delta", id: "t", delta: "CUT" });
  await tab.until("error");
  expect(tab.now.error.code).toBe("unavailable");
  request.end(...closing(" whole"));
  await eventually(async () => (await viewOf("cut")).status === "idle");
  await tab.now.resumeStream();
  await tab.until("ready", "HalfCUT whole");
  expect(tab.now.messages).toHaveLength(2);
});

test("a stop pressed before the response arrives still reaches its turn", async () => {
  const { promise: held, resolve: release } = Promise.withResolvers();
  const { transport } = ownTransport((response) => held.then(() => response));
  const tab = await openTab(world.ann, "early", { transport });
  void tab.now.sendMessage({ text: "Hi" });
  await world.agent.request("early");
  await tab.now.stop();
  const stopping = transport.stop("early");
  release();
  expect(await stopping).toEqual({ stopped: true });
});
