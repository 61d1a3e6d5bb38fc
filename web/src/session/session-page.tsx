import "./session.css";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Client, SessionSummary, StetError } from "stet/client";
import { useSession } from "stet/react";
import type { Account } from "../account/account.ts";
import { useSignInAgain } from "../account/signed-in.tsx";
import { useOutgoing } from "../composer/outgoing.ts";
import { Unsent } from "../transcript/pending.tsx";
import { Splash } from "../ui/splash.tsx";
import { useTitle } from "../ui/use-title.ts";
import { wordsOf } from "../wording.ts";
import { Connection } from "./connection.tsx";
import { OpenSession } from "./open-session.tsx";
import { SessionProvider } from "./session-provider.tsx";
import { StartingDock } from "./starting-dock.tsx";
import { useKeptView } from "./use-kept-view.ts";
import { useReadMark } from "./use-read-mark.ts";

interface Props {
  id: string;
  client: Client;
  account: Account | null;
  /** Goes before the title. */
  lead: ReactNode;
  /** What the list of sessions says, if it has this one. */
  listed?: SessionSummary;
}

/** Connects to one session, and shows it, or why it cannot be shown. */
export function SessionPage({ id, client, account, lead, listed }: Props): ReactNode {
  const [attempt, setAttempt] = useState(0);
  const create = useOutgoing(id).some((outgoing) => outgoing.create);
  const session = useSession(client, id, { create, attempt });
  const [isNew] = useState(create);
  const view = useKeptView(session);
  const { pending, connection } = session;
  // The page stays as it is, with all that was typed, while its user signs in again.
  const hasExpired = account !== null && session.error?.code === "unauthenticated";
  const error = hasExpired ? null : session.error;
  useSignInAgain(hasExpired ? session.error : null);
  useTitle(error ? null : view?.title);
  // The team's list has a mark of its own, which `listed` does not tell of.
  useReadMark(
    session,
    account !== null && (account.side === "operator" || listed?.unread !== false),
  );
  useSecondTry(error?.code === "not_found", listed !== undefined, setAttempt);

  return (
    <SessionProvider
      id={id}
      client={client}
      userId={account?.id ?? null}
      actions={session}
      view={view}
    >
      {view && !error ? (
        <OpenSession lead={lead} pending={pending} connection={connection} dev={account?.dev} />
      ) : (
        <main className="page">
          <header className="page-header">
            {lead}
            <Connection status={connection} />
          </header>
          <div className="column" data-starting={isNew && !error}>
            <Unsent pending={pending} />
          </div>
          {isNew && !error && <StartingDock />}
          {error && <Closed error={error} isShare={account === null} />}
        </main>
      )}
    </SessionProvider>
  );
}

/** The list is how a closed page hears that it has been given access. Each listing earns one try. */
function useSecondTry(
  isClosed: boolean,
  isListed: boolean,
  setAttempt: (next: (attempt: number) => number) => void,
): void {
  const hasTried = useRef(false);
  useEffect(() => {
    if (!isListed) hasTried.current = false;
    if (!isClosed || !isListed || hasTried.current) return;
    hasTried.current = true;
    setAttempt((attempt) => attempt + 1);
  }, [isClosed, isListed, setAttempt]);
}

function Closed({ error, isShare }: { error: StetError; isShare: boolean }): ReactNode {
  if (isShare) {
    return (
      <Splash title="This link does not work">
        <p>It may have expired or been revoked. Ask the session’s owner for a new one.</p>
      </Splash>
    );
  }
  const isGone = error.code === "not_found";
  return (
    <Splash title="This session is not available">
      <p>{isGone ? "It was deleted, or it is not shared with you." : wordsOf(error)}</p>
    </Splash>
  );
}
