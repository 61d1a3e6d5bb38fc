import { filesOf, kindOf } from "../files/file-parts.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Message, Part } from "../protocol/types.ts";
import type { ReplyLimits, StepPlace } from "../session/context.ts";
import { loadedBytes, partTokens, sizeOfParts, sum } from "./tokens.ts";

// How much the model gets of the reply that it is writing (R1).

/** A reply's parts, in one list for each step. */
export function splitSteps(parts: Part[]): Part[][] {
  const steps: Part[][] = [];
  for (const part of parts) {
    if (part.type === "step-start" || steps.length === 0) steps.push([]);
    steps.at(-1)?.push(part);
  }
  return steps;
}

/** The parts of a reply that follow a cut among its steps. */
export function partsAfter({ id, parts }: Message, cut: StepPlace | undefined): Part[] {
  return cut?.messageId === id ? parts.slice(cut.parts) : parts;
}

/** What the open reply takes of a prompt. */
export interface ReplySize {
  tokens: number;
  /** Its text before any clipping. */
  textTokens: number;
  clippedSteps: number;
  /** The bytes of each file that is given, and how many older ones are not. */
  files: number[];
  droppedFiles: number;
}

export function replySizeOf(parts: Part[], reply: ReplyLimits, limits: Limits): ReplySize {
  const { clipTokens, forAllSteps, withoutFiles } = reply;
  const steps = splitSteps(parts).map((step) => sum(step, partTokens));
  const textTokens = sum(steps, Number);
  const all = parts.flatMap(usableFilesOf);
  const droppedFiles = withoutFiles ? all.length : filesToDrop(all, limits);
  const files = all.slice(droppedFiles);
  const isAllClipped = forAllSteps && textTokens > clipTokens;
  const text = isAllClipped ? clipTokens : sum(steps, (tokens) => Math.min(tokens, clipTokens));
  return {
    tokens: text + sum(files, ({ tokens }) => tokens),
    textTokens,
    clippedSteps: steps.filter((tokens) => isAllClipped || tokens > clipTokens).length,
    files: files.map(({ bytes }) => bytes),
    droppedFiles,
  };
}

interface FileSize {
  bytes: number;
  tokens: number;
}

/**
 * How many of the oldest files to drop. Once a limit is passed, files go until half of it is free, so the
 * prompt seldom changes (F2).
 */
function filesToDrop(files: FileSize[], { promptFiles, promptFileBytes }: Limits): number {
  let [dropped, bytes] = [0, 0];
  for (const [index, file] of files.entries()) {
    bytes += file.bytes;
    const isOver = (share: number): boolean =>
      index + 1 - dropped > promptFiles * share || bytes > promptFileBytes * share;
    if (!isOver(1)) continue;
    while (isOver(dropped < index ? 0.5 : 1)) bytes -= files[dropped++]?.bytes ?? 0;
  }
  return dropped;
}

/** A cache, since every step measures the whole draft. It is safe because a part is never changed in place. */
const measuredFiles = new WeakMap<Part, FileSize[]>();

export function usableFilesOf(part: Part): FileSize[] {
  const sizes =
    measuredFiles.get(part) ??
    filesOf([part])
      .filter(({ mediaType }) => kindOf(mediaType) !== null)
      .map((file) => {
        const { tokens = 0, textTokens = 0 } = sizeOfParts([file]).files ?? {};
        return { bytes: loadedBytes(file), tokens: tokens + textTokens };
      });
  measuredFiles.set(part, sizes);
  return sizes;
}
