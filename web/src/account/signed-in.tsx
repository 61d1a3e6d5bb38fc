import { createContext, type ReactNode, use, useCallback, useEffect, useState } from "react";
import { Splash } from "../ui/splash.tsx";
import { wordsOf } from "../wording.ts";
import { type Account, resume } from "./account.ts";
import { SignIn } from "./sign-in.tsx";

const RecheckContext = createContext(() => {});

/** Shows its children once the Worker knows who is asking, and asks for a token until then. */
export function SignedIn({ children }: { children(account: Account): ReactNode }): ReactNode {
  const [answer, setAnswer] = useState<Account | Error | null>();
  const check = useCallback(() => void resume().then(setAnswer, setAnswer), []);
  useEffect(check, [check]);

  if (answer === undefined) return null;
  if (answer === null) return <SignIn onSignedIn={setAnswer} />;
  if (answer instanceof Error) {
    return (
      <main className="page">
        <Splash title="Stet is not answering">
          <p>{wordsOf(answer)}</p>
          <button type="button" className="button" onClick={check}>
            Try again
          </button>
        </Splash>
      </main>
    );
  }
  return <RecheckContext value={check}>{children(answer)}</RecheckContext>;
}

/** Goes back to asking for a token once a connection has ended because it expired. */
export function useSignInAgain(error: { code: string } | null): void {
  const check = use(RecheckContext);
  useEffect(() => {
    if (error?.code === "unauthenticated") check();
  }, [error, check]);
}
