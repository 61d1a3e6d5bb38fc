import { ThreadListItemPrimitive as Item, ThreadListPrimitive as List } from "@assistant-ui/react";
import { useStetSession } from "stet/assistant-ui";

const isLocal = ["localhost", "127.0.0.1"].includes(location.hostname);

export function Sidebar() {
  const { id, view, threads, report } = useStetSession();
  const crash = () => fetch(`/api/dev/sessions/${id}/crash`, { method: "POST" }).catch(report);
  return (
    <nav className="sidebar" aria-label="Chats">
      <List.New>New chat</List.New>
      <List.Root className="chats">
        <List.Items>
          {() => (
            <Item.Root className="chat">
              <Item.Trigger>
                <Item.Title fallback="New chat" />
              </Item.Trigger>
              <Item.Delete
                aria-label="Delete chat"
                onClick={(event) => confirm("Delete this chat?") || event.preventDefault()}
              >
                ×
              </Item.Delete>
            </Item.Root>
          )}
        </List.Items>
        {threads.hasMore && (
          <button type="button" onClick={() => threads.loadOlder().catch(report)}>
            Older chats
          </button>
        )}
      </List.Root>
      {isLocal && (
        <button type="button" disabled={view?.status !== "running"} onClick={crash}>
          Simulate a crash
        </button>
      )}
    </nav>
  );
}
