import * as z from "zod";
import { currentStep } from "../../core/fold/fold-part.ts";
import { draftOf } from "../../core/fold/reduce.ts";
import { isToolPart } from "../../core/fold/tool-parts.ts";
import type { Message, Part } from "../../core/protocol/types.ts";
import type { CallAnswer, Conversation } from "../conversation/conversation.ts";

/** A client's copy of a reply. Only its answers are taken; the rest says what it need not be sent. */
export const copySchema = z.object({
  id: z.string(),
  parts: z.array(
    z.object({
      type: z.string(),
      text: z.string().optional(),
      state: z.string().optional(),
      toolCallId: z.string().optional(),
      input: z.unknown().optional(),
      rawInput: z.string().optional().catch(undefined),
      approval: z
        .object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() })
        .optional(),
      output: z.unknown().optional(),
      errorText: z.string().optional(),
    }),
  ),
});

export type Copy = z.infer<typeof copySchema>;

/** The decisions and results that the copy holds for calls that are still open. */
export function answersIn(copy: Copy, reply: Message, chat: Conversation): CallAnswer[] {
  const open = draftOf(chat.view)?.id === reply.id ? chat.openCalls : [];
  return open.flatMap(({ toolCallId, state }) => {
    const uses = copy.parts.filter((part) => part.toolCallId === toolCallId);
    const stored = reply.parts.filter((part) => isToolPart(part) && part.toolCallId === toolCallId);
    // A provider may use an id again, and the answer to the earlier call is none to this one (E5).
    const part = uses.length < stored.length ? undefined : uses.at(-1);
    if (!part) return [];
    const { id: approvalId = "", approved, reason } = part.approval ?? {};
    const answers: CallAnswer[] = [];
    if (state === "approval-requested") {
      if (approved === undefined) return [];
      answers.push({ type: "approve", approvalId, approved, reason, input: part.input });
    }
    if (part.state === "output-available") {
      answers.push({ type: "tool-result", toolCallId, output: part.output ?? null });
    } else if (part.state === "output-error") {
      answers.push({ type: "tool-result", toolCallId, errorText: part.errorText ?? "It failed." });
    }
    return answers;
  });
}

/**
 * The stored parts that the client has, with those of its last step as it has them. The two are
 * lined up at the client's last call, since its copy may begin with an earlier attempt.
 */
export function heldParts(copy: Copy, { parts }: Message): Part[] {
  const isCall = (part: object): boolean => "toolCallId" in part && part.toolCallId === callId;
  const callId = copy.parts.findLast(({ toolCallId }) => toolCallId)?.toolCallId;
  const theirs = copy.parts.findLastIndex(isCall);
  const ours = parts.slice(0, theirs + 1).findLastIndex(isCall);
  const aligned = copy.parts.slice(ours < 0 ? 0 : theirs - ours) as Part[];
  const lastStep = currentStep(aligned);
  return parts.slice(0, aligned.length).map((part, index) => {
    const mayDiffer = index >= lastStep && "state" in part && aligned[index]?.type === part.type;
    return mayDiffer ? ({ ...part, approval: undefined, ...aligned[index] } as Part) : part;
  });
}
