import { type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import type { ToolCall, User } from "../protocol/types.ts";
import { accessOf, mayDecide } from "../session/access.ts";
import type { SessionData } from "../session/change.ts";
import { isRunLive } from "../session/head.ts";
import { openTurn } from "../session/open-turn.ts";
import type { Wait, WaitKind } from "../session/waits.ts";

/** All that differs between kinds of wait. */
export interface WaitPolicy {
  /**
   * The id of the wait that an unsettled call in the draft needs now, or undefined if it needs none of this kind.
   * `isOpen` says whether a wait with that id is blocking already.
   */
  idFor(session: SessionData, part: ToolPart, isOpen: (id: string) => boolean): string | undefined;
  mayAnswer(session: SessionData, user: User, call: ToolCall): boolean;
  /**
   * What a send, a stop or a takeover does to the wait. A revert that forgets the call always cancels it.
   *
   * - `cancel`: it is cancelled.
   * - `background`: it is cancelled if the person may answer it, and otherwise moves to the background.
   * - `outlast`: it moves to the background. Only a stop by someone who may approve the call cancels it.
   */
  onInterrupt: "cancel" | "background" | "outlast";
  /** Whether the turn that it blocks ends when an input is next in the inbox, whoever sent that. */
  yieldsToInput: boolean;
  /** When a wait that opens now expires, or null for never. */
  deadline(session: SessionData, wait: Wait): number | null;
  /** Whether it flags the session in lists, keeps it from expiring, and is told to `onEvent`. */
  needsPerson: boolean;
}

/** A runner's `defer` report opens these, and a token or the child answers them. */
const TASK = {
  idFor: () => undefined,
  mayAnswer: () => false,
  onInterrupt: "outlast",
  deadline: (_, { task }) => task?.deadline ?? null,
  needsPerson: false,
} satisfies Partial<WaitPolicy>;

export const WAIT_POLICIES: Record<WaitKind, WaitPolicy> = {
  approval: {
    idFor(session, { state, approval }) {
      if (state !== "approval-requested") return undefined;
      // The reply answers an automatic request itself, in its next chunk.
      return approval.isAutomatic && isRunLive(session.head) ? undefined : approval.id;
    },
    mayAnswer: (session, user, call) => mayDecide(session, { user }, call),
    onInterrupt: "background",
    yieldsToInput: false,
    deadline: ({ now, settings: { approvalTimeoutMs } }) =>
      approvalTimeoutMs === null ? null : now + approvalTimeoutMs,
    needsPerson: true,
  },
  client: {
    idFor(session, part, isOpen) {
      if (part.providerExecuted) return undefined;
      const id = clientWaitId(part.toolCallId);
      const isLive = isRunLive(session.head);
      // A page may claim a call before anyone knows that it is a client's.
      return awaitsClient(session, part) || (isLive && isOpen(id)) ? id : undefined;
    },
    mayAnswer: (session, user, { toolName }) =>
      accessOf(session, { user })?.role !== "customer" ||
      session.settings.expose.has(`tool-${toolName}`),
    onInterrupt: "cancel",
    yieldsToInput: false,
    deadline: () => null,
    needsPerson: false,
  },
  deferred: { ...TASK, yieldsToInput: true },
  child: { ...TASK, yieldsToInput: false },
};

export function clientWaitId(toolCallId: string): string {
  return `client:${toolCallId}`;
}

/** Whether a client can give this call's result now. */
export function awaitsClient(session: SessionData, part: ToolPart): boolean {
  const isDeclared = openTurn(session).attempt.tools.client.includes(toolCallOf(part).toolName);
  if (part.state === "approval-responded") return isDeclared && part.approval.approved;
  // Until the run ends, a tool that was not declared may be one that the runner is running.
  return part.state === "input-available" && (isDeclared || !isRunLive(session.head));
}
