import { type ModelRequest, startProvider } from "../../test/support/provider.ts";
import { HISTORY_REPLY_TOKENS, type Workload } from "../harness/bench.ts";
import { type Script, script, textOf } from "../harness/script.ts";
import { count } from "../report/figure.ts";

const WINDOW_TOKENS = 16_000;

/** The model counts a token for each four characters, whatever Stet estimates. */
const WINDOW_CHARS = 4 * WINDOW_TOKENS;
const TURNS_PER_FACT = 10;

const factsIn = (text: string): string[] => [...new Set(text.match(/FACT-\d+/g))];

/** A model with a small window, and a summariser that keeps the marked facts and nothing else. */
class SmallModel {
  readonly seen = { bytes: 0, repeatedBytes: 0, refusals: 0, summaries: 0 };
  lastPrompt = Buffer.alloc(0);

  answer({ body, text, input }: ModelRequest) {
    if (text.length > WINDOW_CHARS) {
      this.seen.refusals++;
      return { status: 400, message: "The prompt is too long." };
    }
    if (body.model === "summariser") {
      this.seen.summaries++;
      return `Known: ${factsIn(text).join(" ")}`;
    }
    const prompt = Buffer.from(JSON.stringify(body.messages));
    let same = 0;
    while (same < prompt.length && prompt[same] === this.lastPrompt[same]) same++;
    this.seen.bytes += prompt.length;
    this.seen.repeatedBytes += same;
    this.lastPrompt = prompt;
    return textOf((JSON.parse(input) as Script).tokens);
  }
}

/** One long conversation on the ready-made Worker. A turn that fails ends the workload. */
export const memory: Workload = async (bench) => {
  const turns = bench.size(1_000, 150);
  const provider = await startProvider();
  let model = new SmallModel();
  provider.script = (request) => model.answer(request);
  try {
    const vars = {
      MODEL_BASE_URL: provider.url,
      SUMMARY_MODEL: "openai-compatible/summariser",
      CONTEXT_TOKENS: `${WINDOW_TOKENS}`,
    };
    const viewer = await (await bench.readyMade({ vars })).fresh();
    // The warm-up's turns do not count.
    model = new SmallModel();
    for (let turn = 0; turn < turns; turn++) {
      const fact = turn % TURNS_PER_FACT === 0 ? `FACT-${turn}` : "";
      const input = { ...script({ tokens: HISTORY_REPLY_TOKENS }), said: fact + textOf(40) };
      await viewer.turn(input);
      provider.requests.length = 0;
    }
    viewer.close();
  } finally {
    await provider.stop();
  }
  const { bytes, repeatedBytes, refusals, summaries } = model.seen;
  const facts = turns / TURNS_PER_FACT;
  const row = { table: "memory", unit: "" } as const;
  return [
    {
      ...row,
      label: `Prompt bytes that repeat the start of the prompt before, over ${count(turns)} turns`,
      unit: "%",
      samples: [(100 * repeatedBytes) / bytes],
      atLeast: 90,
    },
    {
      ...row,
      label: `Facts in the last prompt, of ${facts}`,
      samples: [factsIn(model.lastPrompt.toString()).length],
      atLeast: facts,
    },
    { ...row, label: "Calls to the summariser", samples: [summaries] },
    { ...row, label: "Requests refused as too long", samples: [refusals] },
  ];
};
