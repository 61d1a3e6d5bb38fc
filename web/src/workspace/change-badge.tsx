import type { ReactNode } from "react";

const CHANGES = {
  added: ["Added", "good"],
  changed: ["Changed", "busy"],
  removed: ["Removed", "bad"],
};

export function ChangeBadge({ change }: { change: keyof typeof CHANGES }): ReactNode {
  const [label, tone] = CHANGES[change];
  return (
    <span className="badge" data-tone={tone}>
      {label}
    </span>
  );
}
