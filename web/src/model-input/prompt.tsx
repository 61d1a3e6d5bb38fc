import { Paperclip } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ContextDetail } from "stet/client";
import { Fold } from "../content/fold.tsx";
import { Json } from "../content/json.tsx";
import { count } from "../wording.ts";

type ModelMessage = ContextDetail["prompt"][number];
type ModelPart = Exclude<ModelMessage["content"], string>[number];

const ROLES = { system: "System", user: "User", assistant: "Assistant", tool: "Tool" };
const PAGE_MESSAGES = 20;
const FOLDED_CHARS = 2_000;

/** A prompt's messages as the model got them: plain text, with notes and summaries showing. */
export function Prompt({ prompt }: { prompt: ModelMessage[] }): ReactNode {
  const [shown, setShown] = useState(PAGE_MESSAGES);
  const start = Math.max(0, prompt.length - shown);
  if (prompt.length === 0) return null;
  return (
    <section className="stack tight" aria-label="Prompt">
      <header className="row">
        <h3 className="grow">Prompt, {count(prompt.length, "message")}</h3>
        {start > 0 && (
          <button type="button" className="button quiet" onClick={() => setShown(prompt.length)}>
            Show {start} earlier
          </button>
        )}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, which a keyboard must reach. */}
      <ol className="rows prompt" tabIndex={0}>
        {prompt.slice(start).map(({ role, content }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: A prompt's messages have no ids.
          <li key={start + index}>
            <strong>{ROLES[role]}</strong>
            <div className="stack tight">
              {typeof content === "string" ? (
                <Text text={content} />
              ) : (
                // biome-ignore lint/suspicious/noArrayIndexKey: Nor have their parts.
                content.map((part, at) => <OnePart key={at} part={part} />)
              )}
            </div>
          </li>
        ))}
      </ol>
    </section>
  );
}

function OnePart({ part }: { part: ModelPart }): ReactNode {
  switch (part.type) {
    case "text":
      return <Text text={part.text} />;
    case "reasoning":
      return (
        <Fold label="Reasoning">
          <Text text={part.text} />
        </Fold>
      );
    case "file":
      return (
        <span className="file">
          <Paperclip /> {part.filename ?? part.mediaType}
        </span>
      );
    case "tool-call":
      return (
        <Fold label={`Call of ${part.toolName}`}>
          <Json value={part.input} />
        </Fold>
      );
    case "tool-result":
      return (
        <Fold label={`Result of ${part.toolName}`}>
          <Json value={part.output} />
        </Fold>
      );
    default:
      return (
        <Fold label={part.type}>
          <Json value={part} />
        </Fold>
      );
  }
}

function Text({ text }: { text: string }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= FOLDED_CHARS) return <p className="plain">{text}</p>;
  return (
    <p className="plain">
      {text.slice(0, FOLDED_CHARS).toWellFormed()}…
      <button type="button" className="button quiet" onClick={() => setWhole(true)}>
        Show {(text.length - FOLDED_CHARS).toLocaleString()} more characters
      </button>
    </p>
  );
}
