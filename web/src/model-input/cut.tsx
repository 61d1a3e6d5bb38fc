import "./model-input.css";
import { ChevronRight, Scissors } from "lucide-react";
import type { ReactNode } from "react";
import { Prose } from "../content/prose.tsx";
import { RestoreButton } from "./restore-button.tsx";

/** Where the history that the model gets word for word starts. */
export function Cut({ summary, hasGap }: { summary: string | null; hasGap: boolean }): ReactNode {
  if (summary === null) {
    return (
      <section className="cut" aria-label="Start of what the model gets">
        <header>
          <Scissors /> The model no longer gets the messages above.
          <RestoreButton isRestored={({ firstMessageId }) => firstMessageId === null} />
        </header>
      </section>
    );
  }
  return (
    <details className="cut">
      <summary>
        <ChevronRight /> The model gets a summary in place of the messages above
        {hasGap && (
          <span className="badge" data-tone="warning">
            It does not cover all of them
          </span>
        )}
      </summary>
      <section aria-label="Summary">
        <Prose text={summary} isPartial={false} />
      </section>
    </details>
  );
}
