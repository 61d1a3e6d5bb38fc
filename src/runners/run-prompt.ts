import type { ModelMessage, UIMessage } from "ai";
import { convertToLanguageModelPrompt, mapToolResultOutput } from "ai/internal";
import { prompt } from "../core/context/prompt.ts";
import { resultOf, withReadableFiles } from "../core/context/results.ts";
import { promptTokens } from "../core/context/tokens.ts";
import type { ToolPart } from "../core/fold/tool-parts.ts";
import { isSettled, isToolPart } from "../core/fold/tool-parts.ts";
import type { Work } from "../core/protocol/reports.ts";
import { type CallPart, type CallPrompt, mapParts } from "./model-types.ts";

/** Tells the AI SDK to leave every link as it is. */
export const ANY_URL = { "*/*": [/^/] };

/** What the session has given in place of the prompt that the run began with. */
interface Replacement {
  messages: UIMessage[];
  /** Memory up to the turn's own input. */
  history: CallPrompt;
  /** The reply's own calls and results that the session has made smaller, by `keyOf`. */
  ownParts: Map<string, CallPart>;
}

/**
 * A run's prompt, as its model calls see it. `reply` builds each call from `turn.prompt`, with what it
 * likes before and after. This finds the session's share of a call, and swaps in the session's newer
 * version of it. What to leave out is the session's decision alone.
 */
export class RunPrompt {
  /** The id that each renamed call came with. */
  readonly originalIds = new Map<string, string>();
  /** Set it back to an earlier value to undo `replace`. */
  replacement: Replacement | undefined;
  readonly #work: Work;
  /** One for each message of the first history. They find it in a call. */
  readonly #marks: string[];
  readonly #inputParts: number;

  constructor(work: Work) {
    this.#work = work;
    const { history, inputParts } = this.#historyOf(work.messages);
    this.#marks = history.map(markOf);
    this.#inputParts = inputParts;
  }

  get messages(): UIMessage[] {
    return (this.replacement ?? this.#work).messages;
  }

  /** Where memory starts in a call's prompt, or -1 if `reply` made that prompt in another way. */
  find(call: CallPrompt): number {
    const marks = this.#marks;
    if (marks.length === 0) return -1;
    return call.findIndex((_, start) =>
      marks.every((mark, index) => mark === markOf(call[start + index])),
    );
  }

  /** Takes the messages that the session has given for this call, and uses them for later calls too. */
  async replace(messages: UIMessage[], call: CallPrompt): Promise<void> {
    const { history, inputParts } = this.#historyOf(messages);
    const last = history.at(-1) as ModelMessage;
    const input = { ...last, content: last.content.slice(0, inputParts) } as ModelMessage;
    const converted = await convertToLanguageModelPrompt({
      prompt: { instructions: undefined, messages: history.with(-1, input) },
      supportedUrls: ANY_URL,
      download: async (wanted) => wanted.map(() => null),
    });
    const reply = messages.find(({ id }) => id === this.#work.messageId);
    const ownParts = this.#smallerParts(reply?.parts.filter(isToolPart) ?? [], call);
    this.replacement = { messages, history: converted, ownParts };
  }

  /** The call's prompt, with the session's newest version of the memory that begins at `start`. */
  apply(call: CallPrompt, start: number): CallPrompt {
    if (!this.replacement) return call;
    const { history, ownParts } = this.replacement;
    const end = start + this.#marks.length;
    const steps = mapParts(call.slice(end), (part) => ownParts.get(keyOf(part)) ?? part);
    const [last, input] = [history.at(-1), call[end - 1]];
    if (last?.role !== "user" || input?.role !== "user")
      return [...call.slice(0, start), ...history, ...steps];
    // What followed the input in its message, such as a note or an addition by `reply`, stays.
    const content = [...last.content, ...input.content.slice(this.#inputParts)];
    return [...call.slice(0, start), ...history.with(-1, { ...last, content }), ...steps];
  }

  /** A part is swapped only if that makes it smaller, so that what `reply` has shortened itself stays short. */
  #smallerParts(given: ToolPart[], call: CallPrompt): Map<string, CallPart> {
    const byId = new Map(given.map((part) => [part.toolCallId, part]));
    const smaller = new Map<string, CallPart>();
    const tokensOf = (part: CallPart): number => promptTokens([{ content: [part] }]);
    mapParts(call, (part) => {
      if (part.type !== "tool-call" && part.type !== "tool-result") return part;
      const id = part.toolCallId;
      const own = byId.get(id) ?? byId.get(this.originalIds.get(id) ?? id);
      // A provider's own call must go back to it as it came.
      if (!own || !isSettled(own) || own.providerExecuted) return part;
      const output = withReadableFiles(resultOf(own));
      const swapped: CallPart =
        part.type === "tool-call"
          ? { ...part, input: own.input }
          : { ...part, output: mapToolResultOutput({ output, downloadedAssets: {} }) };
      if (tokensOf(swapped) < tokensOf(part)) smaller.set(keyOf(part), swapped);
      return part;
    });
    return smaller;
  }

  /** Memory up to the message that holds the turn's input, and how many of that message's parts end with the input. */
  #historyOf(messages: UIMessage[]): { history: ModelMessage[]; inputParts: number } {
    const whole = prompt(messages, this.originalIds);
    const at = messages.findIndex(({ id }) => id === this.#work.inputId);
    const upToInput = at === messages.length - 1 ? whole : prompt(messages.slice(0, at + 1));
    const inputParts = upToInput.at(-1)?.content.length ?? 0;
    return { history: at < 0 ? [] : whole.slice(0, upToInput.length), inputParts };
  }
}

function keyOf(part: CallPart): string {
  return "toolCallId" in part ? `${part.type} ${part.toolCallId}` : part.type;
}

function markOf(message: { role: string; content: unknown } | undefined): string {
  const [first]: { text?: string; toolName?: string }[] = Array.isArray(message?.content)
    ? message.content
    : [];
  const { text = "", toolName = "" } = first ?? {};
  return `${message?.role} ${toolName} ${text.length} ${text.slice(0, 32)}`;
}
