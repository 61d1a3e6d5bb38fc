import type { JSONValue } from "ai";
import * as z from "zod";
import { withNote } from "../context/results.ts";
import { nestedFiles } from "../files/nested.ts";
import { acceptFiles } from "../files/store.ts";
import { patched } from "../fold/fold-part.ts";
import { isSettled, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { missing, refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { parse } from "../protocol/parse.ts";
import type { Chunk, Empty, User } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { findCall, openTurn } from "../session/open-turn.ts";
import { appendChunks } from "./reply-chunks.ts";
import { awaitsClient, clientWaitId, WAIT_POLICIES } from "./wait-policies.ts";
import { answerWait, findOpenWait, hasRecentCall, newWait, syncWaits } from "./waits.ts";

export function answerClientCall(
  change: Change,
  { toolCallId, output, errorText }: { toolCallId: string; output?: unknown; errorText?: string },
  { user }: Actor,
): Empty {
  if ((output === undefined) === (errorText === undefined)) {
    refuse("invalid", "Give either output or errorText.");
  }
  const part = findCall(change, toolCallId);
  if (!part || isSettled(part)) {
    const isKnown = hasRecentCall(change, (old) => old.toolCallId === toolCallId);
    return isKnown ? refuse("conflict", "That call already has a result.") : missing("call");
  }
  requireMayAnswer(change, part, user);
  const wait = findOpenWait(change, "client", clientWaitId(toolCallId));
  if (!wait || !awaitsClient(change, part)) {
    const mayBecomeReady = part.state === "input-available" && !part.providerExecuted;
    if (mayBecomeReady) refuse("busy", "That call is not waiting for a client.");
    refuse("failed_precondition", "That call awaits no result.");
  }
  const schemas = new Map(Object.entries(openTurn(change).attempt.tools.outputSchemas ?? {}));
  if (errorText === undefined) requireOutput(schemas.get(toolCallOf(part).toolName), output);
  answerWait(change, wait);
  appendChunks(change, [
    errorText === undefined
      ? resultChunkOf(toolCallId, acceptFiles(change, output, user))
      : { type: "tool-output-error", toolCallId, errorText },
  ]);
  return {};
}

/**
 * Several pages may be able to run a client tool. The first to claim the call runs it, until the claim
 * expires.
 */
export function claimCall(
  change: Change,
  { toolCallId }: { toolCallId: string },
  { user }: Actor,
): { claimed: boolean } {
  const part = findCall(change, toolCallId);
  if (!part || isSettled(part)) return { claimed: false };
  requireMayAnswer(change, part, user);
  const id = clientWaitId(toolCallId);
  const wait = findOpenWait(change, "client", id) ?? newWait(change, "client", id, part);
  if ((wait.claimedUntil ?? 0) > change.now) return { claimed: false };
  change.records.waits.put({ ...wait, claimedUntil: change.now + FIXED_LIMITS.callClaimMs });
  syncWaits(change);
  return { claimed: true };
}

function requireMayAnswer(session: SessionData, part: ToolPart, user: User): void {
  if (WAIT_POLICIES.client.mayAnswer(session, user, toolCallOf(part))) return;
  refuse("forbidden", "That call is not a customer's to answer.");
}

/** Checks an output against a JSON Schema. A schema that zod cannot read accepts every output. */
export function requireOutput(jsonSchema: object | undefined, output: unknown): void {
  if (!jsonSchema) return;
  let schema: z.ZodType;
  try {
    schema = z.fromJSONSchema(jsonSchema as z.core.JSONSchema.JSONSchema);
  } catch {
    return;
  }
  parse(z.object({ output: schema }), { output });
}

/** In the output a stored file is only a URL, so the model is given the file beside it (F2). */
export function resultChunkOf(
  toolCallId: string,
  output: unknown,
  deferred?: { note?: string },
): Chunk {
  const note = deferred?.note;
  const files = nestedFiles(output).map((file) => ({ ...file, type: "file-url" }));
  const value = [{ type: "text", text: JSON.stringify(output) }, ...files];
  const withFiles = files.length > 0 ? { type: "content", value } : undefined;
  const modelOutput = (note ? withNote({ output, modelOutput: withFiles }, note) : withFiles) as
    | JSONValue
    | undefined;
  return {
    type: "tool-output-available",
    toolCallId,
    output,
    ...((modelOutput || deferred) && {
      providerMetadata: { stet: patched({}, { modelOutput, deferred }) },
    }),
  };
}
