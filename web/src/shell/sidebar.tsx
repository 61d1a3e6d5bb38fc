import "./sidebar.css";
import { LogOut, Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { UseSessions } from "stet/react";
import { type Account, signOut } from "../account/account.ts";
import { follow } from "../route.ts";
import { TaskButton, TaskIcon } from "../ui/task-button.tsx";
import { ThemeButton } from "../ui/theme-button.tsx";
import { wordsOf } from "../wording.ts";
import { ImportButton } from "./import-button.tsx";
import { SessionRow } from "./session-row.tsx";

interface Props {
  account: Account;
  list: UseSessions;
  openId: string | null;
}

export function Sidebar({ account, list, openId }: Props): ReactNode {
  return (
    <div className="sidebar">
      <div className="row">
        <a href="/" className="button grow" onClick={follow}>
          <Plus /> New session
        </a>
        <ImportButton client={account.client} />
      </div>
      <nav aria-label="Sessions">
        {list.error && <p className="muted small">{wordsOf(list.error)}</p>}
        {list.sessions?.length === 0 && <p className="muted small">Your sessions will be here.</p>}
        <ul>
          {list.sessions?.map((session) => (
            <SessionRow
              key={session.id}
              client={account.client}
              session={session}
              isOpen={session.id === openId}
            />
          ))}
        </ul>
        {list.hasMore && (
          <TaskButton className="button quiet" task={list.loadOlder}>
            Show older sessions
          </TaskButton>
        )}
      </nav>
      <footer>
        <p>
          <strong className="clip">{account.id}</strong>
          <span className="clip muted">
            {account.model === "demo" ? "Scripted demo model" : account.model}
          </span>
        </p>
        <ThemeButton />
        {!account.dev && <TaskIcon icon={LogOut} label="Sign out" task={() => signOut(account)} />}
      </footer>
    </div>
  );
}
