import { jsonBytes, requireDepth } from "../../core/protocol/json.ts";
import type { Limits } from "../../core/protocol/limits.ts";
import type { Message } from "../../core/protocol/types.ts";
import { OpenCalls } from "./open-calls.ts";
import type { Findings, Said } from "./said.ts";

/** What becomes one of the session's messages. Its parts are yet to be checked. */
export interface Joined extends Pick<Said, "path" | "parts" | "given"> {
  role: Message["role"];
  /** The model that wrote it. */
  model?: string;
  /** Its place in a conversation with branches. Without one, it follows the message before it. */
  branch?: { after: Joined | undefined; isCurrent: boolean; isLeaf: boolean };
}

/** A long run of tool calls is cut into replies of about this many parts or bytes. */
const JOINED_PARTS = 500;
const JOINED_BYTES = 4 * 2 ** 20;

/**
 * Most formats spread a reply over several messages: its calls, their results, and what it says
 * next. These become the steps of one.
 */
export function* transcriptOf(
  messages: Iterable<Said>,
  findings: Findings,
  limits: Limits,
): Generator<Joined, void> {
  /** What a later result may still change. The rest is passed on, so that it need not be held. */
  const held: Joined[] = [];
  const open = new OpenCalls(findings);
  /** The reply whose last step made calls, and its size so far. */
  let calling: Joined | undefined;
  let bytes = 0;

  for (const said of messages) {
    if (!calling && open.isEmpty()) yield* held.splice(0);
    const { path, role, parts, given, calls, results } = said;
    // Arguments that came as a string were not there when the file's depth was checked.
    for (const { input } of calls) requireDepth(input, limits.jsonDepth);
    open.add(said);
    for (const result of results) {
      const call = open.settle(result);
      if (call) bytes += jsonBytes(call);
      else {
        // Its call was cut from the history. It is shown, and kept from the model (P4).
        findings.leftOut.add(result.path, "a result with no call, shown as a system message");
        const parts = [{ type: "text", text: open.textOf(result) }];
        held.push({ path, role: "system", parts, given: role === "tool" ? given : {} });
      }
    }

    if (parts.length === 0 && (role === "tool" || results.length > 0)) {
      if (held.at(-1)?.given !== given) nameOwnFields(said, findings);
      continue;
    }
    const size = calling || calls.length > 0 ? jsonBytes(parts) : 0;
    const fits =
      (calling?.parts.length ?? 0) + parts.length < JOINED_PARTS && bytes + size < JOINED_BYTES;
    let joined = calling;
    if (joined && fits && isStep(said)) {
      joined.parts.push({ type: "step-start" }, ...parts);
      nameOwnFields(said, findings);
      bytes += size;
    } else {
      joined = { path, role: role === "tool" ? "system" : role, parts, given: ownOf(given) };
      held.push(joined);
      bytes = size;
    }
    calling = calls.length > 0 && given.remembered !== false ? joined : undefined;
  }
  yield* held;
}

/** Only these are held, as one call with no result holds back the rest of the file. */
function ownOf({ id, createdAt, metadata, status, remembered }: Said["given"]): Said["given"] {
  return { id, createdAt, metadata, status, remembered };
}

/** A step with a standing of its own stays a message of its own. */
function isStep({ role, isWhole, given }: Said): boolean {
  const isCut = given.status === "draft" || given.status === "interrupted";
  return role === "assistant" && !isWhole && !isCut && given.remembered !== false;
}

/** A message that becomes part of a reply has nowhere to keep these. */
function nameOwnFields({ path, given }: Said, { leftOut }: Findings): void {
  const { id, createdAt, metadata } = given;
  leftOut.compare(path, { id, createdAt, metadata }, {});
}
