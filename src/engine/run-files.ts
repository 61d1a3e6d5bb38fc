import { filesToLoad, withFiles } from "../core/context/load-files.ts";
import { sum } from "../core/context/tokens.ts";
import { filesOf } from "../core/files/file-parts.ts";
import { type Base64Source, withNestedBytes } from "../core/files/nested.ts";
import { base64PiecesOf } from "../core/files/pieces.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { GivenPrompt, Report, ReportResults, StepAnswer } from "../core/protocol/reports.ts";
import type { SessionData } from "../core/session/change.ts";

/** Replaces the references to stored files in an answer with their bytes, which is what a runner needs (F1). */
export function answerWithFiles(
  session: SessionData,
  type: Report["type"],
  answer: unknown,
  source: Base64Source,
): unknown {
  if (type === "claim") return answer && withFiles(session, answer as GivenPrompt, source);
  if (type === "step") {
    const { action, given } = answer as StepAnswer;
    return { action, given: given && withFiles(session, given, source) };
  }
  const verdict = answer as ReportResults["call"];
  if (type !== "call" || verdict.verdict !== "done") return answer;
  const { files } = session.records;
  const base64Of: Base64Source = (id, prefix) =>
    files.typeOf(id) === undefined ? undefined : source(id, prefix);
  return { ...verdict, output: withNestedBytes(verdict.output, base64Of) };
}

/** A reply keeps its prompt as messages, as a request's JSON, and as that request's bytes. */
export const PROMPT_COPIES = 3;

/** About how much memory a run inside the object holds once it has loaded its files (F4). */
export function heldBytesOf(session: SessionData, { messages }: GivenPrompt): number {
  const files = messages.flatMap(({ parts }) => filesOf(parts));
  const linked = files.some(({ url }) => /^http/i.test(url)) ? FIXED_LIMITS.linkBytes : 0;
  const base64Chars = ((filesToLoad(session, messages).bytes + linked) * 4) / 3;
  return Math.min(PROMPT_COPIES * (charsIn(messages) + base64Chars), FIXED_LIMITS.heavyRunBytes);
}

function charsIn(value: unknown): number {
  if (typeof value === "string") return value.length;
  return typeof value === "object" && value !== null ? sum(Object.values(value), charsIn) : 0;
}

/** For a run inside the object. Each file is read once, however often the prompt is made again. */
export function loadingOnce({ records }: SessionData): Base64Source {
  const loaded = new Map<string, { prefix: string; text: string }>();
  return (id, prefix) => {
    const first = loaded.get(id) ?? {
      prefix,
      text: [prefix, ...base64PiecesOf(records, id)].join(""),
    };
    loaded.set(id, first);
    return prefix === first.prefix ? first.text : prefix + first.text.slice(first.prefix.length);
  };
}
