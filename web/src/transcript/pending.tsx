import type { ReactNode } from "react";
import type { PendingSend } from "stet/client";
import { handBack } from "../composer/hand-back.ts";
import { Parts } from "../content/parts.tsx";
import { useControls } from "../session/context.ts";
import { wordsOf } from "../wording.ts";

/** A send that the server has not taken yet, or has refused. */
export function PendingItem({ send: { id, parts, error } }: { send: PendingSend }): ReactNode {
  const { id: sessionId, canWrite, retry, dismiss } = useControls();
  function edit(): void {
    handBack(sessionId, parts);
    dismiss(id);
  }
  return (
    <article className="message" data-role="user" data-own data-status="pending" aria-label="You">
      <header>
        <strong>You</strong>
        <span>{error ? "Not sent" : "Sending…"}</span>
      </header>
      <div className="body">
        <Parts parts={parts} />
      </div>
      {error && (
        <footer>
          <span className="refusal" role="alert">
            {wordsOf(error)}
          </span>
          <button type="button" className="button quiet" onClick={() => retry(id)}>
            Retry
          </button>
          {canWrite && (
            <button type="button" className="button quiet" onClick={edit}>
              Edit
            </button>
          )}
          <button type="button" className="button quiet" onClick={() => dismiss(id)}>
            Discard
          </button>
        </footer>
      )}
    </article>
  );
}
