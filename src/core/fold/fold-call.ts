import type { Chunk, Part } from "../protocol/types.ts";
import { type Find, patched } from "./fold-part.ts";
import { isSettled, isToolPart, type ToolPart } from "./tool-parts.ts";

type CallChunk = Extract<Chunk, { type: `tool-${string}` }>;

/**
 * Applies one tool chunk to `parts`. A call only moves forward, and one with a final result
 * never changes (E5).
 */
export function foldCall(parts: Part[], find: Find, chunk: CallChunk): void {
  let at =
    "toolCallId" in chunk
      ? find("tool", chunk.toolCallId)
      : parts.findLastIndex((part) => isToolPart(part) && part.approval?.id === chunk.approvalId);
  const known = parts[at] as ToolPart | undefined;
  if ("toolName" in chunk && (!known || (isSettled(known) && at < find("step-start")))) {
    const { toolName, toolCallId } = chunk;
    const kind = chunk.dynamic ? { type: "dynamic-tool", toolName } : { type: `tool-${toolName}` };
    at = parts.push({ ...kind, toolCallId, state: "input-streaming" } as ToolPart) - 1;
  }
  const part = parts[at] as ToolPart | undefined;
  const changes = part && !isSettled(part) && changesOf(part, chunk);
  if (!changes) return;

  const sent = chunk as Partial<Extract<CallChunk, { toolName: string }>>;
  const isResult = changes.state?.startsWith("output-");
  const metadataKey = isResult ? "resultProviderMetadata" : "callProviderMetadata";
  parts[at] = patched(part, {
    title: sent.title ?? part.title,
    toolMetadata: sent.toolMetadata ?? part.toolMetadata,
    providerExecuted: sent.providerExecuted ?? part.providerExecuted,
    ...(sent.providerMetadata && { [metadataKey]: sent.providerMetadata }),
    ...changes,
  });
}

type Changes = { state?: ToolPart["state"]; [field: string]: unknown };

/** What a chunk changes in an unsettled call. Each state gets the fields that the AI SDK allows it. */
function changesOf(part: ToolPart, chunk: CallChunk): Changes | false {
  const streaming = part.state === "input-streaming";
  const pastInput = { input: part.input ?? null, rawInput: undefined, inputEncoding: undefined };
  const result = {
    ...pastInput,
    output: undefined,
    preliminary: undefined,
    approval: part.approval?.approved ? part.approval : undefined,
  };
  switch (chunk.type) {
    case "tool-input-start":
      return streaming && { rawInput: undefined, inputEncoding: chunk.inputEncoding };
    case "tool-input-delta":
      return streaming && { rawInput: (part.rawInput ?? "") + chunk.inputTextDelta };
    case "tool-input-available":
      return streaming && { ...pastInput, state: "input-available", input: chunk.input ?? null };
    case "tool-input-error": {
      const { input } = streaming ? chunk : part;
      return { ...result, state: "output-error", input, errorText: chunk.errorText };
    }
    case "tool-approval-request": {
      const approval = patched(
        { id: chunk.approvalId },
        {
          descriptor: chunk.approvalDescriptor ?? undefined,
          inputSchemaInput: chunk.inputSchemaInput,
          requestReason: chunk.reason,
          isAutomatic: chunk.isAutomatic || undefined,
          signature: chunk.signature,
        },
      );
      // A person may have to confirm what a policy has approved (E6).
      const byPolicy = part.approval?.isAutomatic && !chunk.isAutomatic;
      const mayAsk = streaming || part.state === "input-available" || byPolicy === true;
      return mayAsk && { ...pastInput, state: "approval-requested", approval };
    }
    case "tool-approval-response": {
      if (part.state !== "approval-requested") return false;
      const approval = patched(part.approval, { approved: chunk.approved, reason: chunk.reason });
      return { state: "approval-responded", approval };
    }
    case "tool-output-available": {
      const { output = null, preliminary } = chunk;
      return { ...result, state: "output-available", output, preliminary };
    }
    case "tool-output-error": {
      const rawInput = streaming ? part.rawInput : undefined;
      const { errorText } = chunk;
      return { ...result, state: "output-error", input: part.input, rawInput, errorText };
    }
    case "tool-output-denied": {
      const approval = { id: `denied-${part.toolCallId}`, ...part.approval, approved: false };
      return { ...result, state: "output-denied", approval, resultProviderMetadata: undefined };
    }
  }
}
