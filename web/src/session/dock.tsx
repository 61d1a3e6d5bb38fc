import { Eye } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Composer } from "../composer/composer.tsx";
import { draftOf } from "../composer/hand-back.ts";
import { useSend } from "../composer/use-send.ts";
import { AUDIENCE_HINTS, type Audience, AudiencePicker, addressOf } from "../desk/audience.tsx";
import { HoldButtons, HoldNote } from "../desk/hold.tsx";
import { ParkedApprovals } from "../desk/parked-approvals.tsx";
import { CrashBanner } from "../recovery/crash-banner.tsx";
import { NextSchedule } from "../schedules/schedules.tsx";
import { useTask } from "../ui/use-task.ts";
import { BackgroundWaits } from "../waits/wait.tsx";
import { useControls, useView } from "./context.ts";
import { OpenApprovals } from "./open-approvals.tsx";
import { Queue } from "./queue.tsx";

const PLACEHOLDERS = {
  idle: undefined,
  running: "Queue a message",
  waiting: "Answer above, or write to decline",
  crashed: "Recover to go on",
};

/** All that stays in view below the transcript. */
export function Dock({ isOffline }: { isOffline: boolean }): ReactNode {
  const { id, status, role, canWrite, isOwner, isHeld, command } = useControls();
  const { approvals, waits } = useView();
  const [chosen, choose] = useState<Audience>("customer");
  const audience = role === "operator" ? chosen : undefined;
  const address = audience && addressOf(audience);
  const send = useSend();
  const stopping = useTask();
  const isCustomer = role === "customer";
  const onlyStores = isHeld || (audience !== undefined && audience !== "agent");
  const mayDecline = approvals.some(({ canDecide, parked }) => canDecide && !parked);
  // An operator's Esc must not deny a customer's request, and a customer's stop would only park it.
  const isBusy = status === "running" || (status === "waiting" && !audience && !isCustomer);
  const isWorking = waits.some(({ background }) => !background) && !mayDecline;
  const declinesNothing = status === "waiting" && (audience !== undefined || isWorking);
  const isOrdinary =
    onlyStores || declinesNothing || (isCustomer && status !== "running" && !mayDecline);
  const placeholder = isOrdinary ? undefined : PLACEHOLDERS[status];
  const stop = (): unknown => stopping.busy || stopping.run(() => command({ type: "stop" }));
  return (
    <div className="dock" data-to={address?.to}>
      <div className="dock-items">
        <NextSchedule />
        {status === "crashed" && <CrashBanner />}
        <OpenApprovals />
        <ParkedApprovals />
        <BackgroundWaits />
        <Queue />
        <HoldNote />
      </div>
      {(audience || (isOwner && isHeld)) && (
        <div className="desk-row">
          {audience && <AudiencePicker value={audience} onChange={choose} />}
          <HoldButtons />
        </div>
      )}
      {isOffline && stopping.busy && (
        <p className="dock-note" role="status">
          The reply will be stopped once the connection is back.
        </p>
      )}
      {canWrite ? (
        <Composer
          draftKey={draftOf(id, address?.to)}
          placeholder={placeholder ?? (audience && AUDIENCE_HINTS[audience])}
          disabled={status === "crashed" && !onlyStores && !isCustomer}
          onSend={(parts) => send({ parts, ...address })}
          onStop={isBusy ? stop : undefined}
        />
      ) : (
        <p className="read-only">
          <Eye /> You are following this session, and cannot change it.
        </p>
      )}
    </div>
  );
}
