// Stands in for a real model while there is no API key. Delete it once you have one.
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";

const GREETING = `Hello! I am a **scripted model**, so I need no key. Ask me to *send an email*, or to *tell a story*.

For real answers, put \`ANTHROPIC_API_KEY\` in \`.dev.vars\`.`;

const STORY = `${[..."123456"].map((night) => `On night ${night}, the keeper climbed the stairs, lit the lamp and wrote each passing ship in the log, so that no storm could make her forget it.`).join("\n\n")}

The end.`;

const EMAIL = { to: "ada@example.com", subject: "Lunch", body: "Are you free on Friday?" };

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

function say(text: string) {
  return [
    { type: "text-start", id: "text" } as const,
    ...text.split(/(?<= )/).map((delta) => ({ type: "text-delta", id: "text", delta }) as const),
    { type: "text-end", id: "text" } as const,
    { type: "finish", finishReason: { unified: "stop", raw: undefined }, usage } as const,
  ];
}

function call(toolName: string, input: object) {
  const toolCallId = crypto.randomUUID();
  return [
    { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) } as const,
    { type: "finish", finishReason: { unified: "tool-calls", raw: undefined }, usage } as const,
  ];
}

export function scriptedModel() {
  return new MockLanguageModelV4({
    // Claiming every URL keeps the AI SDK from downloading files that the script never reads.
    supportedUrls: { "*/*": [/^/] },
    async doStream({ prompt }) {
      const last = prompt.findLast(({ role }) => role !== "system");
      const parts = typeof last?.content === "object" ? last.content : [];
      const result = parts.find((part) => part.type === "tool-result");
      const asked = parts.findLast((part) => part.type === "text")?.text ?? "";

      let chunks: ReturnType<typeof say | typeof call>[number][] = say(GREETING);
      if (result?.output.type === "json") chunks = say("Done. The tool ran once you approved it.");
      else if (result) chunks = say("All right. I will leave that email alone.");
      else if (/e-?mail/i.test(asked)) chunks = call("sendEmail", EMAIL);
      else if (/story/i.test(asked)) chunks = say(STORY);
      return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 30 }) };
    },
  });
}
