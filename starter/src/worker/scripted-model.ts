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

type Prompt = Parameters<MockLanguageModelV4["doStream"]>[0]["prompt"];

function answer(prompt: Prompt): ReturnType<typeof say | typeof call>[number][] {
  let [asked, said, outcome] = ["", "", ""];
  for (const message of prompt) {
    for (const part of message.role === "system" ? [] : message.content) {
      if (part.type === "tool-result") outcome = part.output.type;
      // Stet tells the model of a crash or a stop in a note, which has the user's role.
      if (part.type !== "text" || part.text.startsWith("[Session note]")) continue;
      if (message.role === "user") [asked, said, outcome] = [part.text, "", ""];
      else said += part.text;
    }
  }
  if (outcome === "json") return say("Done. The tool ran once you approved it.");
  if (outcome) return say("All right. I will leave that email alone.");
  if (/e-?mail/i.test(asked)) return call("sendEmail", EMAIL);
  // After a crash, Continue goes on from where the reply was cut off.
  return say((/story/i.test(asked) ? STORY : GREETING).slice(said.length) || "That was all.");
}

export function scriptedModel() {
  return new MockLanguageModelV4({
    // Claiming every URL keeps the AI SDK from downloading files that the script never reads.
    supportedUrls: { "*/*": [/^/] },
    async doStream({ prompt }) {
      const chunks = answer(prompt);
      return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 30 }) };
    },
  });
}
