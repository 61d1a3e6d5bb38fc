// Feeds each tool's `streamCall` with its calls as the model writes them. Every tab does so, because
// `streamCall` only shows a call. It is `execute` that must run once.
import type { Tool } from "@assistant-ui/react";
import {
  createAssistantStreamController,
  type ToolCallStreamController,
  ToolExecutionStream,
} from "assistant-stream";
import type { View } from "../client/index.ts";
import { argsOf, isToolPart, resultOf, type ToolPart, toolNameOf } from "./parts.ts";

type StreamCall = NonNullable<Tool["streamCall"]>;
export type CallContext = Parameters<StreamCall>[1];
type ContextOf = (toolCallId: string, signal: AbortSignal) => CallContext;

export class CallReaders {
  /** By the call's place, because a provider may use a call's id again. */
  readonly #feeds = new Map<string, Feed>();
  readonly #contextOf: ContextOf;

  constructor(contextOf: ContextOf) {
    this.#contextOf = contextOf;
  }

  /**
   * `seen` is the view of the previous `sync`, or else this one. A call that had its result by then
   * is not read, and nor is one in an older page.
   */
  sync(view: View, seen: View, tools: Record<string, Tool>): void {
    const newest = Math.max(0, ...seen.messages.map(({ position }) => position));
    const places = new Set<string>();
    for (const { id, parts, status, position } of view.messages) {
      if (status !== "draft" && position <= newest) continue;
      const known = seen.messages.findLast((message) => message.id === id)?.parts;
      for (const [index, part] of parts.entries()) {
        const streamCall = isToolPart(part) && tools[toolNameOf(part)]?.streamCall;
        if (!streamCall) continue;
        const earlier = known?.[index];
        if (earlier && isToolPart(earlier) && hasResult(earlier)) continue;
        const place = `${id} ${index} ${part.toolCallId}`;
        const feed = this.#feeds.get(place) ?? new Feed(part, streamCall, this.#contextOf);
        feed.update(part);
        if (hasResult(part)) this.#feeds.delete(place);
        else this.#feeds.set(place, feed);
        places.add(place);
      }
    }
    this.abortAll(places);
  }

  abortAll(except?: Set<string>): void {
    for (const [place, feed] of this.#feeds) {
      if (except?.has(place)) continue;
      feed.abort();
      this.#feeds.delete(place);
    }
  }
}

function hasResult(part: ToolPart): boolean {
  const { result, isPreliminary } = resultOf(part);
  return result !== undefined && !isPreliminary;
}

/** One call, written to the stream from which assistant-ui makes a `streamCall`'s reader. */
class Feed {
  readonly #stopper = new AbortController();
  readonly #call: ToolCallStreamController;
  #written = "";
  /** What would end the last field of `#written`. */
  #closing = "";
  #isWhole = false;

  constructor(part: ToolPart, streamCall: StreamCall, contextOf: ContextOf) {
    const { toolCallId } = part;
    const context = contextOf(toolCallId, this.#stopper.signal);
    const [stream, controller] = createAssistantStreamController();
    const reading = new ToolExecutionStream({
      execute: () => undefined,
      streamCall: ({ reader }) => streamCall(reader as never, context),
    });
    void stream.pipeThrough(reading).pipeTo(new WritableStream());
    this.#call = controller.addToolCallPart({ toolCallId, toolName: toolNameOf(part) });
    controller.close();
  }

  update(part: ToolPart): void {
    if (!this.#isWhole) this.#writeArgs(part);
    if (!hasResult(part)) return;
    const { result, isError } = resultOf(part);
    this.#call.setResponse({ result: result as never, isError });
    if (isError) this.#stopper.abort();
  }

  abort(): void {
    this.#call.setResponse({ result: "The call was given up.", isError: true });
    this.#stopper.abort();
  }

  /**
   * The session keeps the model's own text only until the arguments are whole. So what is written is
   * their JSON, without the marks that close it, and the whole JSON usually continues that.
   */
  #writeArgs(part: ToolPart): void {
    const json = JSON.stringify(argsOf(part));
    const { argsText } = this.#call;
    const written = this.#written;
    if (part.state === "input-streaming") {
      const open = json.replace(/["\]}]+$/, "");
      if (open === written || !open.startsWith(written)) return;
      argsText.append(open.slice(written.length));
      [this.#written, this.#closing] = [open, json.slice(open.length, -1)];
      return;
    }
    // A schema may reorder or change the fields. They are then given again, and in JSON the last one counts.
    const again = `${this.#closing}${json === "{}" ? "" : ","}${json.slice(1)}`;
    argsText.append(json.startsWith(written) ? json.slice(written.length) : again);
    argsText.close();
    this.#isWhole = true;
  }
}
