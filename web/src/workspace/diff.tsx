import { structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import { SCROLLS } from "../ui/scrolls.ts";
import { useContent } from "./use-content.ts";

/** The time that a comparison takes grows with the square of this. */
const CHANGED_LINES = 4_000;

/** What changed between two versions of a file. Null stands for a file that does not exist. */
export function FileDiff(props: {
  path: string;
  from: string | null;
  to: string | null;
}): ReactNode {
  const [from, to] = [useContent(props.path, props.from), useContent(props.path, props.to)];
  if (!from || !to) return <p className="muted small">Reading…</p>;
  if (from.kind === "text" && to.kind === "text") return <Diff from={from.text} to={to.text} />;
  const isGone = from.kind === "gone" || to.kind === "gone";
  return (
    <p className="muted small">
      {isGone ? "That version is no longer kept." : "It is not text, or is too large to compare."}
    </p>
  );
}

function Diff({ from, to }: { from: string; to: string }): ReactNode {
  const patch = useMemo(
    () => structuredPatch("", "", from, to, "", "", { context: 3, maxEditLength: CHANGED_LINES }),
    [from, to],
  );
  if (!patch) return <p className="muted small">Too many lines changed to compare them here.</p>;
  if (patch.hunks.length === 0) return <p className="muted small">No line changed.</p>;
  return (
    <pre className="diff" {...SCROLLS}>
      {patch.hunks.map(({ newStart, oldStart, lines }) => (
        <span key={`${oldStart} ${newStart}`} className="hunk">
          <span className="place">Line {newStart}</span>
          {lines.map((line, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: Lines have no ids, and a hunk never changes.
            <Line key={index} line={line} />
          ))}
        </span>
      ))}
    </pre>
  );
}

function Line({ line }: { line: string }): ReactNode {
  // That is the note on a missing last line end.
  if (line.startsWith("\\")) return null;
  const Element = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
  return (
    <Element data-sign={line.slice(0, 1)} className="line">
      {line.slice(1)}
    </Element>
  );
}
