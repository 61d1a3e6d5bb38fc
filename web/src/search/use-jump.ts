import { useEffect, useState } from "react";
import { useControls, useView } from "../session/context.ts";
import { useTask } from "../ui/use-task.ts";

export function elementIdOf(messageId: string): string {
  return `message-${messageId}`;
}

/** Gives a function that scrolls to a message and focuses it, loading older pages until it is there. */
export function useJump(): (messageId: string) => void {
  const { loadOlder } = useControls();
  const { messages, hasMore } = useView();
  const { run } = useTask();
  const [target, setTarget] = useState<{ id: string } | null>(null);
  const oldestId = messages[0]?.id;
  useEffect(() => {
    if (!target || !oldestId) return;
    const element = document.getElementById(elementIdOf(target.id));
    if (!element && hasMore) return void run(loadOlder);
    setTarget(null);
    element?.closest("details")?.setAttribute("open", "");
    // The transcript first takes a frame to keep its place under the pages that came.
    requestAnimationFrame(() =>
      requestAnimationFrame(() => {
        element?.scrollIntoView({ block: "start" });
        element?.focus({ preventScroll: true });
      }),
    );
  }, [target, oldestId, hasMore, loadOlder, run]);
  return (id) => setTarget({ id });
}
