import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { Message } from "stet/client";
import { useControls } from "../session/context.ts";
import { TaskIcon } from "../ui/task-button.tsx";

/** The version that this page asked for. It is drawn elsewhere, so the focus has to follow it. */
let wanted: { messageId: string; step: number } | null = null;

/** "‹ 2 / 3 ›" on the version that the agent remembers. The others say only which they are. */
export function Versions({ message }: { message: Message }): ReactNode {
  const { id, versions = [], remembered } = message;
  const { command, isOwner, isHeld, status } = useControls();
  const group = useRef<HTMLFieldSetElement>(null);
  useEffect(() => {
    if (!remembered || wanted?.messageId !== id) return;
    const buttons = Array.from(group.current?.querySelectorAll("button") ?? []);
    (wanted.step < 0 ? buttons : buttons.toReversed()).find(({ disabled }) => !disabled)?.focus();
    wanted = null;
  }, [id, remembered]);
  if (versions.length < 2) return null;

  const at = versions.indexOf(id);
  const label = `Version ${at + 1} of ${versions.length}`;
  if (!isOwner || !remembered) return <p>{label}</p>;
  function stepper(step: number) {
    const messageId = versions[at + step];
    return {
      disabled: messageId === undefined || status !== "idle" || isHeld,
      async task(): Promise<void> {
        if (messageId === undefined) return;
        wanted = { messageId, step };
        await command({ type: "switch", messageId });
      },
    };
  }
  return (
    <fieldset ref={group} className="versions" aria-label={label}>
      <TaskIcon icon={ChevronLeft} label="Previous version" {...stepper(-1)} />
      {at + 1} / {versions.length}
      <TaskIcon icon={ChevronRight} label="Next version" {...stepper(1)} />
    </fieldset>
  );
}
