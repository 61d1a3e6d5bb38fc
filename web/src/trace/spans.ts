import type { Trace } from "stet/client";

type OtlpSpan = Trace["resourceSpans"][number]["scopeSpans"][number]["spans"][number];

export interface Span {
  id: string;
  name: string;
  /** 0 for a span whose parent is not in the trace. */
  depth: number;
  startMs: number;
  endMs: number;
  hasFailed: boolean;
  attributes: Record<string, unknown>;
}

const STATUS_ERROR = 2;

/** Each span, followed by those within it, in the order in which they began. */
export function spansOf({ resourceSpans }: Trace): Span[] {
  const all = resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans));
  const ids = new Set<string | undefined>(all.map(({ spanId }) => spanId));
  const byParent = Map.groupBy(
    all.toSorted((a, b) => Number(a.startTimeUnixNano) - Number(b.startTimeUnixNano)),
    ({ parentSpanId }) => (ids.has(parentSpanId) ? parentSpanId : undefined),
  );
  const within = (parentId: string | undefined, depth: number): Span[] =>
    (byParent.get(parentId) ?? []).flatMap((span) => [
      spanOf(span, depth),
      ...within(span.spanId, depth + 1),
    ]);
  return within(undefined, 0);
}

function spanOf(span: OtlpSpan, depth: number): Span {
  const attributes = (span.attributes ?? []).map(({ key, value }) => [
    key,
    Object.values(value)[0],
  ]);
  return {
    id: span.spanId,
    name: span.name,
    depth,
    startMs: Number(span.startTimeUnixNano) / 1e6,
    endMs: Number(span.endTimeUnixNano) / 1e6,
    hasFailed: span.status?.code === STATUS_ERROR,
    attributes: Object.fromEntries(attributes),
  };
}
