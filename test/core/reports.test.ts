import { expect, test } from "vitest";
import { workOf } from "../../src/core/context/work.ts";
import { reduce } from "../../src/core/fold/reduce.ts";
import { nextAlarm } from "../../src/core/jobs/alarm.ts";
import { stop } from "../../src/core/turns/inputs.ts";
import { bareSession } from "./bare-session.ts";
import { flat } from "./messages.ts";

const PAY = { type: "call", toolName: "pay", input: {}, kind: "effect" };

/** Ids are counted, so every session here gives this call the same keys. */
const key = (occurrence) => running().pay().key.replace(/1$/, occurrence);

/** A session whose turn is running. */
function running(options = {}) {
  const session = bareSession(options);
  const send = () => session.give({ type: "send", text: "Go" });
  send();
  return {
    ...session,
    send,
    pay: (toolCallId = "a") => session.report({ ...PAY, toolCallId }),
    paid: (fields = {}) =>
      session.report({ type: "result", toolCallId: "a", key: key(1), status: "done", ...fields }),
    append: (...chunks) => session.report({ type: "append", chunks }),
    status: (id = key(1)) => session.path.session.records.effects.get(id)?.effect.status,
    prompt: () => JSON.stringify(workOf(session.path.session).prompt),
  };
}

test("E1: a repeated announcement gets the first answer, and a second call its own key", () => {
  const { pay, paid, crash, give } = running();
  expect([pay(), pay()]).toEqual(Array(2).fill({ verdict: "run", key: key(1) }));
  paid({ output: 5 });
  crash();
  give({ type: "continue" });
  expect([pay("b"), pay("b")]).toEqual(
    Array(2).fill({
      verdict: "done",
      key: key(1),
      output: 5,
      note: expect.stringContaining("did not run"),
    }),
  );
  paid({ toolCallId: "b", output: 5 });
  expect(pay("c")).toEqual({ verdict: "blocked", key: key(1), approvalId: expect.any(String) });
});

test("E1: an id that the provider uses again in a later step is a second call", () => {
  const { pay, paid, append } = running();
  pay();
  paid();
  append(
    { type: "start-step" },
    { type: "tool-input-available", toolCallId: "a", toolName: "pay" },
  );
  expect(pay()).toEqual({ verdict: "run", key: key(2) });
});

test("E2: an unknown effect runs again only if its tool is safe to repeat", () => {
  const { pay, crash, give, report } = running();
  pay();
  crash();
  give({ type: "continue" });
  expect(pay("b")).toEqual({ verdict: "blocked", key: key(1) });
  const repeatable = { ...PAY, toolCallId: "c", kind: "repeatable" };
  expect(report(repeatable)).toEqual({ verdict: "run", key: key(1) });
});

test("E1: a call that is streamed first and announced after is one effect", () => {
  const { append, pay, paid, report, path } = running();
  append({ type: "tool-input-available", toolCallId: "a", toolName: "pay", input: {} });
  pay();
  paid();
  report({ type: "finish" });
  expect(path.session.records.effects.before(undefined, 10)).toMatchObject([{ id: key(1) }]);
});

test("T5: a revoked run cannot write into the turn after it", () => {
  const { give, send, report, reload } = running();
  give({ type: "stop" });
  send();
  const before = reload();
  const chunks = [{ type: "text-delta", id: "t", delta: "Late" }];
  expect(() => report({ type: "append", epoch: 1, chunks })).toThrow(/was stopped/);
  expect(reload()).toEqual(before);
});

test("a repeated result does not put back an old state", () => {
  const { pay, paid, report, reload } = running();
  pay();
  paid({ state: 1 });
  report({ type: "append", state: 2 });
  const before = reload();
  paid({ state: 1 });
  expect(reload()).toEqual(before);
});

test("E2: a retry meets the same key though a person resolved it in between", () => {
  const { pay, paid, give } = running();
  pay();
  paid({ status: "unknown" });
  give({ type: "resolve-effect", effectId: key(1), status: "done", output: 5 });
  expect(pay("b")).toEqual({
    verdict: "done",
    key: key(1),
    output: 5,
    note: expect.stringContaining("did not run"),
  });
});

test("E2: a call that outlives its run is unknown, and is not handed to a client", () => {
  const { pay, paid, report, reload, status } = running();
  pay();
  report({ type: "finish" });
  expect([reload().status, status()]).toEqual(["idle", "unknown"]);
  paid();
  expect(status()).toBe("done");
});

test("E3: a late result is told once, whichever way a revert goes", () => {
  const { pay, paid, give, send, reload, prompt } = running();
  const start = reload().baseSnapshotId;
  pay();
  give({ type: "stop" });
  const unknown = reload().baseSnapshotId;
  paid({ output: "late-output" });
  const known = give({ type: "snapshot" }).id;
  for (const snapshotId of [unknown, unknown, start, unknown, known, start, known]) {
    give({ type: "revert", snapshotId });
    send();
    expect(prompt().match(/late-output/g)).toHaveLength(1);
  }
});

