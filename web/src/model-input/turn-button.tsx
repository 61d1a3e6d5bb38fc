import "./model-input.css";
import { Info } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Usage } from "stet/client";
import { Fold } from "../content/fold.tsx";
import { useControls, useView } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { useRead } from "../ui/use-read.ts";
import { Prompt } from "./prompt.tsx";

const TITLE = "What the model was given";

const COUNTS: [Exclude<keyof Usage, "estimated">, label: string][] = [
  ["inputTokens", "Tokens in"],
  ["cacheReadTokens", "Read from the cache"],
  ["cacheWriteTokens", "Written to the cache"],
  ["outputTokens", "Tokens out"],
  ["reasoningTokens", "Spent on reasoning"],
];

/** Opens what a reply's turn was given, and what it cost. */
export function TurnButton({ turnId }: { turnId: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={Info} label={TITLE} onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title={TITLE} size="wide" onClose={() => setOpen(false)}>
          <Cost turnId={turnId} />
          <Given turnId={turnId} />
        </Dialog>
      )}
    </>
  );
}

function Cost({ turnId }: { turnId: string }): ReactNode {
  const {
    usage = {},
    usageByModel = {},
    model,
  } = useView().turns.find(({ id }) => id === turnId) ?? {};
  const counts = COUNTS.filter(([field]) => usage[field]);
  const hasSeveral = Object.keys(usageByModel).length > 1;
  return (
    <section className="stack tight" aria-label="Cost">
      <dl className="figures">
        {model && !hasSeveral && (
          <div>
            <dt>Model</dt>
            <dd>{model}</dd>
          </div>
        )}
        {counts.map(([field, label]) => (
          <div key={field}>
            <dt>{label}</dt>
            <dd>{usage[field]?.toLocaleString()}</dd>
          </div>
        ))}
      </dl>
      {hasSeveral && (
        <ul className="rows models" aria-label="Models">
          {Object.entries(usageByModel).map(([id, { inputTokens = 0, outputTokens = 0 }]) => (
            <li key={id} className="row">
              <span className="grow">{id}</span>
              <span className="muted small">
                {inputTokens.toLocaleString()} in, {outputTokens.toLocaleString()} out
              </span>
            </li>
          ))}
        </ul>
      )}
      {counts.length === 0 && <p className="muted">No cost was reported for this reply.</p>}
      {usage.estimated && (
        <p className="muted">The reply was cut off, so part of this is an estimate.</p>
      )}
    </section>
  );
}

function Given({ turnId }: { turnId: string }): ReactNode {
  const { query } = useControls();
  const given = useRead(() => query({ type: "turn-context", turnId }), turnId);
  if (!given) return null;
  return (
    <>
      {given.instructions && (
        <Fold label="Instructions">
          <p className="plain given">{given.instructions}</p>
        </Fold>
      )}
      <Prompt prompt={given.prompt} />
    </>
  );
}
