import "./tool-card.css";
import { ShieldQuestion, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { EffectStatus, View } from "stet/client";
import { type ToolPart, toolNameOf } from "../desk/approval-requests.ts";
import { EFFECT_LABELS, Verdict } from "../details/verdict.tsx";
import { useControls, useNameOf, useView } from "../session/context.ts";
import { childOf, EndedChild, WaitDetails } from "../waits/wait.tsx";
import { ApproveOrDeny } from "./approve-or-deny.tsx";
import { Fold } from "./fold.tsx";
import { Json } from "./json.tsx";

const SUBJECT_CHARS = 120;

const STATES: Record<ToolPart["state"], [label: string, tone: string]> = {
  "input-streaming": ["Preparing", "busy"],
  "input-available": ["Running", "busy"],
  "approval-requested": ["Needs approval", "warning"],
  "approval-responded": ["Approved", "busy"],
  "output-available": ["Done", "good"],
  "output-error": ["Failed", "bad"],
  "output-denied": ["Denied", "plain"],
};

export function ToolCard({ part }: { part: ToolPart }): ReactNode {
  const name = toolNameOf(part);
  const isAsking = part.state === "approval-requested" && !isParked(part);
  const view = useView();
  const wait = view.waits.find(({ toolCallId }) => toolCallId === part.toolCallId);
  const output = isParked(part) || wait ? undefined : part.output;
  const named = view.effects.find(({ id }) => id === part.effectId);
  // A call that awaits or lacks an approval names only the earlier effect that it would repeat.
  const effect = isParked(part) || (part.approval && !part.approval.approved) ? undefined : named;
  const [label, tone] = effect && !part.replayed ? outcomeOf(part, effect) : stateOf(part, view);
  // An error is what the agent was told then. The effect may have been settled since.
  const isOutdated = effect !== undefined && (effect.status !== "failed" || effect.settledBy);
  // A child's error is worded for the agent. Its transcript tells a person what happened.
  const isFolded = isOutdated || childOf(part) !== undefined;
  const isDeniedRepeat = part.state === "output-denied" && named !== undefined;
  const hasInput = part.input !== undefined && JSON.stringify(part.input) !== "{}";
  return (
    <fieldset className="tool-card" data-asking={isAsking} aria-label={`Tool ${name}`}>
      <header className="row">
        {isAsking ? <ShieldQuestion /> : <Wrench />}
        <code className="clip">{name}</code>
        <span className="clip grow muted">{!isAsking && subjectOf(part.input)}</span>
        <span className="badge" data-tone={tone}>
          {label}
        </span>
      </header>
      {hasInput && isAsking && <Json value={part.input} whole />}
      {!isAsking && (hasInput || output !== undefined) && (
        <Fold label={output === undefined ? "Input" : "Input and result"}>
          <Json value={part.input} />
          {output !== undefined && <Json value={output} />}
        </Fold>
      )}
      {isAsking && part.approval.requestReason && (
        <p className="plain warning">{part.approval.requestReason}</p>
      )}
      {part.replayed && (
        <p className="muted">The same call was done before. The agent got that result.</p>
      )}
      {isDeniedRepeat && (
        <p className="muted">The same call was made before, and that is not undone.</p>
      )}
      {part.errorText && !isFolded && <p className="plain muted">{part.errorText}</p>}
      {part.errorText && isFolded && (
        <Fold label="What the agent was told">
          <p className="plain muted">{part.errorText}</p>
        </Fold>
      )}
      {wait ? <WaitDetails wait={wait} /> : <EndedChild part={part} />}
      {effect && <Verdict effect={effect} />}
      {part.approval && <Decision approval={part.approval} />}
    </fieldset>
  );
}

/** A child that failed or was cancelled did run, and may have done part of its task. */
function outcomeOf(
  part: ToolPart,
  { status, settledBy }: EffectStatus,
): [label: string, tone: string] {
  const isUnfinished = status === "failed" && !settledBy && childOf(part);
  return isUnfinished ? ["Did not finish", "bad"] : EFFECT_LABELS[status];
}

/** The first text in a call's input, such as a path or a query, tells it from the other calls of its tool. */
function subjectOf(input: unknown): string | undefined {
  const values = typeof input === "object" && input !== null ? Object.values(input) : [];
  return values.find((value) => typeof value === "string")?.slice(0, SUBJECT_CHARS);
}

/** O3. Such a call never ran. If it is approved, it runs as a new call in a later reply. */
function isParked(part: ToolPart): boolean {
  // An outside reader gets no result, and no `approval` either.
  if (part.state === "approval-requested") return !part.approval;
  return (
    part.state === "output-available" && !!part.resultProviderMetadata?.stet?.pendingApprovalId
  );
}

/** What has become of a parked call since. An outside reader is not told which request was its. */
function fateOf(part: ToolPart, { approvals, messages, status }: View): string {
  const metadata = part.state === "output-available" ? part.resultProviderMetadata : undefined;
  const approvalId = metadata?.stet?.pendingApprovalId;
  const isOpen = approvals.some(({ id, parked }) => {
    if (approvalId || !parked) return parked && id === approvalId;
    return !parked.call || parked.call.toolCallId === part.toolCallId;
  });
  if (isOpen) return "Left for a later decision";
  const resumed = messages
    .flatMap(({ parts }) => parts.filter((other) => "toolCallId" in other))
    .findLast((other) => other !== part && approvalId && other.approval?.id === approvalId);
  if (resumed) return resumed.approval?.approved ? "Approved later" : "Denied later";
  // While the session is busy, a call that was decided may be waiting for its turn.
  return approvalId && status === "idle" ? "Withdrawn" : "No longer waiting";
}

/** A call that was cut off may have taken effect, so it must not read as one that failed. */
function stateOf(part: ToolPart, view: View): [label: string, tone: string] {
  if (view.waits.some(({ toolCallId }) => toolCallId === part.toolCallId))
    return STATES["input-available"];
  if (isParked(part)) return [fateOf(part, view), "plain"];
  if (part.replayed) return ["Did not run", "plain"];
  if (part.state === "output-error" && part.resultProviderMetadata?.stet?.interrupted) {
    return ["Interrupted", "warning"];
  }
  const isPartial = part.state === "output-available" && part.preliminary;
  return STATES[isPartial ? "input-available" : part.state];
}

function Decision({ approval }: { approval: NonNullable<ToolPart["approval"]> }): ReactNode {
  const { id: approvalId, approved, reason } = approval;
  const nameOf = useNameOf();
  const { canWrite } = useControls();
  const { canDecide, decidedBy } = useView().approvals.find(({ id }) => id === approvalId) ?? {};

  if (canDecide && canWrite) {
    return (
      <footer className="choices">
        <ApproveOrDeny approvalId={approvalId} />
      </footer>
    );
  }
  if (approved === undefined) return <p className="muted">Waiting for someone who may decide.</p>;
  return (
    <p className="muted">
      {decidedBy && `${nameOf(decidedBy)} ${approved ? "approved" : "denied"} this. `}
      {reason}
    </p>
  );
}
