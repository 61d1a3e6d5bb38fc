import type { LanguageModelV4Prompt, LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import { documentStep } from "./demo-document.ts";
import { delegateResearch, reportResearch, researchAnswer } from "./demo-research.ts";
import type { Script } from "./demo-step.ts";
import { STORY } from "./demo-story.ts";
import { longTaskStep } from "./demo-task.ts";

/** How Stet begins what it tells the model in the user's role. */
const NOTE = "[Session note]";
/** What Stet puts in the assistant's mouth between a tool's result and a note. */
const FILLER = "(I said no more in this reply.)";
const INTERRUPTED = "I see that my last reply was interrupted.";
const QUOTED_CHARS = 200;

const REMINDER = "Reminder: ";
const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3_600, d: 86_400 };

const MENU = `I am the **demo model**: offline and scripted, so I only match words. Try one of these:

- \`remember the milk\` saves a note, and \`forget\` asks before it clears them all
- \`notify hello\` calls another service, once it is approved
- \`remind me in 10 seconds to stretch\` sets a reminder, and \`human\` asks for a member of staff
- \`story\` is a long reply, good for a stop, a reload or a crash`;

const DOCUMENT_MENU =
  "\n- `write a plan for a picnic` makes a document, and `revise bring a blanket` changes it";

const RESEARCH_MENU =
  "\n- `research bees` asks three sub-agents at once, and `delegate story` asks one";

const DONE: Record<string, string> = {
  remember: "Noted. It is in this session's **state**, so a revert would take it back.",
  forget_notes: "The notes are gone. Revert to an earlier snapshot to get them back.",
  remind: "The reminder is set. It comes even if this page is closed, or the session crashes.",
  ask_for_human: "I have asked for a member of staff. They will answer here.",
  notify: "Sent. That is an **effect**: a revert cannot undo it, so its receipt will list it.",
};

/** What to say next. It depends on the prompt alone, as a real model's reply does. */
export function chooseScript(prompt: LanguageModelV4Prompt, tools: string[]): Script {
  const step = longTaskStep(prompt);
  if (step) return step;
  const last = prompt.at(-1);
  const delegated =
    last?.role === "tool"
      ? last.content
          .filter((part) => part.type === "tool-result")
          .filter(({ toolName }) => toolName === "delegate")
      : [];
  if (delegated.length > 0) return reportResearch(delegated);
  const inputs = prompt.filter(isInput);
  const input = inputs.at(-1);
  const result = prompt
    .slice(input ? prompt.indexOf(input) : 0)
    .flatMap((message) => (message.role === "tool" ? message.content : []))
    .findLast((part) => part.type === "tool-result");
  const texts = inputs.flatMap(textsOf).filter((text) => !text.startsWith(NOTE));
  const said = textsOf(input).findLast((text) => !text.startsWith(NOTE)) ?? "";
  const earlier = Math.max(inputs.length, texts.length) - 1;
  const script =
    documentStep(said.trim(), tools, result) ??
    (result ? afterTool(result) : answer(said.trim(), tools, earlier));
  const stepStart = prompt.findLastIndex((message) => message === input || message.role === "tool");
  const told = prompt
    .slice(stepStart + 1)
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .map((part) => (part.type === "text" && part.text !== FILLER ? part.text : ""))
    .join("");
  if (told !== "") return { text: restOf(script, told), call: script.call };
  if (!wasInterrupted(prompt)) return script;
  return { ...script, text: `${INTERRUPTED}\n\n${script.text}` };
}

/** What follows the cut. Blank space between the attempts' texts may differ, so it is not counted. */
function restOf({ text, call }: Script, told: string): string {
  const marksOf = (words: string): string => words.replace(/\s/g, "");
  const openedWithNote = marksOf(told).startsWith(marksOf(INTERRUPTED).slice(0, 6));
  const whole = openedWithNote ? `${INTERRUPTED}\n\n${text}` : text;
  const last = [...whole.matchAll(/\S/g)][marksOf(told).length - 1];
  const rest = last ? whole.slice(last.index + 1) : "";
  if (rest === "") return call ? "" : "That was all of it.";
  // The prompt may have lost the blank space that the cut text ended with. If it has not, that is not said twice.
  return rest.slice(Math.min(told.length - told.trimEnd().length, rest.search(/\S/)));
}

