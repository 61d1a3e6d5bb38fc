import { type ComponentProps, type ReactNode, useState } from "react";
import type { EffectStatus } from "../client/index.ts";
import { ActionButton } from "./action-button.tsx";
import { isToolPart } from "./parts.ts";
import { useStetSession } from "./session.ts";

type Props = Omit<ComponentProps<"div">, "children"> &
  (
    | { /** The call that made the effect. */ toolCallId: string; effect?: never }
    | {
        /** An effect from a receipt or from the ledger. */ effect: EffectStatus;
        toolCallId?: never;
      }
  );

/** Asks whether an effect of unknown outcome happened, and lets the answer be corrected. Otherwise it draws nothing. */
export function SettleEffect({ toolCallId, effect: given, ...props }: Props): ReactNode {
  const { view, command } = useStetSession();
  // The view has only the effects of the messages that are loaded.
  const [answered, setAnswered] = useState<EffectStatus>();
  const effectId =
    given?.id ??
    view?.messages
      .flatMap(({ parts, forgottenBy }) => (forgottenBy ? [] : parts.filter(isToolPart)))
      .findLast((part) => part.toolCallId === toolCallId)?.effectId;
  const effect = [...(view?.effects ?? []), answered, given].find(
    (known) => known && known.id === effectId,
  );
  if (!view || !effect || (effect.status !== "unknown" && !effect.settledBy)) return null;

  const { id, status, settledBy } = effect;
  const canSettle = view.role !== "viewer" && view.role !== "customer";
  const settle = (verdict: "done" | "failed") => () =>
    command({ type: "resolve-effect", effectId: id, status: verdict }).then(setAnswered);
  return (
    <div data-stet="settle-effect" data-status={status} {...props}>
      <p>
        {settledBy
          ? `${settledBy} said that it ${status === "done" ? "happened" : "did not happen"}.`
          : "This may have happened."}
      </p>
      {canSettle && status !== "done" && (
        <ActionButton name="done" action={settle("done")}>
          It happened
        </ActionButton>
      )}
      {canSettle && status !== "failed" && (
        <ActionButton name="failed" action={settle("failed")}>
          It did not happen
        </ActionButton>
      )}
    </div>
  );
}
