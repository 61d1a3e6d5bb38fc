import "./inbox.css";
import { type ReactNode, useState } from "react";
import type { Client, ListOptions } from "stet/client";
import { useSessions } from "stet/react";
import type { Account } from "../account/account.ts";
import { Segments } from "../ui/segments.tsx";

type Filter = "all" | "needsAttention" | "unread";

/** Which list the sidebar shows. */
export interface ListChoice {
  list: "mine" | "inbox";
  filter: Filter;
  q: string;
}

const KEY = "stet.list";
const FILTERS: Record<Filter, string> = {
  all: "All",
  needsAttention: "Needs attention",
  unread: "Unread",
};

/** The choice of list outlasts a reload. What was searched for does not. */
export function useListChoice(account: Account): [ListChoice, (to: Partial<ListChoice>) => void] {
  const [choice, setChoice] = useState<ListChoice>(() => {
    const list = sessionStorage.getItem(KEY) ?? (account.dev ? "mine" : "inbox");
    const isInbox = account.side === "operator" && list === "inbox";
    return { list: isInbox ? "inbox" : "mine", filter: "all", q: "" };
  });
  function choose(to: Partial<ListChoice>): void {
    if (to.list) sessionStorage.setItem(KEY, to.list);
    setChoice((old) => ({ ...old, ...to }));
  }
  return [choice, choose];
}

export function listOptionsOf({ list, filter, q }: ListChoice): ListOptions {
  const team = list === "inbox" && { team: true, ...(filter !== "all" && { [filter]: true }) };
  return { ...team, ...(q && { q }) };
}

interface Props {
  client: Client;
  choice: ListChoice;
  choose(to: Partial<ListChoice>): void;
}

/** Lets an operator choose between their own sessions and their team's. */
export function InboxPicker({ client, choice, choose }: Props): ReactNode {
  const inbox = (
    <>
      Inbox <AttentionCount client={client} />
    </>
  );
  return (
    <>
      <Segments
        label="List"
        options={{ mine: "Mine", inbox }}
        value={choice.list}
        onChange={(list) => choose({ list })}
      />
      {choice.list === "inbox" && (
        <Segments
          label="Filter"
          options={FILTERS}
          value={choice.filter}
          onChange={(filter) => choose({ filter })}
          isQuiet
        />
      )}
    </>
  );
}

export function AttentionCount({ client }: { client: Client }): ReactNode {
  const { sessions, hasMore } = useSessions(client, { team: true, needsAttention: true });
  if (!sessions || (sessions.length === 0 && !hasMore)) return null;
  const number = `${sessions.length}${hasMore ? "+" : ""}`;
  return (
    <span className="attention-count" role="img" aria-label={`Needing attention: ${number}`}>
      {number}
    </span>
  );
}
