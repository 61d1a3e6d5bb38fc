import type { ReactNode } from "react";
import { SignedIn } from "./account/signed-in.tsx";
import { Senders } from "./composer/senders.tsx";
import { useRoute } from "./route.ts";
import { SharedPage } from "./shell/shared-page.tsx";
import { Shell } from "./shell/shell.tsx";

export function App(): ReactNode {
  const { sessionId, shareToken } = useRoute();
  if (sessionId !== null && shareToken !== null) {
    return <SharedPage key={sessionId + shareToken} sessionId={sessionId} token={shareToken} />;
  }
  return (
    <SignedIn>
      {(account) => (
        <Senders client={account.client}>
          <Shell account={account} sessionId={sessionId} />
        </Senders>
      )}
    </SignedIn>
  );
}
