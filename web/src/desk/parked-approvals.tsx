import "./desk.css";
import "./parked-approvals.css";
import { Hourglass, ShieldQuestion } from "lucide-react";
import type { ReactNode } from "react";
import type { Message } from "stet/client";
import { ApproveOrDeny } from "../content/approve-or-deny.tsx";
import { Json } from "../content/json.tsx";
import { useJump } from "../search/use-jump.ts";
import { useControls, useNameOf, useView } from "../session/context.ts";
import { SCROLLS } from "../ui/scrolls.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { count, excerptOf, timeOf } from "../wording.ts";
import { ADDRESSES } from "./address.tsx";
import { type ApprovalRequest, openRequestsOf, saidBetween } from "./approval-requests.ts";

/**
 * O3. Approvals that the chat has moved on from. One tool's are together, with what people said
 * since, because a later one may be the same request again, or the asker may have changed their mind.
 */
export function ParkedApprovals(): ReactNode {
  const { role, isOutside } = useControls();
  const requests = openRequestsOf(useView());
  const isForStaff = ({ canDecide }: ApprovalRequest): boolean => isOutside && !canDecide;
  const shown = requests.filter((request) => !isForStaff(request));
  const byTool = [...Map.groupBy(shown, ({ call }) => call?.toolName)].filter(([, group]) =>
    group.some(({ parked }) => parked),
  );
  return (
    <>
      {byTool.length > 0 && (
        <section className="parked" aria-label="Open approvals" {...SCROLLS}>
          {byTool.map(([tool, group]) => (
            <ToolRequests key={tool} tool={tool} requests={group} />
          ))}
        </section>
      )}
      {role === "customer" && <WithStaff requests={requests.filter(isForStaff)} />}
    </>
  );
}

function ToolRequests(props: { tool?: string; requests: ApprovalRequest[] }): ReactNode {
  const { tool, requests } = props;
  const { messages } = useView();
  return (
    <div className="stack tight">
      <h2 className="row">
        <ShieldQuestion />
        <code className="clip">{tool}</code>
        <span className="badge" data-tone="warning">
          {count(requests.length, "open approval")}
        </span>
      </h2>
      {requests.length > 1 && (
        <p className="muted">Each one that is approved runs. They may be the same request.</p>
      )}
      <ol className="stack tight">
        {requests.map((request, index) => (
          <Request
            key={request.id}
            request={request}
            said={saidBetween(messages, request, requests[index + 1])}
          />
        ))}
      </ol>
    </div>
  );
}

function Request({ request, said }: { request: ApprovalRequest; said: Message[] }): ReactNode {
  const { id: approvalId, call, requestReason, askedBy, askedAt, messageId, canDecide } = request;
  const { command, userId } = useControls();
  const nameOf = useNameOf();
  const jump = useJump();
  return (
    <li className="stack tight">
      <div className="request stack tight">
        {JSON.stringify(call?.input) !== "{}" && <Json value={call?.input} whole />}
        {requestReason && <strong className="plain">{requestReason}</strong>}
        <div className="choices">
          <p className="grow muted">
            {request.waitId ? "A sub-agent asks" : askedBy ? `${nameOf(askedBy)} asked` : "Asked"}
            {askedAt !== undefined && ` · ${timeOf(askedAt)}`}
          </p>
          {canDecide && (
            <span className="row">
              <ApproveOrDeny approvalId={approvalId} />
            </span>
          )}
          {!canDecide && askedBy === userId && (
            <TaskButton task={() => command({ type: "withdraw-approval", approvalId })}>
              Withdraw
            </TaskButton>
          )}
        </div>
      </div>
      {askedAt === undefined && messageId && (
        <button type="button" className="button quiet" onClick={() => jump(messageId)}>
          Load all that was said since
        </button>
      )}
      {said.length > 0 && (
        <ol className="said" aria-label="Said since">
          {said.map((message) => (
            <li key={message.id}>
              <strong>{nameOf(message.author ?? "Assistant")}</strong>
              {message.to && <span className="muted"> ({ADDRESSES[message.to]})</span>}{" "}
              {excerptOf(message.parts)}
            </li>
          ))}
        </ol>
      )}
    </li>
  );
}

/** A customer is not told what the requests are, so they can only be taken back together. */
function WithStaff({ requests }: { requests: ApprovalRequest[] }): ReactNode {
  const { command } = useControls();
  if (requests.length === 0) return null;
  const withdraw = (): Promise<unknown> =>
    Promise.all(requests.map(({ id }) => command({ type: "withdraw-approval", approvalId: id })));
  const isOne = requests.length === 1;
  return (
    <div className="dock-line">
      <Hourglass />
      <p className="grow" role="status">
        {isOne ? "A request is" : `${requests.length} requests are`} waiting for a member of staff.
      </p>
      <TaskButton className="button quiet" task={withdraw}>
        {isOne ? "Withdraw it" : "Withdraw them"}
      </TaskButton>
    </div>
  );
}
