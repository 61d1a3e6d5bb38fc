import type { Usage } from "../protocol/types.ts";
import type { Mark, Timeline } from "../session/timeline.ts";

/**
 * A stretch of a turn. `key` names it within its reply, and `parentKey` the span that it is part of, if that
 * is not the turn's.
 */
export interface Span {
  key: (string | number)[];
  parentKey?: (string | number)[];
  kind: "step" | "tool" | "approval" | "summary" | "retry" | "memory" | "wait";
  start: number;
  end: number;
  /** Why it did not end well. */
  error?: string;
  model?: string;
  usage?: Usage;
  tool?: string;
  toolCallId?: string;
  approved?: boolean;
}

type OpenSpan = Omit<Span, "end"> & { end?: number };

/** The spans of one reply, in the order that they began. `outcome` is null while it is being written. */
export function spansOf(
  marks: Mark[],
  {
    endedAt,
    outcome,
    cutStep,
  }: Pick<Timeline, "endedAt" | "cutStep"> & { outcome: Timeline["outcome"] | null },
): Span[] {
  const reader = new MarkReader();
  for (const [index, mark] of marks.entries()) reader.read(mark, index);
  const isCut = outcome !== null && outcome !== "completed" && outcome !== "steered";
  if (!isCut && outcome !== null) reader.dropUnusedStep();
  if (isCut) Object.assign(reader.spans.findLast(({ kind }) => kind === "step") ?? {}, cutStep);
  return reader.spans.map((span) => ({
    ...span,
    end: span.end ?? endedAt,
    error: span.error ?? (isCut && span.end === undefined ? outcome : undefined),
  }));
}

/** A span's key holds the index of the mark that began it, which later marks do not change. */
class MarkReader {
  readonly spans: OpenSpan[] = [];
  /** The model call that is being made. It is not known to have begun until it gives output. */
  #step: { span: OpenSpan; hasOutput: boolean } | undefined;
  #pause: OpenSpan | undefined;
  readonly #calls = new Map<string, OpenSpan>();
  readonly #approvals = new Map<string, OpenSpan>();

  read(mark: Mark, index: number): void {
    const { at } = mark;
    switch (mark.type) {
      case "activity":
        this.#readActivity(mark, index);
        break;
      case "step-start":
        this.#step ??= this.#beginStep(at, index);
        this.#step.hasOutput = true;
        break;
      case "step-end":
        if (this.#step)
          Object.assign(this.#step.span, {
            end: this.#step.span.end ?? at,
            model: mark.model,
            usage: mark.usage,
          });
        this.#step = this.#beginStep(at, index);
        break;
      case "call":
        this.#calls.set(
          mark.id,
          this.#open({
            key: this.#calls.has(mark.id) ? ["call", mark.id, index] : ["call", mark.id],
            kind: "tool",
            start: at,
            tool: mark.tool,
            toolCallId: mark.id,
          }),
        );
        break;
      case "result": {
        const call = this.#calls.get(mark.id);
        if (call && call.end === undefined)
          Object.assign(call, {
            end: at,
            error: mark.outcome === "done" ? undefined : `tool_${mark.outcome}`,
          });
        break;
      }
      case "approval":
        this.#approvals.set(
          mark.approvalId,
          this.#open({
            key: [index],
            parentKey: this.#calls.get(mark.id)?.key,
            kind: "approval",
            start: at,
          }),
        );
        break;
      case "decision":
        Object.assign(this.#approvals.get(mark.approvalId) ?? {}, {
          end: at,
          approved: mark.approved,
        });
    }
  }

  #readActivity({ kind, at }: Mark & { type: "activity" }, index: number): void {
    if (this.#pause) this.#pause.end = at;
    this.#pause = undefined;
    if (kind === "model") {
      this.#step ??= this.#beginStep(at, index);
      return;
    }
    if (this.#step && (this.#step.hasOutput || kind === "retry")) {
      // The AI SDK ends a step only after its tools, but the model's part of it ends here.
      this.#step.span.end ??= at;
      if (kind === "retry") this.#step.span.error = "provider_error";
      if (kind !== "tool") this.#step = undefined;
    } else this.dropUnusedStep();
    if (kind !== "tool") this.#pause = this.#open({ key: [index], kind, start: at });
  }

  /** A new step's span opens when the last step ends. This removes it if that step was never made. */
  dropUnusedStep(): void {
    if (!this.#step || this.#step.hasOutput) return;
    this.spans.splice(this.spans.lastIndexOf(this.#step.span), 1);
    this.#step = undefined;
  }

  #beginStep(start: number, index: number): { span: OpenSpan; hasOutput: boolean } {
    return { span: this.#open({ key: [index], kind: "step", start }), hasOutput: false };
  }

  #open(span: OpenSpan): OpenSpan {
    this.spans.push(span);
    return span;
  }
}
