import { childWaitsOfTurn } from "../calls/tasks.ts";
import { usageSoFar } from "../context/model-use.ts";
import { clip, quote } from "../context/notes.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { missing } from "../protocol/errors.ts";
import { type Attributes, type OtlpSpan, otlpAttributes, otlpTime } from "../protocol/otlp.ts";
import type { Message, Usage } from "../protocol/types.ts";
import type { SessionData } from "../session/change.ts";
import type { TurnRecord } from "../session/records.ts";
import { traceIdsOf } from "../session/trace-ids.ts";
import { type Span, spansOf } from "./spans.ts";

// A turn's spans, with the names of OpenTelemetry's conventions for generative AI (X2).

/** The most of one text or value that a span holds, if `includeText` is on. */
const TEXT_CHARS = 8_000;

/** The spans of one turn, without those of its children. */
export function turnSpans(session: SessionData, turnId: string): OtlpSpan[] {
  const { head, settings } = session;
  const record = session.records.turns.get(turnId) ?? missing("turn");
  const { turn } = record;
  const { traceId, parentSpanId, spanId } = traceIdsOf(session, record);
  const common = {
    "gen_ai.conversation.id": head.parent?.rootId ?? head.id,
    "stet.session.id": head.id,
    "stet.turn.id": turnId,
  };
  const spanWith = (
    fields: Pick<OtlpSpan, "spanId" | "parentSpanId" | "name" | "kind">,
    { start, end, error }: Pick<Span, "start" | "end" | "error">,
    attributes: Attributes,
  ): OtlpSpan => ({
    traceId,
    ...fields,
    startTimeUnixNano: otlpTime(start),
    endTimeUnixNano: otlpTime(Math.max(start, end)),
    attributes: otlpAttributes({ ...common, ...attributes, "error.type": error }),
    status: { code: error === undefined ? 0 : 2 },
  });

  const spans: OtlpSpan[] = [];
  let lastReply: Message | undefined;
  for (const { timeline, message, marks } of repliesOf(session, record)) {
    const { messageId, attempt } = timeline;
    const texts = settings.tracesIncludeText ? callTexts(message) : undefined;
    lastReply = message ?? lastReply;
    for (const span of spansOf(marks, timeline)) {
      const model = span.model ?? turn.model ?? head.prompting.model;
      const ids = {
        spanId: spanId(messageId, ...span.key),
        parentSpanId: span.parentKey ? spanId(messageId, ...span.parentKey) : spanId(),
      };
      const { name, attributes } = describe({ ...span, model });
      const own = {
        "stet.message.id": messageId,
        "stet.attempt": attempt,
        ...attributes,
        ...texts?.get(span.toolCallId ?? ""),
      };
      spans.push(spanWith({ ...ids, name, kind: span.kind === "step" ? 3 : 1 }, span, own));
    }
  }
  const input = messageOf(session, turn.inputId)?.message;
  const isOpen = head.turn?.id === turnId;
  const start = turn.startedAt ?? input?.createdAt ?? 0;
  const agent = head.parent?.agent;
  const root = spanWith(
    { spanId: spanId(), parentSpanId, name: `invoke_agent ${agent ?? ""}`.trim(), kind: 1 },
    {
      start,
      end: isOpen ? session.now : (turn.endedAt ?? start),
      error: turn.error?.code ?? (turn.outcome === "crashed" ? "crashed" : undefined),
    },
    {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": agent,
      "gen_ai.request.model": turn.model,
      ...usageAttributes(isOpen ? usageSoFar(session) : turn.usage),
      "stet.turn.outcome": turn.outcome ?? "open",
      "stet.turn.attempts": turn.attempts,
      ...(settings.tracesIncludeText && {
        "gen_ai.input.messages": asMessages(input),
        "gen_ai.output.messages": asMessages(lastReply),
      }),
    },
  );
  return [root, ...spans];
}

/** The ids of the children that a turn started. */
export function childrenOfTurn(session: SessionData, turnId: string): string[] {
  const children = childWaitsOfTurn(session, turnId).map(({ task }) => task.child);
  return [
    ...new Set(
      children.flatMap(({ sessionId, isStarted, isDeleted }) =>
        isStarted && !isDeleted ? sessionId : [],
      ),
    ),
  ];
}

/** In a child: the turns that belong to this trace. It may have worked for other turns of its parent too. */
export function turnsInTrace(session: SessionData, traceId: string): string[] {
  const { head, records } = session;
  if (!head.parent) return [];
  return records.turns.ids().filter((id) => records.turns.get(id)?.traceparent?.includes(traceId));
}

/** Reads one reply at a time, since a reply can be large. */
function* repliesOf(session: SessionData, { turn, timelines = [] }: TurnRecord) {
  for (const timeline of timelines) {
    const entry = messageOf(session, timeline.messageId);
    yield { timeline, message: entry?.message, marks: timeline.marks ?? entry?.marks ?? [] };
  }
  const { draft, marks, now } = session;
  if (draft?.turnId !== turn.id) return;
  yield {
    timeline: { messageId: draft.id, attempt: turn.attempts, endedAt: now, outcome: null },
    message: draft,
    marks,
  };
}

function messageOf({ records }: SessionData, id: string) {
  const position = records.entries.find(id);
  return position === undefined ? undefined : records.entries.get(position);
}

function describe({ kind, model, usage, tool, toolCallId, approved }: Span): {
  name: string;
  attributes: Attributes;
} {
  if (kind === "step") {
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.request.model": model,
      ...usageAttributes(usage),
    };
    return { name: `chat ${model ?? ""}`.trim(), attributes };
  }
  if (kind !== "tool")
    return { name: kind, attributes: { "stet.activity": kind, "stet.approved": approved } };
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": tool,
    "gen_ai.tool.call.id": toolCallId,
  };
  return { name: `execute_tool ${tool}`, attributes };
}

function usageAttributes(usage: Usage = {}): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.inputTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
    "stet.usage.estimated": usage.estimated,
  };
}

function callTexts(message: Message | undefined): Map<string, Attributes> {
  return new Map(
    (message?.parts ?? []).filter(isToolPart).map(({ toolCallId, input, output, errorText }) => [
      toolCallId,
      {
        "gen_ai.tool.call.arguments": quote(input, TEXT_CHARS),
        "gen_ai.tool.call.result": quote(output ?? errorText, TEXT_CHARS),
      },
    ]),
  );
}

function asMessages(message: Message | undefined): string | undefined {
  const text = message?.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  return text
    ? JSON.stringify([
        { role: message?.role, parts: [{ type: "text", content: clip(text, TEXT_CHARS) }] },
      ])
    : undefined;
}
