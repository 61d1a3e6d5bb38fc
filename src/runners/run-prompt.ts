import type { ModelMessage, UIMessage } from "ai";
import { convertToLanguageModelPrompt } from "ai/internal";
import { clipOutput, shareOf } from "../core/context/clipping.ts";
import { prompt } from "../core/context/prompt.ts";
import { outputTokens, promptTokens, sum } from "../core/context/tokens.ts";
import type { GivenPrompt, Work } from "../core/protocol/reports.ts";
import type { CallPart } from "./model-types.ts";
import { type CallPrompt, mapParts } from "./model-types.ts";

/** Tells the AI SDK to leave every link as it is. */
export const ANY_URL = { "*/*": [/^/] };

/** Memory up to the message that holds the turn's own input. */
interface Head {
  messages: ModelMessage[];
  /** How many parts of the last message are the input and what came before it. */
  lastParts: number;
}

/**
 * A run's prompt, as its model calls see it. `reply` builds each call from `turn.prompt`, with what
 * it likes before and after. So this finds memory inside a call, and swaps it for a smaller one.
 */
export class RunPrompt {
  /** The id that each renamed call came with. */
  readonly originalIds = new Map<string, string>();
  given: GivenPrompt;
  readonly #inputId: string;
  /** What to know the first memory by. The messages themselves are not kept. */
  readonly #marks: string[];
  readonly #lastParts: number;
  #replacement: CallPrompt | undefined;

  constructor(work: Work) {
    this.given = work;
    this.#inputId = work.inputId;
    const { messages, lastParts } = this.#headOf(work.messages);
    this.#marks = messages.map(markOf);
    this.#lastParts = lastParts;
  }

  /** Where memory starts in a call's prompt, or -1 if `reply` made that prompt in another way. */
  find(call: CallPrompt): number {
    const marks = this.#marks;
    if (marks.length === 0) return -1;
    return call.findIndex((_, start) =>
      marks.every((mark, index) => mark === markOf(call[start + index])),
    );
  }

  /** Returns a function that takes back every `replace` from now on. */
  saved(): () => void {
    const [given, replacement] = [this.given, this.#replacement];
    return () => {
      this.given = given;
      this.#replacement = replacement;
    };
  }

  async replace(given: GivenPrompt): Promise<void> {
    const { messages, lastParts } = this.#headOf(given.messages);
    const last = messages.at(-1) as ModelMessage;
    const head = messages.with(-1, {
      ...last,
      content: last.content.slice(0, lastParts),
    } as ModelMessage);
    this.given = given;
    this.#replacement = await convertToLanguageModelPrompt({
      prompt: { instructions: undefined, messages: head },
      supportedUrls: ANY_URL,
      download: async (wanted) => wanted.map(() => null),
    });
  }

  /** The call's prompt with the newest memory in it, and with this turn's own results clipped (M4). */
  apply(call: CallPrompt, start: number): { prompt: CallPrompt; isOver: boolean } {
    const end = start + this.#marks.length;
    const steps = clipResults(call.slice(end), this.given.budget.clipTokens);
    const head = this.#replacement ? this.#swapped(call[end - 1]) : call.slice(start, end);
    const isOver = steps.length > 0 && promptTokens([...head, ...steps]) > this.given.budget.tokens;
    return { prompt: [...call.slice(0, start), ...head, ...steps], isOver };
  }

  /** What followed the input in its message, such as a note or `reply`'s own addition, stays. */
  #swapped(input: CallPrompt[number] | undefined): CallPrompt {
    const head = this.#replacement ?? [];
    const last = head.at(-1);
    if (last?.role !== "user" || input?.role !== "user") return head;
    return head.with(-1, {
      ...last,
      content: [...last.content, ...input.content.slice(this.#lastParts)],
    });
  }

  #headOf(messages: UIMessage[]): Head {
    const whole = prompt(messages, this.originalIds);
    const at = messages.findIndex(({ id }) => id === this.#inputId);
    const upToInput = at === messages.length - 1 ? whole : prompt(messages.slice(0, at + 1));
    const lastParts = upToInput.at(-1)?.content.length ?? 0;
    return { messages: at < 0 ? [] : whole.slice(0, upToInput.length), lastParts };
  }
}

function markOf(message: { role: string; content: unknown } | undefined): string {
  const [first] = Array.isArray(message?.content) ? message.content : [];
  const { text = "", toolName = "" } = Object(first);
  return `${message?.role} ${toolName} ${text.length} ${text.slice(0, 32)}`;
}

/** The model has yet to read the last step's results, so they get as much room as all the others. */
function clipResults(steps: CallPrompt, tokens: number): CallPrompt {
  const sizesOf = (messages: CallPrompt): number[] =>
    messages.flatMap(({ role, content }) =>
      role === "tool"
        ? content.map((part) => ("output" in part ? outputTokens(part.output) : 0))
        : [],
    );
  const clip = (messages: CallPrompt, room: number): CallPrompt => {
    const share = shareOf(sizesOf(messages), Math.floor(room));
    const clipPart = (part: CallPart): CallPart =>
      part.type === "tool-result" ? { ...part, output: clipOutput(part.output, share) } : part;
    // A result in an assistant's message is a provider's own, and must go back as it came.
    return messages.flatMap((message) =>
      message.role === "tool" ? mapParts([message], clipPart) : message,
    );
  };
  if (sum(sizesOf(steps), Number) <= tokens) return steps;
  const [older, newest] = [steps.slice(0, -1), steps.slice(-1)];
  const olderRoom = Math.min(sum(sizesOf(older), Number), tokens / 2);
  return [...clip(older, olderRoom), ...clip(newest, tokens - olderRoom)];
}
