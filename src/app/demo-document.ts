import type { LanguageModelV4ToolResultPart } from "@ai-sdk/provider";

// The demo model's script for the workspace: it writes one document, and revises it.

const PATH = "document.md";
const LAST_HEADING = "## Next steps";

interface Step {
  text: string;
  call?: { tool: string; input: object };
}

/** The next step for `write …` or `revise …`, or undefined for any other input. */
export function documentStep(
  said: string,
  tools: string[],
  result: LanguageModelV4ToolResultPart | undefined,
): Step | undefined {
  const [, verb = "", words = ""] =
    /^(?:please\s+)?(write|draft|revise)\b[\s:,]*(.*)$/is.exec(said) ?? [];
  // "Write a long story" asks for the long reply.
  if (!verb || /\b(long|story)\b/i.test(words)) return undefined;
  if (!tools.includes("write_file"))
    return { text: "The workspace is off. Set `WORKSPACE` to `on`." };
  const topic = words.replace(/\s+/g, " ").slice(0, 200).toWellFormed();
  if (verb.toLowerCase() === "revise") return revision(topic || "One more point", result);
  if (result)
    return outcome(
      result,
      `I wrote \`${PATH}\`. You can edit it yourself, or say \`revise\` and what to add.`,
    );
  const input = { path: PATH, content: firstDraft(topic || "A first draft") };
  return { text: "I will write a first draft.", call: { tool: "write_file", input } };
}

function revision(
  point: string,
  result: LanguageModelV4ToolResultPart | undefined,
): Step | undefined {
  if (!result)
    return { text: "I will read it first.", call: { tool: "read_file", input: { path: PATH } } };
  if (result.toolName !== "read_file")
    return outcome(result, `I revised \`${PATH}\`. A revert would take that back.`);
  if (result.output.type !== "text")
    return { text: "There is no document yet. Say `write` and a topic." };
  const text = "Now I will add that.";
  const addition = `- ${capitalized(point)}\n`;
  const [read = ""] = result.output.value.split("\n[Session note]");
  if (read.split(`\n${LAST_HEADING}`).length === 2) {
    const input = {
      path: PATH,
      oldText: `\n${LAST_HEADING}`,
      newText: `${addition}\n${LAST_HEADING}`,
    };
    return { text, call: { tool: "edit_file", input } };
  }
  // A read that ends in a bracketed line is only a part of the file, which must not replace the whole.
  if (/\n\[.*\]$/.test(read)) return { text: "That document is too long for my script." };
  return {
    text,
    call: {
      tool: "write_file",
      input: { path: PATH, content: `${read.trimEnd()}\n\n${addition}` },
    },
  };
}

/** Undefined for a call that failed or was denied, which the main script speaks of. */
function outcome({ output }: LanguageModelV4ToolResultPart, text: string): Step | undefined {
  return output.type === "text" ? { text } : undefined;
}

function firstDraft(topic: string): string {
  return `# ${capitalized(topic)}

The demo model wrote this draft. It is a file in the session's workspace.

## Points

- Say what it is for
- Say who does what, and by when

${LAST_HEADING}

Edit this file, or ask for a revision. Then go back, and see the file go back too.
`;
}

function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
