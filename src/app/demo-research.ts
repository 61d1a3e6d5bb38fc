import type { LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import type { Script } from "./demo-step.ts";

// The demo model's part in a tree of agents: as the lead, and as each of its three children.

const ANGLES = new Map([
  [
    "history",
    "how it began, what changed along the way, and which of the early choices still shape it",
  ],
  [
    "costs",
    "what it takes to start, what it takes to keep going, and which expenses people tend to forget when they first make a plan",
  ],
  [
    "risks",
    "what goes wrong most often, what would hurt the most, which warning signs come early enough to act on, and what a careful person would check before committing to anything",
  ],
]);

const TASK = /^Look into the (\w+) of (.+)$/s;

/** The lead's first step. */
export function delegateResearch(topic: string): Script {
  return {
    reasoning: "Three questions that do not depend on each other can be asked at once.",
    text: "I will ask three agents, one for each side of this.",
    call: [...ANGLES.keys()].map((angle) => ({
      tool: "delegate",
      input: { task: `Look into the ${angle} of ${topic}` },
    })),
  };
}

/** A child's answer, or undefined if these words are not one of the lead's tasks. */
export function researchAnswer(said: string): Script | undefined {
  const [, angle = "", topic = ""] = TASK.exec(said) ?? [];
  const outline = ANGLES.get(angle);
  if (!outline) return undefined;
  return {
    reasoning: `I have no sources, so I can only say what a real model would look for. That is ${outline}. I will take these one at a time, and put them in the order that a reader needs them.`,
    text: `On the **${angle}** of ${topic}, a real model would report ${outline}.`,
  };
}

/** The lead's last step, from its children's results. */
export function reportResearch(results: LanguageModelV4ToolResultPart[]): Script {
  const lines = results.map(({ output }) => {
    const { text, status } = (output.type === "json" ? output.value : {}) as {
      text?: string;
      status?: string;
    };
    return `- ${text ?? (status === "running" ? "One agent is still at work." : "One agent gave no answer.")}`;
  });
  return {
    text: `Each agent worked in a session of its own. This is what came back:\n\n${lines.join("\n")}`,
  };
}
