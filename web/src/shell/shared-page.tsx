import { type ReactNode, useMemo } from "react";
import { createClient } from "stet/client";
import { API_URL } from "../account/account.ts";
import { SessionPage } from "../session/session-page.tsx";
import { Logo } from "../ui/logo.tsx";

/** A session as the holder of a share link sees it: live, read-only, and with no account. */
export function SharedPage({ sessionId, token }: { sessionId: string; token: string }): ReactNode {
  const client = useMemo(() => createClient({ url: API_URL, token }), [token]);
  return (
    <div className="shell">
      <SessionPage id={sessionId} client={client} account={null} lead={<Logo size={24} />} />
    </div>
  );
}
