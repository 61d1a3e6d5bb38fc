import { streamText, tool } from "ai";
import { afterAll, beforeAll, expect, test } from "vitest";
import * as z from "zod";
import { openSession, scriptedModel } from "../../support/agent.ts";
import { type Provider, startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";
import { FORMATS } from "../../support/strict-prompt.ts";

const STEPS = 7;

let provider: Provider;
beforeAll(async () => {
  provider = await startProvider();
});
afterAll(() => provider.stop());

/** One turn, and the next. `formatAt` names the only wire format that is up for each step. */
async function play({ formatAt, steers = false, summaries = false }) {
  provider.requests.length = 0;
  const answered = [];
  provider.script = (request) => {
    const step = answered.length;
    if (request.format !== formatAt(step)) return { status: 503, message: "Overloaded" };
    answered.push(request);
    const calls = [1, 2].map((part) => ({ call: "read", input: { step, part } }));
    return [
      { reasoning: `Thought ${step}.` },
      { text: `Step ${step}.` },
      ...(step < STEPS ? calls : []),
    ];
  };
  const read = tool({
    inputSchema: z.object({ step: z.number(), part: z.number() }),
    async execute({ step, part }) {
      if (steers && part === 1)
        await session.command({ type: "send", text: `Steer ${step}.`, whenBusy: "steer" });
      return "Nothing of note is said here. ".repeat(summaries ? 120 : 1);
    },
  });
  const summarizer = scriptedModel(() => "Some pages were read.");
  const { session } = await openSession({
    reply: (turn) =>
      streamText({
        model: turn.model(FORMATS.map((format) => modelOf(format, provider.url))),
        messages: turn.prompt,
        tools: turn.tools({ read }, "pure"),
        stopWhen: () => false,
        onError() {},
      }),
    ...(summaries && { summarize: summarizer.model, contextTokens: 3_000 }),
  });
  const outcomes = [];
  for (const text of ["Read it all.", "And now?"])
    outcomes.push((await session.ask(text)).turn.outcome);
  expect(provider.problems).toEqual([]);
  expect(outcomes).toEqual(["completed", "completed"]);
  expect(answered).toHaveLength(STEPS + 2);
  const last = answered[STEPS].text;
  if (steers)
    expect(last.match(/Steer \d/g)).toEqual(
      [...Array(STEPS).keys()].map((step) => `Steer ${step}`),
    );
  if (summaries) expect(summarizer.prompts.length).toBeGreaterThanOrEqual(STEPS - 2);
}

test.for(FORMATS)("P3, R8: %s accepts every prompt with a steer at every step", (format) =>
  play({ formatAt: () => format, steers: true }),
);

test.for(FORMATS)("P3, R2: %s accepts every prompt with a summary at every step", (format) =>
  play({ formatAt: () => format, summaries: true }),
);

test.for([1, 2])("P3, R5: each accepts the steps of the model that is %i before it", (stride) =>
  play({ formatAt: (step) => FORMATS[(step * stride) % 3] }),
);

test("P3: and with a steer, a summary and another model, all at every step", () =>
  play({ formatAt: (step) => FORMATS[step % 3], steers: true, summaries: true }));
