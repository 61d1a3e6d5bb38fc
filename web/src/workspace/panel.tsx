import "./workspace.css";
import { ArrowLeft } from "lucide-react";
import { type ReactNode, use, useEffect, useRef } from "react";
import { IconButton } from "../ui/icon-button.tsx";
import { SidePanel } from "../ui/side-panel.tsx";
import { FilePage } from "./file-page.tsx";
import { Overview } from "./overview.tsx";
import { OpenPlaceContext, type Place } from "./place.ts";
import { TurnChanges } from "./turn-changes.tsx";
import { useFiles } from "./use-files.ts";

export default function WorkspacePanel({
  place,
  onClose,
}: {
  place: Place;
  onClose(): void;
}): ReactNode {
  const open = use(OpenPlaceContext);
  const page = useRef<HTMLDivElement>(null);
  // Held here, so that the list of files is not read again for each place.
  useFiles();
  const key = JSON.stringify(place);
  useEffect(() => {
    // The button that led here has gone, and the focus with it.
    if (key && document.activeElement === document.body) page.current?.focus();
  }, [key]);
  return (
    <SidePanel title="Files" size="wide" onClose={onClose}>
      <div key={key} ref={page} className="files" tabIndex={-1}>
        {place.kind !== "tree" && (
          <div className="toolbar">
            <IconButton icon={ArrowLeft} label="All files" onClick={() => open({ kind: "tree" })} />
            <h3 className="grow">
              {place.kind === "file" ? <code>{place.path}</code> : "What this turn changed"}
            </h3>
          </div>
        )}
        {place.kind === "tree" && <Overview />}
        {place.kind === "file" && <FilePage path={place.path} />}
        {place.kind === "turn" && <TurnChanges turnId={place.turnId} />}
      </div>
    </SidePanel>
  );
}
