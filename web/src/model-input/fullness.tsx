import type { ReactNode } from "react";
import type { ContextDetail } from "stet/client";

export function Fullness({ tokens, budgetTokens }: ContextDetail): ReactNode {
  return (
    <div className="fullness">
      <p className="row">
        <strong className="grow">{Math.ceil((100 * tokens) / budgetTokens)}% full</strong>
        <span className="muted">
          About {tokens.toLocaleString()} of {budgetTokens.toLocaleString()} tokens
        </span>
      </p>
      <progress aria-label="Context used" value={tokens} max={budgetTokens} />
    </div>
  );
}
