import { Ellipsis, PanelRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ConnectionStatus, PendingSend } from "stet/client";
import { Details } from "../details/details.tsx";
import { ContextButton } from "../model-input/context-button.tsx";
import { CrashButton } from "../recovery/crash-button.tsx";
import { ShareButton } from "../sharing/share-button.tsx";
import { Transcript } from "../transcript/transcript.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { useMedia } from "../ui/use-media.ts";
import { titleOf } from "../wording.ts";
import { Connection } from "./connection.tsx";
import { useControls, useView } from "./context.ts";
import { Dock } from "./dock.tsx";
import { ExportButton } from "./export-button.tsx";
import { SnapshotButton } from "./snapshot-button.tsx";

interface Props {
  lead: ReactNode;
  pending: PendingSend[];
  connection: ConnectionStatus;
  dev?: boolean;
}

/** What a screen reader is told, in place of every word as it streams. */
const ANNOUNCEMENTS = {
  idle: "Ready",
  running: "The assistant is replying",
  waiting: "The assistant is waiting for an answer",
  crashed: "",
};

export function OpenSession({ lead, pending, connection, dev }: Props): ReactNode {
  const { isOwner, canWrite, isOutside, status } = useControls();
  const [showsDetails, setShowsDetails] = useState(false);
  const [showsTools, setShowsTools] = useState(false);
  const isNarrow = useMedia("(max-width: 40rem)");
  const tools = (
    <div className="tools">
      {dev && isOwner && <CrashButton />}
      {!isOutside && <ContextButton />}
      {canWrite && <SnapshotButton />}
      {isOwner && <ShareButton />}
      {isOwner && <ExportButton />}
    </div>
  );
  return (
    <>
      <main className="page">
        <header className="page-header">
          {lead}
          <h1 className="clip">{titleOf(useView())}</h1>
          <Connection status={connection} />
          {isNarrow ? (
            <IconButton
              icon={Ellipsis}
              label="More"
              aria-expanded={showsTools}
              onClick={() => setShowsTools(!showsTools)}
            />
          ) : (
            tools
          )}
          <IconButton
            icon={PanelRight}
            label="State and effects"
            aria-expanded={showsDetails}
            onClick={() => setShowsDetails(!showsDetails)}
          />
        </header>
        {isNarrow && showsTools && tools}
        <Transcript pending={pending} />
        <Dock isOffline={connection !== "live"} />
        <p className="unseen" aria-live="polite">
          {ANNOUNCEMENTS[status]}
        </p>
      </main>
      {showsDetails && <Details onClose={() => setShowsDetails(false)} />}
    </>
  );
}
