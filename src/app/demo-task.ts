import type { LanguageModelV4Prompt } from "@ai-sdk/provider";

type PromptMessage = LanguageModelV4Prompt[number];

const NOTE = "[Session note]";
const TASK = /^(?:please\s+)?plan\s+(.{1,200})/is;
const READY = "The plan is ready.";
const DAYS = [
  "Monday: arrive, and walk through the old town",
  "Tuesday: the market early, then a museum",
  "Wednesday: a day by the water",
  "Thursday: a long lunch, and nothing else",
  "Friday: the hills, with a picnic",
  "Saturday: a concert in the evening",
  "Sunday: pack, and take the slow way home",
];

/** Said at every step, so that each takes long enough for a person to write meanwhile. */
const THOUGHT =
  "I am planning one day at a time, and each day is a step of its own. A message that is sent " +
  "now waits in the queue until I am done. With Send now, I get it before my next step, and the " +
  "days that are left follow it. Nothing that I have already noted is lost or done twice.";

/** The next step of the demo's long task, which shows steering. Null unless that task is under way. */
export function longTaskStep(prompt: LanguageModelV4Prompt) {
  const start = prompt.findLastIndex((message) => TASK.test(inputOf(message) ?? ""));
  if (start < 0) return null;
  const since = prompt.slice(start + 1);
  const done = since.filter(({ role }) => role === "tool").length;
  const inputAt = since.findLastIndex((message) => inputOf(message) !== undefined);
  if (inputAt >= 0 && hasEnded(since)) return null;

  const wish =
    inputAt < 0 ? undefined : inputOf(since[inputAt])?.slice(0, 100).replace(/\s+/g, " ");
  const day = DAYS[done];
  if (day === undefined) {
    const followed = wish ? `, and the later days follow your wish: ${wish}` : ".";
    return {
      text: `${READY} Its ${DAYS.length} days are in this session's **state**${followed}`,
    };
  }
  const opening =
    done === 0
      ? "I will plan it a day at a time. Write meanwhile, and press **Send now** to steer me."
      : "";
  const hasJustHeard = wish !== undefined && inputAt === since.length - 1;
  return {
    reasoning: THOUGHT,
    text: hasJustHeard ? "Understood. The days that are left will follow that." : opening,
    call: { tool: "remember", input: { note: wish ? `${day} (${wish})` : day } },
  };
}

/** A steer comes while the task runs. The input of a later turn follows the task's answer, or an interruption. */
function hasEnded(messages: PromptMessage[]): boolean {
  let isInterrupted = false;
  return messages.some((message) => {
    if (message.role === "assistant") {
      return message.content.some((part) => part.type === "text" && part.text.startsWith(READY));
    }
    const hasNote = textsOf(message).some((text) => /^\[Session note\].*interrupted/s.test(text));
    isInterrupted = message.role !== "tool" && (isInterrupted || hasNote);
    return isInterrupted && inputOf(message) !== undefined;
  });
}

function inputOf(message: PromptMessage | undefined): string | undefined {
  return textsOf(message).findLast((text) => !text.startsWith(NOTE));
}

function textsOf(message: PromptMessage | undefined): string[] {
  if (message?.role !== "user") return [];
  return message.content.flatMap((part) => (part.type === "text" ? part.text : []));
}
