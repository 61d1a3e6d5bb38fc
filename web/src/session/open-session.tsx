import { Ellipsis, FolderOpen, PanelRight, Search } from "lucide-react";
import { lazy, type ReactNode, Suspense, use, useCallback, useRef, useState } from "react";
import type { ConnectionStatus, PendingSend } from "stet/client";
import { Fallback } from "../content/fallback.tsx";
import { LeaveButton } from "../desk/leave-button.tsx";
import { Details } from "../details/details.tsx";
import { ContextButton } from "../model-input/context-button.tsx";
import { CrashButton } from "../recovery/crash-button.tsx";
import { SchedulesButton } from "../schedules/schedules.tsx";
import { FindBar, ListSearchContext } from "../search/find-bar.tsx";
import { ShareButton } from "../sharing/share-button.tsx";
import { Transcript } from "../transcript/transcript.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { useMedia } from "../ui/use-media.ts";
import { ChildPanel } from "../waits/child-panel.tsx";
import { OpenChildContext } from "../waits/open-child.ts";
import { titleOf } from "../wording.ts";
import { OpenPlaceContext, type Place } from "../workspace/place.ts";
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

/** It is fetched, with its library for diffs, when it is first opened. */
const WorkspacePanel = lazy(() => import("../workspace/panel.tsx"));

/** What is open beside the chat. */
type Panel = Place | { kind: "details" } | { kind: "child"; sessionId: string };

/** What a screen reader is told, in place of every word as it streams. */
const ANNOUNCEMENTS = {
  idle: "Ready",
  running: "The assistant is replying",
  waiting: "The assistant is waiting",
  crashed: "",
};

export function OpenSession({ lead, pending, connection, dev }: Props): ReactNode {
  const { isOwner, canWrite, isOutside, status, role, userId } = useControls();
  const listSearch = use(ListSearchContext);
  const [search, setSearch] = useState(listSearch || null);
  const searchButton = useRef<HTMLButtonElement>(null);
  const [panel, setPanel] = useState<Panel | null>(null);
  const place = panel?.kind === "details" || panel?.kind === "child" ? null : panel;
  const openChild = useCallback((sessionId: string) => setPanel({ kind: "child", sessionId }), []);
  const close = (): void => setPanel(null);
  const [showsTools, setShowsTools] = useState(false);
  const isNarrow = useMedia("(max-width: 40rem)");
  const view = useView();
  // A guest who may write has the customer's role too, but their messages are marked, and the first is not theirs.
  const isGuest =
    view.messages.some(({ guest, author }) => guest && author === userId) ||
    (!view.hasMore && (view.messages[0]?.author ?? userId) !== userId);
  const isMember = role === "customer" ? isGuest : !isOwner;
  const tools = (
    <div className="tools">
      {dev && isOwner && <CrashButton />}
      {(!isOutside || view.workspace) && (
        <IconButton
          icon={FolderOpen}
          label="Files"
          aria-expanded={place !== null}
          onClick={() => setPanel(place ? null : { kind: "tree" })}
        />
      )}
      {!isOutside && <ContextButton />}
      {!isOutside && <SchedulesButton />}
      {canWrite && !isOutside && <SnapshotButton />}
      {isOwner && <ShareButton />}
      {(isOwner || role === "customer") && <ExportButton />}
      {isMember && userId && <LeaveButton userId={userId} />}
    </div>
  );
  return (
    <OpenPlaceContext value={setPanel}>
      <main className="page">
        <header className="page-header">
          {lead}
          <h1 className="clip">{titleOf(view)}</h1>
          <Connection status={connection} />
          <IconButton
            ref={searchButton}
            icon={Search}
            label="Search this session"
            aria-expanded={search !== null}
            onClick={() => setSearch(search === null ? "" : null)}
          />
          {isNarrow && !isOutside ? (
            <IconButton
              icon={Ellipsis}
              label="More"
              aria-expanded={showsTools}
              onClick={() => setShowsTools(!showsTools)}
            />
          ) : (
            tools
          )}
          {!isOutside && (
            <IconButton
              icon={PanelRight}
              label="State and effects"
              aria-expanded={panel?.kind === "details"}
              onClick={() => setPanel(panel?.kind === "details" ? null : { kind: "details" })}
            />
          )}
        </header>
        {isNarrow && showsTools && tools}
        {search !== null && (
          <FindBar
            initial={search}
            onClose={() => {
              setSearch(null);
              searchButton.current?.focus();
            }}
          />
        )}
        <OpenChildContext value={openChild}>
          <Transcript pending={pending} />
          <Dock isOffline={connection !== "live"} />
        </OpenChildContext>
        <p className="unseen" aria-live="polite">
          {ANNOUNCEMENTS[status]}
        </p>
      </main>
      {panel?.kind === "details" && !isOutside && <Details onClose={close} />}
      {panel?.kind === "child" && (
        <ChildPanel key={panel.sessionId} sessionId={panel.sessionId} onClose={close} />
      )}
      {place && (
        <Fallback
          to={
            <p className="notice" role="alert">
              The files could not be shown. Reload the page.
            </p>
          }
        >
          <Suspense>
            <WorkspacePanel place={place} onClose={close} />
          </Suspense>
        </Fallback>
      )}
    </OpenPlaceContext>
  );
}
