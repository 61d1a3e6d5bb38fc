import type { ReactNode } from "react";
import type { Effect } from "stet/client";
import { EFFECT_LABELS, Verdict } from "./verdict.tsx";

interface Props {
  effects: Effect[];
  /** Given where an effect of unknown outcome may be resolved. */
  onResolved?(): unknown;
}

const INPUT_CHARS = 300;

export function EffectList({ effects, onResolved }: Props): ReactNode {
  return (
    <ul className="rows">
      {effects.map((effect) => (
        <li key={effect.id} className="effect">
          <div className="row">
            <code className="clip grow">{effect.tool}</code>
            <span className="badge" data-tone={EFFECT_LABELS[effect.status][1]}>
              {EFFECT_LABELS[effect.status][0]}
            </span>
          </div>
          <code className="muted">{briefly(effect.input)}</code>
          {onResolved && <Verdict effect={effect} onSettled={onResolved} />}
        </li>
      ))}
    </ul>
  );
}

export function briefly(input: unknown): string {
  const text = JSON.stringify(input) ?? "";
  return text.length > INPUT_CHARS ? `${text.slice(0, INPUT_CHARS)}…` : text;
}
