import "./new-session.css";
import {
  AlarmClock,
  BookOpen,
  FileText,
  Headset,
  Network,
  Route,
  ShieldCheck,
  StickyNote,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Account } from "../account/account.ts";
import type { UnsentPart } from "../composer/attachments.ts";
import { Composer } from "../composer/composer.tsx";
import { NEW_DRAFT } from "../composer/hand-back.ts";
import { Splash } from "../ui/splash.tsx";
import { useTitle } from "../ui/use-title.ts";

interface Props {
  account: Account;
  lead: ReactNode;
  onStart(parts: UnsentPart[]): void;
}

/** Nothing is created until the first send, so the list never fills with empty sessions. */
export function NewSession({ account, lead, onStart }: Props): ReactNode {
  useTitle(null);
  const isCustomer = account.side === "customer";
  return (
    <main className="page">
      <header className="page-header">
        {lead}
        <h1>New session</h1>
      </header>
      <Splash
        heading="h2"
        title={isCustomer ? "How can we help?" : "What you see is already saved"}
      >
        <p>
          {isCustomer
            ? "An assistant answers at once, and a member of staff can join."
            : "Stop a reply, reload the page or lose the connection: the session carries on from exactly where it was."}
        </p>
        <ul className="suggestions" aria-label="Suggestions">
          {suggestionsFor(account).map(({ icon: Icon, text, hint }) => (
            <li key={text}>
              <button type="button" onClick={() => onStart([{ type: "text", text }])}>
                <Icon />
                <strong>{text}</strong>
                <span>{hint}</span>
              </button>
            </li>
          ))}
        </ul>
        {account.model === "demo" && (
          <p className="small">
            Replies come from an offline, scripted demo. Set <code>MODEL</code> for a real one.
          </p>
        )}
      </Splash>
      <div className="dock">
        <Composer draftKey={NEW_DRAFT} onSend={onStart} />
      </div>
    </main>
  );
}

/** Each text starts one of the demo model's scripts, and makes sense to a real model too. */
function suggestionsFor({ dev, side }: Account) {
  const reminder = {
    icon: AlarmClock,
    text: "Remind me in 10 seconds to stretch",
    hint: "It comes even if this page is closed.",
  };
  if (side === "customer") {
    return [
      {
        icon: Headset,
        text: "I would like to talk to a human",
        hint: "A member of staff takes over.",
      },
      { icon: ShieldCheck, text: "Forget my notes", hint: "Staff have to approve this first." },
      reminder,
    ];
  }
  // These need `WORKSPACE` and `SUBAGENTS`, which `npm start` turns on.
  const optional = [
    {
      icon: FileText,
      text: "Write a plan for a picnic",
      hint: "It becomes a file, which follows every revert.",
    },
    {
      icon: Network,
      text: "Research keeping bees",
      hint: "Three sub-agents work at once.",
    },
  ];
  return [
    {
      icon: BookOpen,
      text: "Tell me a long story",
      hint: `While it streams, ${dev ? "simulate a crash" : "stop it or reload"} and see what stays.`,
    },
    {
      icon: Route,
      text: "Plan a week in Lisbon",
      hint: "A task of many steps. Write meanwhile to steer it.",
    },
    ...(dev ? optional : []),
    {
      icon: StickyNote,
      text: "Remember to buy milk",
      hint: "A tool writes to the session’s state.",
    },
    {
      icon: ShieldCheck,
      text: "Forget my notes",
      hint: "A tool waits for your approval before it runs.",
    },
    reminder,
  ];
}