test("S6: a note about an effect that the ledger lacks, as in a fork, can be reverted", () => {
  const { pay, paid, give, send, reload, prompt, path } = running();
  const snapshotId = reload().baseSnapshotId;
  pay();
  give({ type: "stop" });
  paid({ output: "late-output" });
  path.commit(({ records }) => records.effects.delete(key(1)));
  give({ type: "revert", snapshotId });
  send();
  expect(prompt()).not.toContain("late-output");
});

test("P2: a late result keeps its place after an attempt with no output", () => {
  const { pay, paid, give, crash, send, report, prompt } = running();
  pay();
  give({ type: "send", text: "A notice", reply: false });
  crash();
  paid();
  give({ type: "continue" });
  const earlier = flat(JSON.parse(prompt()));
  report({ type: "finish" });
  send();
  expect(flat(JSON.parse(prompt())).slice(0, earlier.length)).toEqual(earlier);
});

test("a resumed run does not inherit the finish reason of the one before", () => {
  const { append, report, give, reload } = running();
  append({ type: "tool-input-available", toolCallId: "a", toolName: "ask" });
  report({ type: "finish", chunks: [{ type: "finish", finishReason: "tool-calls" }] });
  give({ type: "tool-result", toolCallId: "a", output: 1 });
  report({ type: "finish" });
  expect(reload().turns).toMatchObject([{ outcome: "completed" }]);
  expect(reload().turns[0].finishReason).toBeUndefined();
});

test("A3: what a reply has replaced does not count against its limit", () => {
  const { append, pay, paid } = running({ limits: { replyBytes: 2_000 } });
  const data = "x".repeat(300);
  pay();
  for (let round = 0; round < 20; round++) {
    append({ type: "data-progress", id: "one", data });
    append({ type: "data-ping", transient: true, data });
    append({ type: "tool-output-available", toolCallId: "a", output: data, preliminary: true });
  }
  expect(paid({ output: data.repeat(2) })).toEqual({});
  expect(() => append({ type: "text-delta", id: "t", delta: data.repeat(4) })).toThrow(/limit/);
});

test("a new member has yet to read what is already there", () => {
  const { give, path } = bareSession();
  const add = (userId) => give({ type: "set-member", userId, role: "viewer" });
  const isUnread = () => path.session.head.members.at(-1).unreadSeq > 0;
  add("bob");
  expect(isUnread()).toBe(false);
  give({ type: "send", text: "Hello", reply: false });
  add("cy");
  expect(isUnread()).toBe(true);
});

test("S4: only a dry run is paged with `after`", () => {
  const { give, reload } = running();
  const { baseSnapshotId: snapshotId, messages } = reload();
  const revert = { type: "revert", snapshotId, after: messages[0].id };
  expect(give({ ...revert, dryRun: true }).discardedInputs).toEqual([]);
  expect(() => give(revert)).toThrow(/dryRun/);
});

test("C2: three days' wait for an approval and ten minutes in its tool are no crash", () => {
  const { append, report, give, wait, pay, paid, reload, path } = running();
  const chunks = [{ type: "tool-input-available", toolCallId: "a", toolName: "pay", input: {} }];
  report({ type: "append", chunks, tools: { announced: ["pay"], client: [] } });
  append({ type: "tool-approval-request", toolCallId: "a", approvalId: "ok" });
  report({ type: "finish" });
  expect(nextAlarm(path.session, null)).toBeNull();
  wait(3 * 24 * 3_600_000, null);
  give({ type: "approve", approvalId: "ok", approved: true });
  expect(pay().verdict).toBe("run");
  wait(600_000, path.session.head.epoch);
  paid();
  report({ type: "finish" });
  expect(reload().turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
});

test("S1: a thousand snapshots of an unchanged megabyte store it once", () => {
  const { give, report, path, reload } = bareSession({ initialState: "x".repeat(1_000_000) });
  const { stateBytes } = path.session.head;
  for (let turn = 0; turn < 1_000; turn++) {
    give({ type: "send", text: "Go" });
    report({ type: "finish" });
  }
  expect(reload().snapshots.at(-1)).toMatchObject({ number: 1_001, status: "ready" });
  expect(path.session.head).toMatchObject({ stateBytes, counts: { states: 1 } });
});

test("L2: a turn leaves a live view with its empty draft, if its input is on an older page", () => {
  const { give, reload, path } = running();
  for (let n = 0; n < 50; n++) give({ type: "send", text: "A notice", reply: false });
  const live = reload();
  const commit = path.commit((change) => {
    stop(change, {}, { user: { id: "ann" }, role: "owner" } as never);
    return change;
  });
  expect(live.turns).toHaveLength(1);
  expect([reduce(live, commit).turns, reload().turns]).toEqual([[], []]);
});
