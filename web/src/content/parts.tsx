import "./content.css";
import { Link as LinkIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Part } from "stet/client";
import { Disclosure } from "../ui/disclosure.tsx";
import { File } from "./file.tsx";
import { Fold } from "./fold.tsx";
import { Json } from "./json.tsx";
import { Link } from "./link.tsx";
import { Prose } from "./prose.tsx";
import { ToolCard } from "./tool-card.tsx";
import { describeRun, runsOf } from "./tool-runs.ts";

interface Props {
  /** Only a reply is read as Markdown. What people write is shown exactly as they wrote it. */
  isReply?: boolean;
  /** Whether it may end in mid-word, because it is streaming. */
  isPartial?: boolean;
}

export function Parts({ parts, isReply, isPartial }: Props & { parts: Part[] }): ReactNode {
  return runsOf(parts).map(({ start, parts: run, isFolded }) => {
    const drawn = run.map((part, index) => (
      <OnePart
        // biome-ignore lint/suspicious/noArrayIndexKey: Parts have no ids, and are only added at the end.
        key={start + index}
        part={part}
        isReply={isReply}
        isPartial={isPartial && start + index === parts.length - 1}
      />
    ));
    if (!isFolded) return drawn[0];
    return (
      <Disclosure key={`run ${start}`} summary={<RunSummary parts={run} />}>
        {drawn}
      </Disclosure>
    );
  });
}

function RunSummary({ parts }: { parts: Part[] }): ReactNode {
  const { label, failed } = describeRun(parts);
  return (
    <>
      <span className="clip muted">{label}</span>
      {failed > 0 && (
        <span className="badge" data-tone="bad">
          {failed} failed
        </span>
      )}
    </>
  );
}

function OnePart({ part, isReply, isPartial = false }: Props & { part: Part }): ReactNode {
  if ("toolCallId" in part) return <ToolCard part={part} />;
  switch (part.type) {
    case "text":
      if (!isReply)
        return (
          <p className="plain" dir="auto">
            {part.text}
          </p>
        );
      return <Prose text={part.text} isPartial={isPartial} />;
    case "reasoning":
      if (!part.text) return null;
      return (
        <Fold label={part.state === "streaming" ? "Reasoning…" : "Reasoning"}>
          <Prose text={part.text} isPartial={isPartial} />
        </Fold>
      );
    case "file":
      return <File url={part.url} name={part.filename} mediaType={part.mediaType} />;
    case "source-url":
      return (
        <span className="file">
          <LinkIcon /> <Link href={part.url}>{part.title || part.url}</Link>
        </span>
      );
    case "source-document":
      return <File url="" name={part.title} mediaType={part.mediaType} />;
    default:
      if (!("data" in part)) return null;
      return (
        <Fold label={part.type.slice("data-".length)}>
          <Json value={part.data} />
        </Fold>
      );
  }
}
