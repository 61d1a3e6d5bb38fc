import { streamText, tool } from "ai";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { QUERIES } from "../../../src/core/commands/queries.ts";
import { reduce } from "../../../src/core/fold/reduce.ts";
import { openAgent, resultsIn, scriptedModel } from "../../support/agent.ts";

const CUSTOMER = { id: "cat" };
const OPERATOR = { id: "olga" };
const LEAK = /.{0,120}(SECRET|child-[0-9a-f]{8}).{0,40}/;

const input = z.object({ what: z.string(), background: z.boolean().optional() });

/** A customer's session, whose agent defers and delegates. Every value that is not for the customer is marked. */
async function openTicket(expose = []) {
  const jobs = [];
  const tools = (turn) => ({
    build: tool({
      inputSchema: input,
      execute: ({ background }, call) =>
        turn
          .call(call)
          .defer({ timeoutMs: 60_000, background, start: (job) => void jobs.push(job) }),
    }),
    ask: tool({
      inputSchema: input,
      execute: ({ what: text, background }, call) =>
        turn.call(call).delegate("worker", { text, background, metadata: "SECRET-metadata" }),
    }),
    buy: tool({ inputSchema: input, execute: () => "SECRET-bought" }),
  });
  // A child's task names the one tool that it calls before it answers.
  const worker = scriptedModel((prompt) => {
    const name = /^SECRET-(ask|buy|build)/.exec(prompt[0].content[0].text)?.[1];
    const isFirst = name && resultsIn(prompt).length === 0;
    return isFirst ? [[name, { what: `SECRET-deeper ${crypto.randomUUID()}` }]] : "SECRET-answer";
  });
  const reply = (turn) =>
    streamText({
      model: turn.model(worker.model),
      messages: turn.prompt,
      tools: turn.tools(tools(turn)),
      toolApproval: { buy: "user-approval" },
      stopWhen: () => false,
      onError() {},
    });
  const agent = await openAgent({
    tools,
    agents: { worker: { reply } },
    teams: ({ id }) => ({ team: "shop", operator: id === OPERATOR.id }),
    start: { user: CUSTOMER },
    expose,
  });
  const staff = agent.session.as(OPERATOR);
  const share = await staff.command({ type: "share" });
  const enter = (id, task) => agent.world.objectOf(id).enter(task);
  const readers = [];
  for (const caller of [{ user: OPERATOR }, { user: CUSTOMER }, { shareToken: share.token }]) {
    const frames = [];
    const socket = {
      send: (frame) => frames.push(JSON.parse(frame)),
      close() {},
      bufferedAmount: 0,
    };
    const query = (body, id = "test") =>
      enter(id, (engine) => engine.query(caller, body)).catch(({ code, message }) => ({
        code,
        message,
      }));
    await enter("test", ({ path }) => path.readers.add(path.session, socket, caller) ?? null);
    readers.push({ caller, frames, query, first: await query({ type: "view" }) });
  }
  return { agent, staff, jobs, enter, inside: readers[0], outside: readers.slice(1) };
}

const calling =
  (name, what, background) =>
  ({ agent }) => {
    agent.steps.splice(0, Infinity, [
      [name, { what: `${what} ${crypto.randomUUID()}`, background }],
    ]);
    return agent.session.command({ type: "send", text: "Please", whenBusy: "steer" });
  };
const reporting =
  (body) =>
  ({ staff, jobs }) =>
    staff.command({ type: "report-wait", waitId: jobs.at(-1)?.id ?? "none", ...body });
const deciding =
  (approved) =>
  ({ staff }, { approvals }) =>
    staff.command({
      type: "approve",
      approvalId: approvals.at(-1)?.id ?? "none",
      approved,
      reason: "SECRET-reason",
    });

/** What goes on in the session. A command that does not suit the moment is refused, which is fine. */
const STEPS = {
  defer: calling("build", "SECRET-job"),
  progress: reporting({ progress: "SECRET-progress" }),
  result: reporting({ output: "SECRET-result" }),
  deferInBackground: calling("build", "SECRET-job", true),
  error: reporting({ errorText: "SECRET-error" }),
  delegate: calling("ask", "SECRET-ask"),
  childBuys: calling("ask", "SECRET-buy"),
  approve: deciding(true),
  childBuysInBackground: calling("ask", "SECRET-buy", true),
  deny: deciding(false),
  childDefers: calling("ask", "SECRET-build"),
  cancel: ({ staff }, { waits }) =>
    staff.command({ type: "cancel-wait", waitId: waits[0]?.id ?? "none" }),
  deferAgain: calling("build", "SECRET-job"),
  stop: ({ agent }) => agent.session.command({ type: "stop" }),
  deadline: ({ agent }) => agent.session.advance(61_000),
  revert: ({ staff, inside }) =>
    staff.command({ type: "revert", snapshotId: inside.first.baseSnapshotId }),
};

