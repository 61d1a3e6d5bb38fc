import "./transcript.css";
import { ArrowDown, GitFork } from "lucide-react";
import type { ReactNode } from "react";
import { isFiring, type PendingSend, type View } from "stet/client";
import { useOutgoing } from "../composer/outgoing.ts";
import { Fold } from "../content/fold.tsx";
import { Cut } from "../model-input/cut.tsx";
import { ReceiptCard } from "../recovery/receipt-card.tsx";
import { useReceipts } from "../recovery/use-receipts.ts";
import { follow, sessionPath } from "../route.ts";
import { Firing } from "../schedules/firing.tsx";
import { useControls, useView } from "../session/context.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { count } from "../wording.ts";
import { Divider } from "./divider.tsx";
import { Continued, Ending } from "./ending.tsx";
import { MessageItem } from "./message.tsx";
import { Older } from "./older.tsx";
import { Unsent } from "./pending.tsx";
import { type Seam, seamsOf } from "./seams.ts";
import { type Entry, timelineOf } from "./timeline.ts";
import { useScroll } from "./use-scroll.ts";

export function Transcript({
  pending,
  label = "Transcript",
}: {
  pending: PendingSend[];
  label?: string;
}): ReactNode {
  const view = useView();
  const receipts = useReceipts(view);
  const oldestId = view.messages[0]?.id;
  const { id: sessionId, userId } = useControls();
  const unsent = [...pending, ...useOutgoing(sessionId)];
  const ownEdit = view.messages.slice(-2).find(({ editOf, author }) => editOf && author === userId);
  const { viewport, isAtEnd, toEnd } = useScroll(unsent.at(-1)?.id ?? ownEdit?.id);
  const newestId = view.messages.findLast(({ remembered }) => remembered)?.id;
  const seams = seamsOf(view.messages);
  return (
    <div className="transcript">
      <section ref={viewport} aria-label={label}>
        <div className="column">
          {view.hasMore && <Older key={oldestId} />}
          {!view.hasMore && view.forkedFrom && (
            <p className="ending">
              <GitFork />
              <span>
                This is a fork of{" "}
                <a href={sessionPath(view.forkedFrom)} onClick={follow}>
                  another session
                </a>
                .
              </span>
            </p>
          )}
          {view.messages.length + unsent.length === 0 ? (
            <p className="empty muted">There are no messages yet.</p>
          ) : (
            timelineOf(view, receipts).map((entry) => draw(entry, view, newestId, seams))
          )}
          <Unsent pending={pending} />
        </div>
      </section>
      {!isAtEnd && <IconButton icon={ArrowDown} label="Go to the newest message" onClick={toEnd} />}
    </div>
  );
}

/** `newestId` is the last message that the agent remembers. */
function draw(
  entry: Entry,
  view: View,
  newestId: string | undefined,
  seams: Map<string, Seam>,
): ReactNode {
  const { key } = entry;
  switch (entry.kind) {
    case "message": {
      const { message } = entry;
      if (isFiring(message)) return <Firing key={key} message={message} />;
      const { id } = message;
      const leftOut = view.context.leftOut.find(({ messageId }) => messageId === id)?.reason;
      return (
        <MessageItem
          key={key}
          message={message}
          isNewest={id === newestId}
          isAfterCrash={entry.isAfterCrash}
          turn={entry.turn}
          leftOut={leftOut}
          {...seams.get(id)}
        />
      );
    }
    case "ending": {
      const { turn, hasReply, tries } = entry;
      const isNewest =
        turn === view.turns.at(-1) &&
        !view.messages.some(({ turnId, forgottenBy }) => forgottenBy && turnId === turn.id) &&
        view.messages.some(
          ({ id, remembered, erased }) => remembered && !erased && id === turn.inputId,
        );
      return <Ending key={key} turn={turn} hasReply={hasReply} tries={tries} isNewest={isNewest} />;
    }
    case "cut":
      return <Cut key={key} summary={entry.summary} hasGap={view.context.gap === true} />;
    case "continued":
      return <Continued key={key} />;
    case "snapshot": {
      const { snapshot, isForgotten } = entry;
      const isHere = view.status === "idle" && snapshot.afterMessageId === (newestId ?? null);
      return <Divider key={key} snapshot={snapshot} isForgotten={isForgotten} isHere={isHere} />;
    }
    case "receipt":
      return <ReceiptCard key={key} receipt={entry.receipt} isSuperseded={entry.isSuperseded} />;
    case "other-versions": {
      const messages = entry.entries.filter(({ kind }) => kind === "message").length;
      return (
        <Fold key={key} label={`${count(messages, "message")} from other versions`}>
          <div className="other-versions">
            {entry.entries.map((inner) => draw(inner, view, newestId, seams))}
          </div>
        </Fold>
      );
    }
  }
}
