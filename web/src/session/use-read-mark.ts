import { useEffect, useEffectEvent } from "react";
import type { UseSession } from "stet/react";
import { useVisible } from "../ui/use-visible.ts";

/** Marks the session as read while its page is visible, once for each piece of news. */
export function useReadMark({ view, command }: UseSession, mayBeUnread: boolean): void {
  const isVisible = useVisible();
  const settled = view?.messages.findLast(({ status }) => status !== "draft");
  const news = view && `${settled?.id} ${view.status}`;
  const mark = useEffectEvent(() => {
    // A mark that is lost only leaves a dot in the list.
    if (view) command({ type: "read", seq: view.seq }).catch(() => {});
  });
  useEffect(() => {
    if (news && mayBeUnread && isVisible) mark();
  }, [news, mayBeUnread, isVisible]);
}
