import { type ComponentProps, type ReactNode, useState } from "react";
import type { Effect, Input, Receipt, View } from "../client/index.ts";
import { ActionButton } from "./action-button.tsx";
import { textOf } from "./parts.ts";
import { useStetSession } from "./session.ts";
import { SettleEffect } from "./settle-effect.tsx";

type Props = Omit<ComponentProps<"section">, "children">;

const EXCERPT_CHARS = 200;

const OUTCOMES: Record<Effect["status"], string> = {
  running: "Still running",
  done: "Done",
  failed: "Did not happen",
  unknown: "Outcome unknown",
};

/**
 * What the last revert cost: the messages that the agent forgot, and the effects that still stand.
 * It is drawn until the conversation moves on, and not at all if nothing was lost.
 */
export function RevertReceipt(props: Props): ReactNode {
  const { view } = useStetSession();
  const receipt = view?.recovery.lastRevert;
  if (!view || !receipt || !isLatestNews(view, receipt)) return null;
  return <ReceiptCard key={receipt.id} view={view} receipt={receipt} {...props} />;
}

/** An edit or a regeneration has no snapshot, and starts one turn of its own after its receipt. */
function isLatestNews(
  { messages }: View,
  { afterMessageId, snapshotId, undone }: Receipt,
): boolean {
  const later = messages.slice(messages.findIndex(({ id }) => id === afterMessageId) + 1);
  return !undone && new Set(later.map(({ turnId }) => turnId)).size <= (snapshotId ? 0 : 1);
}

function ReceiptCard({
  view,
  receipt,
  ...props
}: Props & { view: View; receipt: Receipt }): ReactNode {
  const { command, query } = useStetSession();
  const [laterPages, setLaterPages] = useState<Receipt[]>([]);
  const pages = [receipt, ...laterPages];
  const { hasMore, next } = laterPages.at(-1) ?? receipt;
  const effects = pages.flatMap((page) => page.effects);
  const inputs = lostInputs(view, receipt, pages);
  const files = pages.flatMap((page) => page.files);
  const { undoSnapshotId } = receipt;
  if (effects.length + inputs.length === 0 && !hasMore) return null;

  async function showMore(): Promise<void> {
    const page = await query({ type: "receipt", receiptId: receipt.id, after: next });
    setLaterPages([...laterPages, page]);
  }
  const undo = () => command({ type: "revert", snapshotId: undoSnapshotId ?? undefined });
  const canUndo =
    undoSnapshotId && view.status === "idle" && view.role !== "viewer" && view.role !== "customer";

  return (
    <section aria-label="Receipt" data-stet="revert-receipt" {...props}>
      <strong>The chat went back.</strong>
      <List title="The agent forgot these messages:">
        {inputs.map(({ id, parts }) => (
          <li key={id}>{excerpt(textOf(parts)) || "(No text)"}</li>
        ))}
      </List>
      <List title="Going back did not undo these:">
        {effects.map((effect) => (
          <li key={effect.id}>
            <code>{`${effect.tool} ${excerpt(JSON.stringify(effect.input) ?? "")}`}</code>{" "}
            {effect.status !== "unknown" && !effect.settledBy && OUTCOMES[effect.status]}
            <SettleEffect effect={effect} />
          </li>
        ))}
      </List>
      <List title="These files went back too:">
        {files.map(({ path, change }) => (
          <li key={path}>
            <code>{path}</code> was {change}
          </li>
        ))}
      </List>
      <footer>
        {hasMore && (
          <ActionButton name="more" action={showMore}>
            Show more
          </ActionButton>
        )}
        {canUndo && (
          <ActionButton name="undo" action={undo}>
            Undo
          </ActionButton>
        )}
      </footer>
    </section>
  );
}

/** After an edit, a regeneration or a switch, the branch picker leads back to the forgotten messages. */
function lostInputs({ messages }: View, { snapshotId }: Receipt, pages: Receipt[]): Input[] {
  const inputs = pages.flatMap((page) => page.discardedInputs);
  const forgotten = new Map(messages.map(({ id, forgottenBy }) => [id, forgottenBy]));
  return inputs.filter(
    ({ id }) => forgotten.get(id) !== "edit" && (snapshotId || !forgotten.has(id)),
  );
}

function List({ title, children }: { title: string; children: ReactNode[] }): ReactNode {
  if (children.length === 0) return null;
  return (
    <>
      <p>{title}</p>
      <ul>{children}</ul>
    </>
  );
}

function excerpt(text: string): string {
  return text.length > EXCERPT_CHARS ? `${text.slice(0, EXCERPT_CHARS)}…` : text;
}
