import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Json } from "../support/caller.ts";
import { eventually } from "../support/wait.ts";

/** One request to the agent. The test writes its answer, event by event. */
export class AgentRequest {
  readonly body: Json;
  readonly headers: IncomingHttpHeaders;
  readonly closed: Promise<unknown>;
  readonly response: ServerResponse;

  constructor(body: Json, headers: IncomingHttpHeaders, response: ServerResponse) {
    this.body = body;
    this.headers = headers;
    this.response = response;
    this.closed = once(response, "close");
  }

  /** The text of each AI SDK message that it was sent. */
  get texts(): string[] {
    return this.body.messages.map(({ parts }: Json) => parts.map((p: Json) => p.text).join(""));
  }

  send(...events: Json[]): this {
    if (!this.response.headersSent) this.response.setHeader("content-type", "text/event-stream");
    for (const event of events) this.response.write(`data: ${JSON.stringify(event)}\n\n`);
    return this;
  }

  end(...events: Json[]): this {
    this.send(...events).response.end();
    return this;
  }

  /** A whole AI SDK reply of this text. */
  reply(text: string): this {
    return this.end(...opening(text), ...closing());
  }
}

export const opening = (delta: string) => [
  { type: "start", messageId: "the-agents-own" },
  { type: "start-step" },
  { type: "text-start", id: "t" },
  { type: "text-delta", id: "t", delta },
];

export const closing = (delta = "") => [
  { type: "text-delta", id: "t", delta },
  { type: "text-end", id: "t" },
  { type: "finish-step" },
  { type: "finish", finishReason: "stop" },
];

export const calling = (toolCallId: string, toolName: string, input: unknown = {}) => ({
  type: "tool-input-available",
  toolCallId,
  toolName,
  input,
});

/** An agent on loopback, in either protocol. */
export async function startAgent() {
  const requests: AgentRequest[] = [];
  const server = createServer(async (incoming, response) => {
    requests.push(new AgentRequest(await json(incoming), incoming.headers, response));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  // A thread's id is the session's, with a suffix after each revert.
  const of = (id: string) =>
    requests.filter(({ body }) => (body.threadId ?? body.id).split("~")[0] === id);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/agent`,
    of,
    /** Waits for a session's request, counting from 0. */
    request: (id: string, index = 0) => eventually(() => of(id)[index]),
    stop: () => server.close().closeAllConnections(),
  };
}
