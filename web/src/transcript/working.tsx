import { type ReactNode, useState } from "react";
import type { Message, View } from "stet/client";
import { toolNameOf } from "../desk/approval-requests.ts";
import { useControls, useView } from "../session/context.ts";
import { TimelineButton } from "../trace/timeline-button.tsx";
import { useNow } from "../ui/use-now.ts";
import { count, durationOf } from "../wording.ts";

type Activity = NonNullable<View["activity"]>;

const QUIET_MS = 10_000;

/** Says what the open turn is doing, and for how long (X1). */
export function Working({ message: { parts, turnId } }: { message: Message }): ReactNode {
  const { role, isOutside } = useControls();
  const { status, activity, turns } = useView();
  const now = useNow();
  const [heard, setHeard] = useState({ parts, at: now });
  if (heard.parts !== parts) setHeard({ parts, at: Date.now() });
  const awaitsPerson = status === "waiting" && parts.some(isAsking);
  if (!activity || awaitsPerson) return null;

  const quietMs = now - Math.max(heard.at, activity.since);
  const turnMs = now - (turns.find(({ id }) => id === turnId)?.startedAt ?? now);
  const isOneStretch = turnMs - (now - activity.since) < QUIET_MS;
  return (
    <p className="activity" data-kind={activity.kind}>
      <span className="working" role="img" aria-label="Replying" />
      {role === "customer" ? (
        quietMs >= QUIET_MS && "Still working on it."
      ) : (
        <span>
          {wordsFor(activity, parts, now, quietMs)}
          {!isOneStretch && ` · ${durationOf(turnMs)} in all`}
        </span>
      )}
      {turnId !== null && !isOutside && <TimelineButton turnId={turnId} />}
    </p>
  );
}

function isAsking(part: Message["parts"][number]): boolean {
  return "toolCallId" in part && part.state === "approval-requested";
}

function wordsFor(
  activity: Activity,
  parts: Message["parts"],
  now: number,
  quietMs: number,
): string {
  const time = durationOf(now - activity.since);
  switch (activity.kind) {
    case "model": {
      if (quietMs >= QUIET_MS) {
        return `No word from the model for ${durationOf(quietMs)}. It may be busy. You can wait, or stop it`;
      }
      return `${parts.at(-1)?.type === "text" ? "Writing" : "Thinking"} · ${time}`;
    }
    case "tool": {
      const running = parts
        .filter((part) => "toolCallId" in part)
        .filter(
          (part) =>
            /^(input-available|approval-responded)$/.test(part.state) ||
            ("preliminary" in part && part.preliminary),
        );
      const [only] = running;
      const what =
        only && running.length === 1
          ? toolNameOf(only)
          : count(Math.max(running.length, 1), "tool");
      return `Running ${what} · ${time}`;
    }
    case "retry": {
      const leftMs = (activity.until ?? now) - now;
      return `The model did not answer. Trying again ${leftMs > 0 ? `in ${durationOf(leftMs + 999)}` : "now"}`;
    }
    case "summary":
      return `Summarising earlier work to make room · ${time}`;
    case "memory":
      return `Waiting for the server to have room · ${time}`;
    case "wait":
      return `Waiting for a result · ${time}`;
  }
}
