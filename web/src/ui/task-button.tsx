import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { IconButton } from "./icon-button.tsx";
import { useTask } from "./use-task.ts";

interface Props extends Omit<ComponentProps<"button">, "onClick"> {
  task(): Promise<unknown>;
  /** Shown in place of its words until the task is done, which offline can be long. */
  waiting?: string;
}

export function TaskButton({ task, waiting, children, ...button }: Props): ReactNode {
  const once = useOnce(task);
  return (
    <button type="button" className="button" {...once} {...button}>
      {(once["aria-disabled"] && waiting) || children}
    </button>
  );
}

export function TaskIcon(props: Props & { icon: LucideIcon; label: string }): ReactNode {
  const { task, ...button } = props;
  return <IconButton {...useOnce(task)} {...button} />;
}

/**
 * Ignores clicks while the task runs, without being `disabled`, which would drop the focus. It also
 * ignores the second click of a double click, which lands on whatever took the first one's place.
 */
function useOnce(task: Props["task"]) {
  const { run, busy } = useTask();
  return {
    "aria-disabled": busy,
    onClick: ({ detail }: { detail: number }) => void (busy || detail > 1 || run(task)),
  };
}