function answer(said: string, tools: string[], earlierInputs: number): Script {
  const [, verb = "", rest = ""] = /^(?:please\s+)?(\w+)[\s:,]*(.*)$/is.exec(said) ?? [];
  const command = verb.toLowerCase();
  if (command === "remember" && rest) {
    return calling("remember", { note: rest }, "I will write that down.");
  }
  if (command === "forget") {
    return calling("forget_notes", {}, "That clears every note, so it needs approval first.");
  }
  if (command === "notify" && rest) {
    return tools.includes("notify")
      ? calling("notify", { text: rest }, "This leaves the session, so it needs approval first.")
      : { text: "The `notify` tool is off. Set `NOTIFY_URL` to an address that takes a POST." };
  }
  if (tools.includes("delegate") && rest) {
    if (command === "research") return delegateResearch(quote(rest));
    if (command === "delegate")
      return calling("delegate", { task: rest }, "I will hand that to another agent.");
  }
  const researched = researchAnswer(said);
  if (researched) return researched;
  if (command === "remind" && rest) return calling("remind", reminderOf(rest), "I will set that.");
  if (said.startsWith(REMINDER))
    return { text: `**${REMINDER.trim()}** ${quote(said.slice(REMINDER.length))}` };
  if (/\b(human|staff)\b/i.test(said)) {
    return tools.includes("ask_for_human")
      ? calling("ask_for_human", { reason: "The customer asked for a person." }, "One moment.")
      : { text: "There is no staff here. Set `TEAM_CLAIM` and `OPERATOR_CLAIM` to turn teams on." };
  }
  if (/\b(long|story)\b/i.test(said)) {
    return {
      reasoning: "A long reply leaves time to stop it, reload the page or crash.",
      text: STORY,
    };
  }
  const heard = said
    ? `You said:\n\n> ${quote(said)}`
    : "You sent an attachment, which I cannot read.";
  return {
    reasoning: `No script matches. Earlier inputs that I remember: ${earlierInputs}.`,
    text: `${heard}\n\n${MENU}${tools.includes("write_file") ? DOCUMENT_MENU : ""}${tools.includes("delegate") ? RESEARCH_MENU : ""}`,
  };
}

/** Ten seconds from now, unless the words say "in 5 minutes" or the like. */
function reminderOf(words: string): { text: string; inSeconds: number } {
  const delay = /\bin (\d+(?:\.\d+)?) ?(s|m|h|d)(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|ays?)?\b/i;
  const [, count = "10", unit = "s"] = delay.exec(words) ?? [];
  const what = words
    .replace(delay, "")
    .replace(/^(me\b)?\s*(to\b)?/i, "")
    .trim();
  const inSeconds = Number(count) * (SECONDS[unit.toLowerCase()] ?? 1);
  return { text: REMINDER + (what || "It is time."), inSeconds };
}

function calling(tool: string, input: object, text: string): Script {
  return { reasoning: `This calls for the ${tool} tool.`, text, call: { tool, input } };
}

function afterTool({ toolName, output }: LanguageModelV4ToolResultPart): Script {
  if (output.type === "error-text" && output.value.startsWith("The call was denied")) {
    return { text: "That was denied, so I did nothing." };
  }
  if (output.type === "error-text") {
    return { text: `The \`${toolName}\` call did not go as planned:\n\n> ${quote(output.value)}` };
  }
  if (output.type === "json" && Object(output.value).status === "pending") {
    return { text: "That is still waiting for a decision. I will tell you when there is one." };
  }
  return { text: DONE[toolName] ?? "Done." };
}

/** Whether a note about an interruption has come since the model last spoke. */
function wasInterrupted(prompt: LanguageModelV4Prompt): boolean {
  return prompt
    .slice(prompt.findLastIndex(({ role }) => role === "assistant") + 1)
    .flatMap(textsOf)
    .some((text) => text.startsWith(NOTE) && /interrupted/i.test(text));
}

function isInput(message: LanguageModelV4Prompt[number]): boolean {
  if (message.role !== "user") return false;
  return message.content.some((part) => part.type !== "text" || !part.text.startsWith(NOTE));
}

function textsOf(message: LanguageModelV4Prompt[number] | undefined): string[] {
  if (message?.role !== "user") return [];
  return message.content.flatMap((part) => (part.type === "text" ? [part.text] : []));
}

/** One line, short enough that an input of megabytes is not read back word by word. */
function quote(text: string): string {
  const line = text.slice(0, QUOTED_CHARS).toWellFormed().replace(/\s+/g, " ");
  return text.length > QUOTED_CHARS ? `${line}…` : line;
}
