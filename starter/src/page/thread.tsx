import {
  AuiIf,
  ComposerPrimitive as Composer,
  QueueItemPrimitive as QueueItem,
  ThreadPrimitive,
} from "@assistant-ui/react";
import { CrashBanner, RevertReceipt, useStetSession } from "stet/assistant-ui";
import { Attachment, Message } from "./message.tsx";

const SUGGESTIONS = ["Hello", "Send Ada an email", "Tell me a story"];

export function Thread() {
  const { connection, error } = useStetSession();
  return (
    <ThreadPrimitive.Root asChild>
      <main>
        <ThreadPrimitive.Viewport className="viewport">
          <AuiIf condition={({ thread }) => thread.isEmpty}>
            <div className="welcome">
              <h1>How can I help?</h1>
              <p>Reload the page or simulate a crash during a reply. Nothing you saw is lost.</p>
              {SUGGESTIONS.map((prompt) => (
                <ThreadPrimitive.Suggestion key={prompt} prompt={prompt} send>
                  {prompt}
                </ThreadPrimitive.Suggestion>
              ))}
            </div>
          </AuiIf>
          <AuiIf condition={({ thread }) => thread.hasEarlier}>
            <ThreadPrimitive.LoadEarlier>Earlier messages</ThreadPrimitive.LoadEarlier>
          </AuiIf>
          <ThreadPrimitive.Messages>{() => <Message />}</ThreadPrimitive.Messages>
          <RevertReceipt className="card" />
          <ThreadPrimitive.ViewportFooter className="dock">
            <CrashBanner className="card warning" />
            <p role="status">
              {error?.message ?? (connection === "reconnecting" && "Reconnecting…")}
            </p>
            <Composer.Queue>{() => <QueuedMessage />}</Composer.Queue>
            <MessageBox />
          </ThreadPrimitive.ViewportFooter>
        </ThreadPrimitive.Viewport>
      </main>
    </ThreadPrimitive.Root>
  );
}

function QueuedMessage() {
  return (
    <div className="queued">
      <QueueItem.Text />
      <AuiIf condition={({ thread }) => thread.isRunning}>
        <QueueItem.Steer>Steer</QueueItem.Steer>
      </AuiIf>
      <QueueItem.Remove>Remove</QueueItem.Remove>
    </div>
  );
}

function MessageBox() {
  return (
    <Composer.Root className="composer">
      <Composer.Attachments>{() => <Attachment removable />}</Composer.Attachments>
      <Composer.Input aria-label="Message" placeholder="Write a message" maxRows={8} autoFocus />
      <footer>
        <Composer.AddAttachment>Attach</Composer.AddAttachment>
        <AuiIf condition={({ thread }) => thread.isRunning}>
          <Composer.Cancel>Stop</Composer.Cancel>
        </AuiIf>
        <Composer.Send className="primary">Send</Composer.Send>
      </footer>
    </Composer.Root>
  );
}
