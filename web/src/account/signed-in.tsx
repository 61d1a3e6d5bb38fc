import {
  Activity,
  createContext,
  type ReactNode,
  use,
  useCallback,
  useEffect,
  useState,
} from "react";
import { Splash } from "../ui/splash.tsx";
import { wordsOf } from "../wording.ts";
import { type Account, onNewToken, resume } from "./account.ts";
import { SignIn } from "./sign-in.tsx";

const RecheckContext = createContext(() => {});

/**
 * Shows its children once the Worker knows who is asking, and asks for a token until then. When a
 * token expires they are only hidden, so every open dialog and field is as it was for the same user.
 */
export function SignedIn({ children }: { children(account: Account): ReactNode }): ReactNode {
  const [answer, setAnswer] = useState<Account | Error | null>();
  const [account, setAccount] = useState<Account | null>(null);
  const check = useCallback(() => void resume().then(setAnswer, setAnswer), []);
  useEffect(check, [check]);
  useEffect(() => onNewToken(check), [check]);
  if (answer && !(answer instanceof Error) && answer !== account) setAccount(answer);

  return (
    <RecheckContext value={check}>
      {account && (
        <Activity key={account.id} mode={answer === account ? "visible" : "hidden"}>
          {children(account)}
        </Activity>
      )}
      {answer === null && <SignIn onSignedIn={setAnswer} />}
      {answer instanceof Error && (
        <main className="page">
          <Splash title="Stet is not answering">
            <p>{wordsOf(answer)}</p>
            <button type="button" className="button" onClick={check}>
              Try again
            </button>
          </Splash>
        </main>
      )}
    </RecheckContext>
  );
}

/** Goes back to asking for a token once a connection has ended because it expired. */
export function useSignInAgain(error: { code: string } | null): void {
  const check = use(RecheckContext);
  useEffect(() => {
    if (error?.code === "unauthenticated") check();
  }, [error, check]);
}
