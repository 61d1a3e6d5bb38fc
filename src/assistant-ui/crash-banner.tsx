import type { ComponentProps, ReactNode } from "react";
import { ActionButton } from "./action-button.tsx";
import { isToolPart, toolNameOf } from "./parts.ts";
import { useStetSession } from "./session.ts";

/** Says that the session has crashed, and offers the three ways to recover. Otherwise it draws nothing. */
export function CrashBanner(props: Omit<ComponentProps<"section">, "children">): ReactNode {
  const { view, command } = useStetSession();
  if (view?.status !== "crashed") return null;
  const { role, recovery, effects, messages } = view;
  const unknown = new Set(effects.flatMap(({ id, status }) => (status === "unknown" ? id : [])));
  const tools = messages
    .filter(({ turnId }) => turnId === recovery.turnId)
    .flatMap(({ parts }) => parts.filter(isToolPart))
    .flatMap((part) => (unknown.has(part.effectId ?? "") ? toolNameOf(part) : []));

  return (
    <section aria-label="Recovery" data-stet="crash-banner" {...props}>
      <div role="alert">
        <strong>This chat crashed.</strong>
        <p>
          Everything above is saved.
          {role === "customer" && " Send a message to go on."}
          {role === "viewer" && " It will go on once someone who can write recovers it."}
        </p>
        {[...new Set(tools)].map((tool) => (
          <p key={tool}>
            A call to <code>{tool}</code> may have happened.
          </p>
        ))}
      </div>
      {role !== "customer" && role !== "viewer" && (
        <footer>
          {recovery.turnId && (
            <ActionButton name="continue" action={() => command({ type: "continue" })}>
              Continue
            </ActionButton>
          )}
          <ActionButton name="revert" action={() => command({ type: "revert" })}>
            Revert
          </ActionButton>
          <ActionButton name="keep" action={() => command({ type: "keep" })}>
            Keep
          </ActionButton>
        </footer>
      )}
    </section>
  );
}
