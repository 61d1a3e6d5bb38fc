import type { Part } from "stet/client";
import { type ToolPart, toolNameOf } from "../desk/approval-requests.ts";

/** Fewer calls in a row than this are each shown. */
const FOLDED_CALLS = 4;
const NAMED_TOOLS = 3;

/** Parts that are drawn together. `start` is the index of the first. */
export interface Run {
  start: number;
  parts: Part[];
  isFolded: boolean;
}

/** Gathers each long run of finished tool calls. A call that is running, or that needs a person, is never in one. */
export function runsOf(parts: Part[]): Run[] {
  const runs: Part[][] = [];
  for (const [index, part] of parts.entries()) {
    if (index > 0 && isQuiet(part) && isQuiet(parts[index - 1] as Part)) runs.at(-1)?.push(part);
    else runs.push([part]);
  }
  let next = 0;
  return runs.flatMap((run): Run[] => {
    const start = next;
    next += run.length;
    if (callsOf(run).length >= FOLDED_CALLS) return [{ start, parts: run, isFolded: true }];
    return run.map((part, index) => ({ start: start + index, parts: [part], isFolded: false }));
  });
}

/** As in "12 tool calls: read_file × 8, write_file × 4". */
export function describeRun(parts: Part[]): { label: string; failed: number } {
  const calls = callsOf(parts);
  const byTool = [...Map.groupBy(calls, toolNameOf)].sort(([, a], [, b]) => b.length - a.length);
  const names = byTool.map(([name, { length }]) =>
    length > 1 && byTool.length > 1 ? `${name} × ${length}` : name,
  );
  const more = names.length > NAMED_TOOLS ? ", and more" : "";
  return {
    label: `${calls.length} tool calls: ${names.slice(0, NAMED_TOOLS).join(", ")}${more}`,
    failed: calls.filter(({ state }) => state === "output-error").length,
  };
}

function callsOf(parts: Part[]): ToolPart[] {
  return parts.filter((part) => "toolCallId" in part);
}

function isQuiet(part: Part): boolean {
  if (part.type === "text") return part.text.trim() === "";
  if (part.type === "reasoning") return part.state !== "streaming";
  if (!("toolCallId" in part)) return part.type === "step-start" || part.type === "custom";
  if (part.approval) return false;
  // An effect that threw may have happened, and its card asks.
  if (part.state === "output-error") return part.effectId === undefined;
  if (part.state !== "output-available" || part.preliminary) return false;
  return part.resultProviderMetadata?.stet?.pendingApprovalId === undefined;
}
