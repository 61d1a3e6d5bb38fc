import "./trace.css";
import { ChartNoAxesGantt } from "lucide-react";
import { type CSSProperties, type ReactNode, useState } from "react";
import { useControls, useView } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { download } from "../ui/download.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { SCROLLS } from "../ui/scrolls.ts";
import { useRead } from "../ui/use-read.ts";
import { durationOf } from "../wording.ts";
import { type Span, spansOf } from "./spans.ts";

const PAGE_SPANS = 300;
/** OpenTelemetry's operations for generative AI, which begin a span's name. */
const OPERATIONS: Record<string, string> = {
  invoke_agent: "Agent",
  chat: "Model",
  execute_tool: "Tool",
};

/** Opens a turn's steps, tools, waits, retries and children, with their time and tokens (X2). */
export function TimelineButton({ turnId }: { turnId: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={ChartNoAxesGantt} label="Timeline" onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title="Timeline" size="wide" onClose={() => setOpen(false)}>
          <Timeline turnId={turnId} />
        </Dialog>
      )}
    </>
  );
}

function Timeline({ turnId }: { turnId: string }): ReactNode {
  const { query } = useControls();
  const { activity } = useView();
  const [shown, setShown] = useState(PAGE_SPANS);
  const trace = useRead(() => query({ type: "trace", turnId }), activity?.since);
  if (!trace) return <p className="muted">Reading…</p>;
  const spans = spansOf(trace);
  if (spans.length === 0) return <p className="muted">Nothing was recorded of this turn.</p>;
  const startMs = spans.reduce((first, span) => Math.min(first, span.startMs), Infinity);
  const totalMs = spans.reduce((last, span) => Math.max(last, span.endMs - startMs), 1);
  const save = (): void => download(new Blob([JSON.stringify(trace)]), `trace-${turnId}.json`);
  return (
    <>
      <ol className="spans" aria-label="Spans" {...SCROLLS}>
        {spans.slice(0, shown).map((span) => (
          <Row key={span.id} span={span} startMs={startMs} totalMs={totalMs} />
        ))}
      </ol>
      <footer className="choices">
        {spans.length > shown && (
          <button type="button" className="button" onClick={() => setShown(shown + PAGE_SPANS)}>
            Show more of {(spans.length - shown).toLocaleString()}
          </button>
        )}
        <button type="button" className="button" onClick={save}>
          Download as OTLP
        </button>
      </footer>
    </>
  );
}

function Row({
  span,
  startMs,
  totalMs,
}: {
  span: Span;
  startMs: number;
  totalMs: number;
}): ReactNode {
  const { name, depth, attributes, hasFailed } = span;
  const [operation = "", ...subject] = name.split(" ");
  const ms = Math.max(0, span.endMs - span.startMs);
  const tokens = Object.entries({ in: "input", out: "output" }).flatMap(([word, kind]) => {
    const count = attributes[`gen_ai.usage.${kind}_tokens`];
    return count === undefined ? [] : `${Number(count).toLocaleString()} ${word}`;
  });
  const place = {
    "--depth": depth,
    "--start": (span.startMs - startMs) / totalMs,
    "--length": ms / totalMs,
  };
  return (
    <li data-operation={operation} data-failed={hasFailed} style={place as CSSProperties}>
      <span className="clip span-name" title={name}>
        <strong>
          {OPERATIONS[operation] ?? operation.replace(/^./, (first) => first.toUpperCase())}
        </strong>{" "}
        {subject.join(" ")}
      </span>
      <span className="span-bar" />
      <span className="span-note muted">
        {hasFailed && <span className="refusal">{`${attributes["error.type"] ?? "failed"}`} </span>}
        {tokens.join(", ")}
      </span>
      <span className="span-time">{lengthOf(ms)}</span>
    </li>
  );
}

function lengthOf(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)} s` : durationOf(ms);
}