/** Every kind of query, with each id that it could name. */
function queriesOn({ turns, receipt }) {
  const bodies = [
    {},
    { q: "secret" },
    { receiptId: receipt?.id ?? "receipt-1" },
    ...turns.map(({ id }) => ({ turnId: id })),
  ];
  return Object.keys(QUERIES).flatMap((type) => bodies.map((body) => ({ type, ...body })));
}

async function play(steps) {
  const ticket = await openTicket();
  const { agent, inside, outside, jobs, enter } = ticket;
  const said = [];
  let view = inside.first;
  for (const step of steps) {
    await STEPS[step](ticket, view).catch(({ code }) => expect(code).toBeDefined());
    await agent.session.advance(1_500);
    view = await inside.query({ type: "view" });
    for (const reader of outside) {
      const loaded = await reader.query({ type: "view" });
      const live = reader.frames.reduce(
        (held, frame) => frame.view ?? reduce(held, frame),
        reader.first,
      );
      expect(live.waits).toEqual(loaded.waits);
      expect(loaded.waits).toEqual(
        view.waits.map(({ id, toolCallId, background }) => ({ id, toolCallId, background })),
      );
      said.push(loaded);
    }
    for (const { id: waitId } of view.waits) {
      for (const { caller } of outside) {
        const report = { type: "report-wait", waitId, output: "Forged" };
        await expect(
          enter("test", (engine) => engine.command("test", caller, report)),
        ).rejects.toMatchObject({ code: "forbidden" });
      }
    }
  }
  const childIds = [...new Set(JSON.stringify(inside.frames).match(/child-[0-9a-f]{32}/g))];
  for (const { query, frames } of outside) {
    for (const body of queriesOn(view)) said.push(await query(body));
    for (const id of childIds)
      expect((await query({ type: "view" }, id)).code).toMatch(
        /not_found|forbidden|unauthenticated/,
      );
    said.push(frames);
  }
  const text = JSON.stringify(said);
  expect(LEAK.exec(text)?.[0]).toBeUndefined();
  // A wait's token is for its job alone. No reader gets it, and it reads nothing.
  for (const { token } of jobs) {
    expect(text + JSON.stringify(inside.frames)).not.toContain(token);
    await expect(
      enter("test", (engine) => engine.query({ waitToken: token }, { type: "view" })),
    ).rejects.toThrow();
  }
  return { text, inside: JSON.stringify(inside.frames), childIds };
}

const ALL = Object.keys(STEPS);

test("O1, G6: a customer and a share see that work is under way, and nothing of a job or a child", async () => {
  const { text, inside, childIds } = await play(ALL);
  const marks = ["job", "progress", "result", "error", "answer", "deeper", "bought"];
  for (const mark of marks) expect(inside).toContain(`SECRET-${mark}`);
  expect(childIds.length).toBeGreaterThanOrEqual(4);
  expect(text).toContain('"background":true');
});

test.each([
  ["cancelled", [STEPS.childBuys, STEPS.cancel]],
  ["in the background", [STEPS.childBuysInBackground]],
])(
  "G6: the call of a child that is %s names it, but not to the outside, even if it is exposed",
  async (_, steps) => {
    const ticket = await openTicket(["tool-ask", "errors", "effects"]);
    let view = ticket.inside.first;
    const childIds = [];
    for (const step of steps) {
      await step(ticket, view);
      await ticket.agent.session.advance(1_500);
      view = await ticket.inside.query({ type: "view" });
      childIds.push(...view.waits.map(({ sessionId }) => sessionId));
    }
    const call = view.messages
      .flatMap(({ parts }) => parts)
      .find(({ type }) => type === "tool-ask");
    expect([call.resultProviderMetadata.stet.sessionId]).toEqual(childIds);
    for (const { query, frames } of ticket.outside) {
      const text = JSON.stringify([await query({ type: "view" }), frames]);
      expect(text).toContain("SECRET-buy");
      expect(text).not.toContain(childIds[0]);
    }
  },
);

test("O1: nor in any order of events", async () => {
  const steps = fc.array(fc.constantFrom(...ALL), { minLength: 6, maxLength: 10 });
  const isTight = async (order) => void (await play(order));
  await fc.assert(fc.asyncProperty(steps, isTight), { seed: 23, numRuns: 8, endOnFailure: true });
});
