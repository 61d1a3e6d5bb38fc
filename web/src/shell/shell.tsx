import "./shell.css";
import { Menu } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { useSessions } from "stet/react";
import type { Account } from "../account/account.ts";
import { useSignInAgain } from "../account/signed-in.tsx";
import type { UnsentPart } from "../composer/attachments.ts";
import { addOutgoing } from "../composer/outgoing.ts";
import { AttentionCount, listOptionsOf, useListChoice } from "../desk/inbox.tsx";
import { newId } from "../new-id.ts";
import { navigate, onNavigate, sessionPath } from "../route.ts";
import { ListSearchContext } from "../search/find-bar.tsx";
import { SessionPage } from "../session/session-page.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Logo } from "../ui/logo.tsx";
import { useMedia } from "../ui/use-media.ts";
import { NewSession } from "./new-session.tsx";
import { Sidebar } from "./sidebar.tsx";

interface Props {
  account: Account;
  sessionId: string | null;
}

/** The list of sessions beside the open one. On a narrow screen the list is a drawer. */
export function Shell({ account, sessionId }: Props): ReactNode {
  const list = useSessions(account.client);
  const [choice, choose] = useListChoice(account);
  const shown = useSessions(account.client, listOptionsOf(choice));
  const isWide = useMedia("(min-width: 52rem)");
  const [isDrawerOpen, setDrawerOpen] = useState(false);
  useSignInAgain(list.error);
  useEffect(() => onNavigate(() => setDrawerOpen(false)), []);

  function start(parts: UnsentPart[]): void {
    const id = newId();
    addOutgoing(id, { parts }, true);
    navigate(sessionPath(id));
  }

  const sidebar = (
    <Sidebar account={account} list={shown} choice={choice} choose={choose} openId={sessionId} />
  );
  const menu = !isWide && (
    <span className="menu">
      <IconButton icon={Menu} label="Show sessions" onClick={() => setDrawerOpen(true)} />
      {list.sessions?.some(({ id, unread }) => unread && id !== sessionId) && (
        <span className="unread" role="img" aria-label="Unread sessions" />
      )}
      {account.side === "operator" && <AttentionCount client={account.client} />}
    </span>
  );
  return (
    <div className="shell">
      {isWide && (
        <aside className="rail" aria-label="Stet">
          <p className="brand">
            <Logo size={24} /> Stet
          </p>
          {sidebar}
        </aside>
      )}
      {!isWide && isDrawerOpen && (
        <Dialog title="Stet" edge="left" onClose={() => setDrawerOpen(false)}>
          {sidebar}
        </Dialog>
      )}
      {sessionId === null ? (
        <NewSession account={account} lead={menu} onStart={start} />
      ) : (
        <ListSearchContext value={choice.q}>
          <SessionPage
            key={sessionId}
            id={sessionId}
            client={account.client}
            account={account}
            lead={menu}
            listed={list.sessions?.find(({ id }) => id === sessionId)}
          />
        </ListSearchContext>
      )}
    </div>
  );
}
