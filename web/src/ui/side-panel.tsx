import "./side-panel.css";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { Dialog } from "./dialog.tsx";
import { IconButton } from "./icon-button.tsx";
import { useMedia } from "./use-media.ts";

interface Props {
  title: string;
  /** `wide` has room for code. */
  size?: "wide";
  onClose(): void;
  children: ReactNode;
}

/** A column beside the transcript where there is room, and a sheet over it where there is not. */
export function SidePanel({ title, size, onClose, children }: Props): ReactNode {
  return useMedia("(min-width: 72rem)") ? (
    <aside className="side-panel" data-size={size} aria-label={title}>
      <header className="page-header">
        <h2>{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <div className="panel-body">{children}</div>
    </aside>
  ) : (
    <Dialog title={title} edge="right" size={size} onClose={onClose}>
      <div className="panel-body">{children}</div>
    </Dialog>
  );
}
