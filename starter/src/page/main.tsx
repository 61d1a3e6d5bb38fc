import { AssistantRuntimeProvider } from "@assistant-ui/react";
import { useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { useStetRuntime, useStetSession } from "stet/assistant-ui";
import { createClient } from "stet/client";
import { Sidebar } from "./sidebar.tsx";
import { Thread } from "./thread.tsx";

// `npm start` needs no token. Once you have your own sign-in, get the token from that.
const client = createClient({ url: "/api", token: localStorage.getItem("token") ?? undefined });

function onHashChange(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

function App() {
  // The chat's id is in the address, so a reload and the back button both work.
  const sessionId = useSyncExternalStore(onHashChange, () => location.hash.slice(1) || null);
  const [problem, setProblem] = useState<string | null>(null);
  const runtime = useStetRuntime(client, {
    sessionId,
    onSessionChange: (id) => location.assign(`#${id ?? ""}`),
    onError: (error) => setProblem(error.message),
  });
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <Page />
      {problem && (
        <p className="toast" role="alert">
          {problem}
          <button type="button" onClick={() => setProblem(null)}>
            Close
          </button>
        </p>
      )}
    </AssistantRuntimeProvider>
  );
}

function Page() {
  const { error } = useStetSession().threads;
  if (error?.code === "unauthenticated") return <SignIn reason={error.message} />;
  return (
    <>
      <Sidebar />
      <Thread />
    </>
  );
}

function SignIn({ reason }: { reason: string }) {
  function signIn(form: FormData) {
    localStorage.setItem("token", String(form.get("token")).trim());
    location.reload();
  }
  return (
    <form className="sign-in" action={signIn}>
      <h1>Sign in</h1>
      <p>{reason}</p>
      <input
        name="token"
        aria-label="Token"
        placeholder="Token"
        pattern="\s*[\w.\-]+\s*"
        required
      />
      <button type="submit">Sign in</button>
    </form>
  );
}

createRoot(document.getElementById("app") as HTMLElement).render(<App />);
