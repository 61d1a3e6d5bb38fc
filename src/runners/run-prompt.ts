import type { ModelMessage, UIMessage } from "ai";
import { convertToLanguageModelPrompt, mapToolResultOutput } from "ai/internal";
import { isApproved } from "../core/context/call-ids.ts";
import { prompt } from "../core/context/prompt.ts";
import { resultOf, withReadableFiles } from "../core/context/results.ts";
import { promptTokens } from "../core/context/tokens.ts";
import { patched } from "../core/fold/fold-part.ts";
import { isSettled, isToolPart, type ToolPart } from "../core/fold/tool-parts.ts";
import type { Work } from "../core/protocol/reports.ts";
import type { Part } from "../core/protocol/types.ts";
import { type CallPart, type CallPrompt, mapParts } from "./model-types.ts";

/** Tells the AI SDK to leave every link as it is. */
export const ANY_URL = { "*/*": [/^/] };

type CallMessage = CallPrompt[number];

/** What the session has given in place of the prompt that the run began with. */
interface Replacement {
  messages: UIMessage[];
  /** Memory up to the message that holds the turn's own input. */
  history: CallPrompt;
  /** All after it: the turn's steps that the model still gets, with steers and notes between them. */
  tail: CallPrompt;
  /** The run's own calls that the session knew of. The steps of those that are not in `tail` are cut. */
  knownIds: Set<string>;
  /** The reply's own calls and results that the session has made smaller, by `keyOf`. */
  ownParts: Map<string, CallPart>;
}

/**
 * A run's prompt, as its model calls see it. `reply` builds each call from `turn.prompt`, and may add
 * messages before and after it. This finds the session's part of a call, and swaps in the session's newer
 * version of it. What to leave out is the session's decision alone.
 */
export class RunPrompt {
  /** The id that each renamed call came with. */
  readonly originalIds = new Map<string, string>();
  /** Set it back to an earlier value to undo `replace`. */
  replacement: Replacement | undefined;
  /** The ids of the calls that the model has made in this run. They identify the run's own steps. */
  readonly callIds = new Set<string>();
  readonly #work: Work;
  /** A short fingerprint of each message of the first history, used to find that history in a call. */
  readonly #marks: string[];
  /** The same for the messages that followed it. */
  readonly #tailMarks: Set<string>;
  /** How many parts the message with the input had. Any further ones are `reply`'s. */
  readonly #inputParts: number;

  constructor(work: Work) {
    this.#work = work;
    const whole = prompt(work.messages, this.originalIds);
    const end = this.#historyLength(work.messages, whole);
    this.#marks = whole.slice(0, end).map(markOf);
    this.#tailMarks = new Set(whole.slice(end).map(markOf));
    this.#inputParts = whole[end - 1]?.content.length ?? 0;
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
    const whole = prompt(messages.map(withoutApprovals), this.originalIds);
    const end = this.#historyLength(messages, whole);
    const converted = await convertToLanguageModelPrompt({
      prompt: { instructions: undefined, messages: whole },
      supportedUrls: ANY_URL,
      download: async (wanted) => wanted.map(() => null),
    });
    const replies = messages.slice(messages.findIndex(({ id }) => id === this.#work.inputId));
    this.replacement = {
      messages,
      history: converted.slice(0, end),
      tail: converted.slice(end),
      knownIds: new Set(this.callIds),
      ownParts: this.#smallerParts(
        replies.flatMap(({ parts }) => parts.filter(isToolPart)),
        call,
      ),
    };
  }

  /**
   * The call's prompt, with the session's newest version of the memory that begins at `start`. The run's
   * own steps are taken from the call, so that what `reply` has made of them stays.
   */
  apply(call: CallPrompt, start: number): CallPrompt {
    if (!this.replacement) return call;
    const { history, tail, knownIds, ownParts } = this.replacement;
    const end = start + this.#marks.length;
    const { added, steps } = this.#ownSteps(call.slice(end));
    let isOwn = false;
    const known = tail.flatMap((message) => {
      if (message.role === "tool") return isOwn ? [] : message;
      const id = this.#ownCallIn(message);
      isOwn = id !== undefined;
      return id === undefined
        ? message
        : mapParts(steps.get(id) ?? [], (part) => ownParts.get(keyOf(part)) ?? part);
    });
    const newer = [...steps].flatMap(([id, messages]) => (knownIds.has(id) ? [] : messages));
    const [last, input] = [history.at(-1), call[end - 1]];
    const withInput =
      last?.role === "user" && input?.role === "user"
        ? history.with(-1, {
            ...last,
            content: [...last.content, ...input.content.slice(this.#inputParts)],
          })
        : history;
    return [...call.slice(0, start), ...withInput, ...added, ...known, ...newer];
  }

  /** Of the messages after the input: the run's own steps, each by its first call, and what `reply` added before them. */
  #ownSteps(messages: CallPrompt): { added: CallPrompt; steps: Map<string, CallPrompt> } {
    const added: CallPrompt = [];
    const steps = new Map<string, CallPrompt>();
    let step: CallPrompt | undefined;
    for (const message of messages) {
      const id = this.#ownCallIn(message);
      if (id !== undefined) {
        step = [];
        steps.set(id, step);
      }
      const isAdded = /^(user|system)$/.test(message.role) && !this.#tailMarks.has(markOf(message));
      (step ?? (isAdded ? added : undefined))?.push(message);
    }
    return { added, steps };
  }

  #ownCallIn({ role, content }: CallMessage): string | undefined {
    if (role !== "assistant") return undefined;
    for (const part of content) {
      if (part.type !== "tool-call") continue;
      const id = this.originalIds.get(part.toolCallId) ?? part.toolCallId;
      if (this.callIds.has(id)) return id;
    }
    return undefined;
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

  /** How many messages of `whole` reach up to the one that holds the turn's input, or 0 if none does. */
  #historyLength(messages: UIMessage[], whole: ModelMessage[]): number {
    const at = messages.findIndex(({ id }) => id === this.#work.inputId);
    if (at < 0) return 0;
    return at === messages.length - 1 ? whole.length : prompt(messages.slice(0, at + 1)).length;
  }
}

/** An approved call that still runs has no result yet, and the AI SDK would refuse to convert it. */
function withoutApprovals(message: UIMessage): UIMessage {
  const isRunning = (part: Part): boolean => isToolPart(part) && isApproved(part);
  if (!message.parts.some(isRunning)) return message;
  const asStarted = { state: "input-available", approval: undefined };
  return {
    ...message,
    parts: message.parts.map((part) => (isRunning(part) ? patched(part, asStarted) : part)),
  };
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
