import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import { chooseScript } from "./demo-script.ts";
import type { Script } from "./demo-step.ts";
import { listInputs } from "./demo-summary.ts";

const WORD_MS = 25;

/** An offline, scripted model. It streams as a provider does, so it takes the same path as one. */
export const demoModel = scriptedModel(WORD_MS, ({ prompt, tools = [] }) =>
  chooseScript(
    prompt,
    tools.map(({ name }) => name),
  ),
);

/** Summarises offline, by listing what people said. */
export const demoSummarizer = scriptedModel(0, ({ prompt }) => ({ text: listInputs(prompt) }));

function scriptedModel(
  wordMs: number,
  scriptFor: (options: LanguageModelV4CallOptions) => Script,
): LanguageModelV4 {
  return {
    specificationVersion: "v4",
    provider: "stet",
    modelId: "demo",
    // Claiming every URL keeps anything from fetching attachments that the script never reads.
    supportedUrls: { "*/*": [/^/] },
    doGenerate: () => Promise.reject(new Error("The demo model only streams.")),
    async doStream(options) {
      const parts = perform(scriptFor(options), { wordMs, signal: options.abortSignal });
      const stream = new ReadableStream<LanguageModelV4StreamPart>({
        async pull(controller) {
          const { done, value } = await parts.next();
          if (done) controller.close();
          else controller.enqueue(value);
        },
      });
      return { stream };
    },
  };
}

interface Pace {
  wordMs: number;
  signal: AbortSignal | undefined;
}

async function* perform(
  { reasoning, text, call }: Script,
  pace: Pace,
): AsyncGenerator<LanguageModelV4StreamPart> {
  yield { type: "stream-start", warnings: [] };
  if (reasoning) yield* speak("reasoning", reasoning, pace);
  yield* speak("text", text, pace);
  for (const { tool, input } of [call ?? []].flat()) {
    const toolCallId = `call_${crypto.randomUUID()}`;
    yield { type: "tool-call", toolCallId, toolName: tool, input: JSON.stringify(input) };
  }
  const [thought, said] = [words(reasoning ?? "").length, words(text).length];
  yield {
    type: "finish",
    finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
    usage: {
      inputTokens: {
        total: undefined,
        noCache: undefined,
        cacheRead: undefined,
        cacheWrite: undefined,
      },
      outputTokens: { total: thought + said, text: said, reasoning: thought },
    },
  };
}

async function* speak(
  kind: "text" | "reasoning",
  text: string,
  { wordMs, signal }: Pace,
): AsyncGenerator<LanguageModelV4StreamPart> {
  yield { type: `${kind}-start`, id: kind };
  for (const delta of wordMs > 0 ? words(text) : [text]) {
    yield { type: `${kind}-delta`, id: kind, delta };
    await scheduler.wait(wordMs, { signal });
  }
  yield { type: `${kind}-end`, id: kind };
}

function words(text: string): string[] {
  return text.match(/\S+\s*/g) ?? [];
}
