import type { LanguageModelV4Prompt } from "@ai-sdk/provider";

const HEADING = "An offline summary by the demo model. People said:";
const LINE_CHARS = 120;

/** The first lines and the newest are kept, and those between them go. */
const FIRST_LINES = 10;
const NEWEST_LINES = 20;

/** The start of each thing that people said, after what the earlier summary listed. */
export function listInputs(prompt: LanguageModelV4Prompt): string {
  const [part] = prompt.findLast((message) => message.role === "user")?.content ?? [];
  const [json = "{}"] = part?.type === "text" ? part.text.split("\n", 1) : [];
  const { earlierSummary, conversation } = JSON.parse(json) as {
    earlierSummary?: string | null;
    conversation?: { role: string; text: string }[];
  };
  const said = (conversation ?? [])
    .filter(({ role, text }) => role === "user" && !text.startsWith("[Session note]"))
    .map(({ text }) => `- ${text.slice(0, LINE_CHARS).toWellFormed().replace(/\s+/g, " ")}`);
  const lines = [
    ...(earlierSummary?.split("\n").filter((line) => line.startsWith("- ")) ?? []),
    ...said,
  ];
  const [first, rest] = [lines.slice(0, FIRST_LINES), lines.slice(FIRST_LINES)];
  return [HEADING, ...first, ...rest.slice(-NEWEST_LINES)].join("\n");
}
