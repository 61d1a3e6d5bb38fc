import "./details.css";
import type { ReactNode } from "react";
import { Json } from "../content/json.tsx";
import { useView } from "../session/context.ts";
import { SidePanel } from "../ui/side-panel.tsx";
import { Ledger } from "./ledger.tsx";

export function Details({ onClose }: { onClose(): void }): ReactNode {
  return (
    <SidePanel title="State and effects" onClose={onClose}>
      <div className="details">
        <section aria-label="State">
          <h3>State</h3>
          <p className="muted">What the agent keeps besides messages. A revert restores it.</p>
          <Json value={useView().state} />
        </section>
        <section aria-label="Effects">
          <h3>Effects</h3>
          <p className="muted">What the agent did outside the session. A revert cannot undo it.</p>
          <Ledger />
        </section>
      </div>
    </SidePanel>
  );
}
