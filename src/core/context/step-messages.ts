import type { AssistantContent, ModelMessage, ToolContent } from "ai";
import { patched } from "../fold/fold-part.ts";
import { isSettled, isToolPart, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import type { Part } from "../protocol/types.ts";
import { isApproved, isHiddenCall, safeName } from "./call-ids.ts";
import { isSigned, itemIdOf, optionsOf } from "./metadata.ts";
import { resultOf, withReadableFiles } from "./results.ts";

export interface StepContext {
  /** The step belongs to the reply that the model is about to go on with. */
  open: boolean;
  /** The approved calls that `streamText` is to run. */
  toRun: Part[];
  callId: (stored: string) => string;
}

interface Step {
  said: Exclude<AssistantContent, string>;
  results: ToolContent;
}

/** One model response, and then the results of its calls. Empty if the step has no text and no call. */
export function stepMessages(
  parts: Part[],
  context: StepContext,
  keepsUnsigned: boolean,
): ModelMessage[] {
  const step: Step = { said: [], results: [] };
  parts.forEach((part, index) => {
    if (isToolPart(part)) addCall(step, part, context);
    else if (part.type === "text") addText(step, part, context);
    else if (part.type === "custom" && part.kind === "anthropic.fallback") {
      step.said.push({ type: "custom", kind: part.kind, ...optionsOf(part.providerMetadata) });
    } else if (part.type === "reasoning" && !sameItem(part, parts[index + 1])) {
      if (!keepsUnsigned && !isSigned(part.providerMetadata)) return;
      const text = wholeReasoning(parts, index);
      step.said.push({ type: "reasoning", text, ...optionsOf(part.providerMetadata) });
    }
  });

  // Providers refuse reasoning that no text or call follows.
  const end = step.said.findLastIndex(({ type }) => type !== "reasoning" && type !== "custom") + 1;
  const messages: ModelMessage[] = [
    { role: "assistant", content: step.said.slice(0, end) },
    { role: "tool", content: step.results },
  ];
  return messages.filter(({ content }) => content.length > 0);
}

function sameItem(part: Part | undefined, next: Part | undefined): boolean {
  if (part?.type !== "reasoning" || next?.type !== "reasoning") return false;
  const itemId = itemIdOf(part.providerMetadata);
  return itemId !== undefined && itemId === itemIdOf(next.providerMetadata);
}

/** OpenAI streams one item as several summaries. The last one holds the signature for them all. */
function wholeReasoning(parts: Part[], last: number): string {
  let first = last;
  while (sameItem(parts[first - 1], parts[first])) first--;
  return parts
    .slice(first, last + 1)
    .map((part) => ("text" in part ? part.text : ""))
    .join("\n\n");
}

/** Blank text is refused as a part of its own, but may be the space between two cited passages. */
function addText({ said }: Step, part: Part & { type: "text" }, { open }: StepContext): void {
  const last = said.at(-1);
  if (part.text.trim()) {
    said.push({ type: "text", text: part.text, ...optionsOf(part.providerMetadata, open) });
  } else if (last?.type === "text") {
    last.text += part.text;
  }
}

function addCall(step: Step, part: ToolPart, context: StepContext): void {
  const runs = context.toRun.includes(part);
  const { providerExecuted } = part;
  if (isHiddenCall(part) || (providerExecuted && !runs && !goesBackAsIs(part, context))) return;

  const stored = toolCallOf(part);
  const asStored = runs || providerExecuted;
  const call = {
    toolCallId: asStored ? stored.toolCallId : context.callId(stored.toolCallId),
    toolName: asStored ? stored.toolName : safeName(stored.toolName),
    ...optionsOf(part.callProviderMetadata, context.open),
  };
  const input = inputOf(part);
  step.said.push({
    type: "tool-call",
    ...call,
    input,
    ...(providerExecuted && { providerExecuted }),
  });

  if (runs) addApproval(step, part);
  else if (!providerExecuted)
    step.results.push({ type: "tool-result", ...call, output: withReadableFiles(resultOf(part)) });
  else if (part.state === "output-available" || part.state === "output-error") {
    const output =
      part.state === "output-error"
        ? { type: "error-json" as const, value: part.errorText }
        : resultOf(part);
    const options = optionsOf(part.resultProviderMetadata, true);
    step.said.push({ type: "tool-result", ...call, ...options, output });
  }
}

/** Providers want an object. Only a free-form tool takes a string, and it would not have failed. */
function inputOf({ input, state }: ToolPart): unknown {
  if (typeof input === "string" && state !== "output-error") return input;
  if (input === undefined || input === null) return {};
  return typeof input === "object" && !Array.isArray(input) ? input : { input };
}

/**
 * Only its own provider understands a call that a provider ran, so history gets a note instead. An open reply
 * needs the call itself if the provider has yet to finish it, or if it is Anthropic's, whose signatures cover
 * it. OpenAI's finished calls could go back only as item ids.
 */
function goesBackAsIs(part: ToolPart, { open }: StepContext): boolean {
  if (!open || part.approval?.approved === false || isApproved(part)) return false;
  return !isSettled(part) || /^(srv|mcp)toolu_/.test(part.toolCallId);
}

/** The pair that makes `streamText` run a call, if the response is in the prompt's last message. */
function addApproval(step: Step, { approval, toolCallId, providerExecuted }: ToolPart): void {
  if (!approval) return;
  const { id: approvalId, signature, inputSchemaInput, reason } = approval;
  const request = { type: "tool-approval-request", approvalId, toolCallId } as const;
  const response = { type: "tool-approval-response", approvalId, approved: true } as const;
  step.said.push(patched(request, { signature, inputSchemaInput }));
  step.results.push(patched(response, { reason, providerExecuted }));
}
