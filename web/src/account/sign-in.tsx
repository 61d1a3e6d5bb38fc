import type { ReactNode } from "react";
import type { StetError } from "stet/client";
import { Form } from "../ui/form.tsx";
import { Splash } from "../ui/splash.tsx";
import { type Account, signIn } from "./account.ts";

export function SignIn({ onSignedIn }: { onSignedIn(account: Account): void }): ReactNode {
  return (
    <main className="page">
      <Splash title="Sign in to Stet">
        <p>Paste an access token. It is kept in this browser until you sign out.</p>
        <Form className="stack" task={(field) => signIn(field("token")).then(onSignedIn, explain)}>
          <label className="field">
            Access token
            <input name="token" type="password" required autoComplete="off" />
          </label>
          <button type="submit" className="button primary">
            Sign in
          </button>
        </Form>
        <p className="small">
          If this is your deployment, <code>npm run token -- &lt;user&gt;</code> makes one.
        </p>
      </Splash>
    </main>
  );
}

function explain(error: StetError): never {
  if (error.code !== "unauthenticated") throw error;
  throw new Error("That token was not accepted. It may be incomplete, or have expired.");
}
