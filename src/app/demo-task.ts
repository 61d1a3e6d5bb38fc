import type { LanguageModelV4Prompt } from "@ai-sdk/provider";

type PromptMessage = LanguageModelV4Prompt[number];

const NOTE = "[Session note]";
const TASK = /^(?:please\s+)?plan\s+(.{1,200})/is;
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
  if (inputAt >= 0 && !isSteer(since, inputAt)) return null;

  const wish =
    inputAt < 0 ? undefined : inputOf(since[inputAt])?.slice(0, 100).replace(/\s+/g, " ");
  const day = DAYS[done];
  if (day === undefined) {
    const followed = wish ? `, and the later days follow your wish: ${wish}` : ".";
    return {
      text: `The plan is ready. Its ${DAYS.length} days are in this session's **state**${followed}`,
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

/** A steer comes straight after a step's result. The input of a later turn follows an answer or a note. */
function isSteer(messages: PromptMessage[], at: number): boolean {
  const before = messages.slice(0, at + 1);
  return before.every((message, index) => {
    if (inputOf(message) === undefined) return true;
    const hasNote = textsOf(message).some((text) => /^\[Session note\].*interrupted/s.test(text));
    const previous = before[index - 1];
    return !hasNote && (previous?.role === "tool" || inputOf(previous) !== undefined);
  });
}

function inputOf(message: PromptMessage | undefined): string | undefined {
  return textsOf(message).findLast((text) => !text.startsWith(NOTE));
}

function textsOf(message: PromptMessage | undefined): string[] {
  if (message?.role !== "user") return [];
  return message.content.flatMap((part) => (part.type === "text" ? part.text : []));
}
