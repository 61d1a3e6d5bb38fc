import { Pencil, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Client, SessionSummary } from "stet/client";
import { follow, HOME, navigate, sessionPath } from "../route.ts";
import { Confirm } from "../ui/confirm.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { NameDialog } from "../ui/name-dialog.tsx";
import { timeOf, titleOf } from "../wording.ts";

interface Props {
  client: Client;
  session: SessionSummary;
  isOpen: boolean;
}

const STATUSES = { running: "Replying…", waiting: "Waiting for an answer", crashed: "Crashed" };
const TO_CUSTOMERS = { ...STATUSES, waiting: "Waiting", crashed: "Interrupted" };

export function SessionRow({ client, session, isOpen }: Props): ReactNode {
  const { id, status, role, updatedAt, user, needsAttention } = session;
  const [dialog, setDialog] = useState<"rename" | "delete" | null>(null);
  const close = (): void => setDialog(null);
  const title = titleOf(session);

  // It waits for a job or a child, and for no person.
  const isWorking = status === "waiting" && !needsAttention && role !== "customer";

  async function remove(): Promise<void> {
    await client.command(id, { type: "delete" });
    if (location.pathname === sessionPath(id)) navigate(HOME);
  }

  return (
    <li className="session-row">
      <a href={sessionPath(id)} aria-current={isOpen ? "page" : undefined} onClick={follow}>
        <span className="clip">{title}</span>
        {session.unread && !isOpen && <span className="unread" role="img" aria-label="Unread" />}
        <small
          className="clip"
          data-status={needsAttention ? "waiting" : isWorking ? "running" : status}
        >
          {isWorking && "Working…"}
          {status !== "idle" &&
            !isWorking &&
            (role === "customer" ? TO_CUSTOMERS : STATUSES)[status]}
          {status === "idle" && (needsAttention ? "Needs attention" : timeOf(updatedAt))}
          {(role === "writer" || role === "viewer") && " · Shared with you"}
          {user && <span className="muted"> · {user}</span>}
        </small>
      </a>
      {(role === "owner" || role === "operator") && (
        <span className="on-hover">
          <IconButton icon={Pencil} label={`Rename ${title}`} onClick={() => setDialog("rename")} />
          <IconButton icon={Trash2} label={`Delete ${title}`} onClick={() => setDialog("delete")} />
        </span>
      )}
      {dialog === "rename" && (
        <NameDialog
          title="Rename session"
          name={session.title ?? ""}
          onSave={(name) => client.command(id, { type: "rename", title: name })}
          onClose={close}
        />
      )}
      {dialog === "delete" && (
        <Confirm title="Delete this session?" verb="Delete" task={remove} onClose={close}>
          <p>“{title}” will be erased for everyone, with its snapshots. This cannot be undone.</p>
        </Confirm>
      )}
    </li>
  );
}
