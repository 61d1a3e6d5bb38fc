import "./feedback.css";
import { ThumbsDown, ThumbsUp } from "lucide-react";
import { createContext, type ReactNode, use, useState } from "react";
import type { Feedback } from "stet/client";
import { useControls } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";
import { SaveOrCancel } from "../ui/save-or-cancel.tsx";
import { TaskIcon } from "../ui/task-button.tsx";
import { useCancel } from "../ui/use-cancel.ts";

/** Apart from the view, which changes with every word that streams. */
export const FeedbackContext = createContext<Feedback[]>([]);

/** The server's limit on a comment. */
const COMMENT_CHARS = 2_000;
const THUMBS = {
  up: { icon: ThumbsUp, label: "Good reply" },
  down: { icon: ThumbsDown, label: "Bad reply" },
};

/** Pressing the thumb that is chosen takes the rating back. */
export function Thumbs({ messageId }: { messageId: string }): ReactNode {
  const { command, userId } = useControls();
  const own = useFeedback(messageId).find(({ by }) => by === userId);
  return (["up", "down"] as const).map((rating) => {
    const isChosen = own?.rating === rating;
    return (
      <TaskIcon
        key={rating}
        {...THUMBS[rating]}
        aria-pressed={isChosen}
        task={() => command({ type: "feedback", messageId, rating: isChosen ? null : rating })}
      />
    );
  });
}

/** Each rating of a reply that this reader may see. */
export function Ratings({ messageId }: { messageId: string }): ReactNode {
  const { userId, canWrite } = useControls();
  const [isCommenting, setCommenting] = useState(false);
  return useFeedback(messageId).map((feedback) => {
    const { by, rating, comment } = feedback;
    const { icon: Icon } = THUMBS[rating];
    const isOwn = by === userId;
    return (
      <div key={by} className="rating" data-rating={rating}>
        <Icon />
        <p>
          {isOwn ? "You" : by} rated this {rating === "up" ? "good" : "bad"}
          {comment ? `: “${comment}”` : "."}
        </p>
        {isOwn && canWrite && (
          <button type="button" className="button quiet" onClick={() => setCommenting(true)}>
            {comment ? "Change" : "Say why"}
          </button>
        )}
        {isOwn && isCommenting && (
          <CommentDialog feedback={feedback} onClose={() => setCommenting(false)} />
        )}
      </div>
    );
  });
}

function CommentDialog({ feedback, onClose }: { feedback: Feedback; onClose(): void }): ReactNode {
  const { messageId, rating } = feedback;
  const { command } = useControls();
  const cancel = useCancel();
  const save = (comment: string): Promise<void> =>
    command({ type: "feedback", messageId, rating, comment }, cancel()).then(onClose);
  return (
    <Dialog title="Say why" onClose={onClose}>
      <Form className="stack" task={(field) => save(field("comment"))}>
        <p className="muted">People read this. The assistant does not.</p>
        <label className="field">
          Comment
          <input
            name="comment"
            defaultValue={feedback.comment}
            maxLength={COMMENT_CHARS}
            autoComplete="off"
            data-autofocus
          />
        </label>
        <SaveOrCancel onCancel={onClose} />
      </Form>
    </Dialog>
  );
}

function useFeedback(messageId: string): Feedback[] {
  return use(FeedbackContext).filter((feedback) => feedback.messageId === messageId);
}
