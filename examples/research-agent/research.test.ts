import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { testSession } from "stet/testing";
import { expect, test, vi } from "vitest";
import { type ExportJob, researchTeam } from "./research.ts";

const HOUR_MS = 3_600_000;
const REPORT = { url: "https://library.example.com/report.pdf" };

/** A step is a text, or the calls to make, each as `[tool, input]`. */
type Step = string | [string, object][];

/** What each agent does, by its first input. Only the researcher of "bees" needs to buy a paper. */
const SCRIPTS: Record<string, Step[]> = {
  "Who pollinates?": [
    [
      ["research", { question: "bees" }],
      ["research", { question: "moths" }],
    ],
    [["exportReport", { markdown: "# Pollinators" }]],
    "That is all.",
  ],
  bees: [[["search", { query: "bees" }]], [["buy", { paperId: "p1" }]], "Bees, by day."],
  moths: [[["search", { query: "moths" }]], "Moths, by night."],
};

function scriptedModel() {
  return new MockLanguageModelV4({
    async doStream({ prompt }) {
      const [input] = prompt.find((message) => message.role === "user")?.content ?? [];
      const script = SCRIPTS[input?.type === "text" ? input.text : ""] ?? [];
      const step = script[prompt.filter(({ role }) => role === "tool").length] ?? "Noted.";
      const chunks =
        typeof step === "string"
          ? ([
              { type: "text-start", id: "text" },
              { type: "text-delta", id: "text", delta: step },
              { type: "text-end", id: "text" },
            ] as const)
          : step.map(([toolName, args]) => ({
              type: "tool-call" as const,
              toolCallId: crypto.randomUUID(),
              toolName,
              input: JSON.stringify(args),
            }));
      const finish = {
        type: "finish",
        finishReason: { unified: typeof step === "string" ? "stop" : "tool-calls", raw: undefined },
        usage: {
          inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 1, text: 1, reasoning: 0 },
        },
      } as const;
      return { stream: simulateReadableStream({ chunks: [...chunks, finish] }) };
    },
  });
}

/** Asks the question, and runs until one researcher has answered and the other wants to buy. */
async function startResearch() {
  const services = {
    model: scriptedModel(),
    apiUrl: "https://research.example.com/api",
    search: vi.fn(async (query: string) => [{ id: "p1", title: `On ${query}`, cents: 900 }]),
    buy: vi.fn(async () => "The paper's text."),
    startExport: vi.fn(async (_: ExportJob) => {}),
  };
  const session = await testSession(researchTeam(services));
  await session.command({ type: "send", text: "Who pollinates?" });
  const { approvals, waits } = await session.until(
    (view) => view.approvals.length === 1 && view.waits.length === 1,
  );
  const buyer = session.other(waits[0]?.sessionId ?? "");

  /** Decides the purchase, and runs until the export has started. */
  async function decide(approved: boolean): Promise<string> {
    await session.command({ type: "approve", approvalId: approvals[0]?.id ?? "", approved });
    const view = await session.until(({ waits }) => waits[0]?.kind === "deferred");
    await session.until(({ status }) => status === "waiting");
    return view.waits[0]?.id ?? "";
  }
  return { ...services, session, buyer, approvals, decide };
}

test("the lead gets each answer, a person approves the purchase, and the export reports back", async () => {
  const { session, approvals, decide, buy, startExport, model } = await startResearch();
  expect(approvals[0]?.parked?.call).toMatchObject({ toolName: "buy", input: { paperId: "p1" } });
  expect(buy).not.toHaveBeenCalled();

  const waitId = await decide(true);
  expect(buy).toHaveBeenCalledOnce();
  expect(startExport.mock.calls[0]?.[0].callbackUrl).toContain(`/waits/${waitId}`);
  await session.command({ type: "report-wait", waitId, output: REPORT });

  const { messages, turns } = await session.until(({ status }) => status === "idle");
  expect(messages[1]?.parts.filter((part) => "output" in part)).toMatchObject([
    { output: { text: "Bees, by day." } },
    { output: { text: "Moths, by night." } },
    { output: REPORT },
  ]);
  // Each step reports one token, so the turn's usage counts the researchers' steps too.
  expect(turns[0]?.usage?.outputTokens).toBe(model.doStreamCalls.length);
});

test("a purchase that is denied is not made, and the research goes on", async () => {
  const { decide, buy, startExport } = await startResearch();
  await decide(false);
  expect(buy).not.toHaveBeenCalled();
  expect(startExport).toHaveBeenCalledOnce();
});

test("crashes of the lead and of a researcher repeat no work", async () => {
  const { session, buyer, decide, search, buy, startExport } = await startResearch();
  await buyer.crash();
  await session.crash();
  const waitId = await decide(true);
  await session.crash({ downMs: HOUR_MS / 2 });
  await session.command({ type: "report-wait", waitId, output: REPORT });

  const { turns } = await session.until(({ status }) => status === "idle");
  expect(turns).toMatchObject([{ outcome: "completed" }]);
  expect([search, buy, startExport].map(({ mock }) => mock.calls.length)).toEqual([2, 1, 1]);
});

test("a stop reaches the researcher, and withdraws its request", async () => {
  const { session, buyer, approvals, buy } = await startResearch();
  await session.command({ type: "stop" });
  await buyer.until(({ turns }) => turns[0]?.outcome === "stopped");
  const late = session.command({
    type: "approve",
    approvalId: approvals[0]?.id ?? "",
    approved: true,
  });
  await expect(late).rejects.toThrow();
  expect(buy).not.toHaveBeenCalled();
});

test("an export that gives no link is refused, and one that never answers is unknown", async () => {
  const { session, decide } = await startResearch();
  const waitId = await decide(true);
  const report = session.command({ type: "report-wait", waitId, output: { pages: 3 } });
  await expect(report).rejects.toMatchObject({ code: "invalid" });

  await session.advance(HOUR_MS);
  await session.until(({ status }) => status === "idle");
  const { effects } = await session.query({ type: "effects" });
  expect(effects.find(({ tool }) => tool === "exportReport")?.status).toBe("unknown");
});

test("a revert's receipt lists what a researcher bought", async () => {
  const { session, decide } = await startResearch();
  await decide(true);
  const { snapshots } = await session.query({ type: "view" });
  const { effects } = await session.command({ type: "revert", snapshotId: snapshots[0]?.id });
  expect(effects).toContainEqual(expect.objectContaining({ tool: "buy", status: "done" }));
});
