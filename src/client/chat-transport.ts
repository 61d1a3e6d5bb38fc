import type { ChatRequestOptions, ChatTransport, UIMessage, UIMessageChunk } from "ai";
import { refuse } from "../core/protocol/errors.ts";
import { type ClientOptions, Endpoint, refusalOf } from "./endpoint.ts";

/** A transport for the AI SDK's `useChat`. */
export interface StetChatTransport<Message extends UIMessage = UIMessage>
  extends ChatTransport<Message> {
  /** Stops the reply on the server. `useChat`'s own `stop`, which unmounting calls, only disconnects. */
  stop(chatId: string): Promise<{ stopped: boolean }>;
}

type Chunks = ReadableStream<UIMessageChunk>;
type Call = ChatRequestOptions & { chatId: string; abortSignal?: AbortSignal | undefined };

/** Uploads one message in place of the history, and never takes a cut stream for a whole one. */
export function createChatTransport<Message extends UIMessage = UIMessage>(
  options: ClientOptions,
): StetChatTransport<Message> {
  const endpoint = new Endpoint(options);
  /** For each chat, the turn that it last asked about. */
  const turns = new Map<string, Promise<string | undefined>>();
  /** Those whose end it has heard. A resume asks for any other, even if it has ended since. */
  const heard = new WeakSet<Promise<unknown>>();

  async function request(url: string, call: Call, body?: object): Promise<Response> {
    const headers = new Headers(call.headers);
    const token = await endpoint.token();
    if (token) headers.set("authorization", `Bearer ${token}`);
    headers.set("content-type", "application/json");
    headers.set("idempotency-key", endpoint.newId());
    // It is not aborted before it is answered, so that a stop can still learn which turn to name.
    return (options.fetch ?? fetch)(url, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
      credentials: token ? "same-origin" : "include",
    });
  }

  /** An abort returns at once. The response, when it comes, is cancelled by the same signal. */
  function open(url: string, call: Call, body?: object): Promise<Chunks | null> {
    return new Promise((resolve, reject) => {
      call.abortSignal?.addEventListener("abort", () => reject(call.abortSignal?.reason));
      listen(url, call, body).then(resolve, reject);
    });
  }

  async function listen(url: string, call: Call, body?: object): Promise<Chunks | null> {
    const answer = request(url, call, body);
    const earlier = turns.get(call.chatId);
    const turn = answer.then(
      ({ headers }) => headers.get("stet-turn") ?? undefined,
      () => (body ? undefined : earlier),
    );
    turns.set(call.chatId, turn);
    const response = await answer;
    if (!response.ok) throw await refusalOf(response);
    if (response.status === 204) return null;
    return (response.body as ReadableStream<BufferSource>)
      .pipeThrough(new TextDecoderStream(), { signal: call.abortSignal })
      .pipeThrough(chunks(() => heard.add(turn)));
  }

  return {
    resumeStreamIsReplay: true,
    async sendMessages(call) {
      const { chatId: id, messages, trigger, messageId } = call;
      const message =
        trigger === "regenerate-message"
          ? messages.findLast(({ role }) => role === "user")
          : (messages.find((item) => item.id === messageId) ?? messages.at(-1));
      const body = { ...call.body, id, message, trigger, messageId };
      return (await open(endpoint.url("/chat"), call, body)) as Chunks;
    },
    async reconnectToStream(call) {
      const turn = turns.get(call.chatId);
      const query = { turnId: turn && !heard.has(turn) ? await turn : undefined };
      return open(endpoint.url(`/chat/${encodeURIComponent(call.chatId)}/stream`, query), call);
    },
    stop: async (chatId) =>
      endpoint.call(chatId, { type: "stop", turnId: await turns.get(chatId) }),
  };
}

/** Stet writes each event on one line, and `[DONE]` after the last. */
function chunks(onDone: () => void): TransformStream<string, UIMessageChunk> {
  let rest = "";
  return new TransformStream({
    transform(text, controller) {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() as string;
      for (const line of lines) {
        if (line.startsWith("data: {")) controller.enqueue(JSON.parse(line.slice(6)));
        if (line === "data: [DONE]") {
          onDone();
          controller.terminate();
        }
      }
    },
    flush: () => refuse("unavailable", "The reply's stream was cut."),
  });
}
