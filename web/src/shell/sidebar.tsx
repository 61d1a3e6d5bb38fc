import "./sidebar.css";
import { ExternalLink, LogOut, Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { UseSessions } from "stet/react";
import { type Account, signOut } from "../account/account.ts";
import { InboxPicker, type ListChoice } from "../desk/inbox.tsx";
import { CUSTOMER_HOME, follow, HOME, IS_CUSTOMER_TAB } from "../route.ts";
import { SearchBox } from "../search/search-box.tsx";
import { useSearchOn } from "../search/use-search-on.ts";
import { TaskButton, TaskIcon } from "../ui/task-button.tsx";
import { ThemeButton } from "../ui/theme-button.tsx";
import { wordsOf } from "../wording.ts";
import { ImportButton } from "./import-button.tsx";
import { SessionRow } from "./session-row.tsx";

interface Props {
  account: Account;
  list: UseSessions;
  choice: ListChoice;
  choose(to: Partial<ListChoice>): void;
  openId: string | null;
}

const EMPTY_INBOX = {
  all: "Your team’s sessions will be here.",
  needsAttention: "Nothing needs attention.",
  unread: "Nothing is unread.",
};

export function Sidebar({ account, list, choice, choose, openId }: Props): ReactNode {
  const searchesOn = useSearchOn(list, choice.q);
  return (
    <div className="sidebar">
      <div className="row">
        <a href={HOME} className="button grow" onClick={follow}>
          <Plus /> New session
        </a>
        {account.side !== "customer" && <ImportButton client={account.client} />}
      </div>
      <div className="stack tight">
        <SearchBox label="Search sessions" initial={choice.q} onSearch={(q) => choose({ q })} />
        {account.side === "operator" && (
          <InboxPicker client={account.client} choice={choice} choose={choose} />
        )}
      </div>
      <nav aria-label="Sessions">
        {list.error && <p className="muted small">{wordsOf(list.error)}</p>}
        <p className="muted small" role="status" aria-label="List">
          {!list.error && (searchesOn ? "Searching…" : noteOn(list, choice))}
        </p>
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
        {list.hasMore && !searchesOn && (
          <TaskButton className="button quiet" task={list.loadOlder}>
            {choice.q ? "Search" : "Show"} older sessions
          </TaskButton>
        )}
      </nav>
      {account.dev && (
        <a
          className="button quiet"
          href={IS_CUSTOMER_TAB ? "/" : CUSTOMER_HOME}
          target="_blank"
          rel="noopener"
        >
          Open the {IS_CUSTOMER_TAB ? "operator" : "customer"}’s side <ExternalLink />
        </a>
      )}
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

/** Why there are no rows, if there are none. */
function noteOn({ sessions, hasMore }: UseSessions, { list, filter, q }: ListChoice): string {
  if (sessions === null) return q && "Searching…";
  if (sessions.length > 0) return "";
  if (q) return hasMore ? "Nothing found in the newer sessions." : "Nothing found.";
  if (list === "mine") return "Your sessions will be here.";
  return EMPTY_INBOX[filter];
}
