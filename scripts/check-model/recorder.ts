import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Json } from "../../test/support/caller.ts";

/** The recorder answers a request for this model itself, as an overloaded provider does. */
export const OVERLOADED_MODEL = "overloaded";

/** One request to the model's server, and its answer so far. */
export class ModelCall {
  readonly request: Json;
  status = 0;
  answer = "";
  /** Whether the Worker hung up before the answer's end. */
  wasAborted = false;

  /** Drops the connection to the Worker, as a network can. */
  readonly drop: () => void;

  constructor(request: Json, drop: () => void) {
    this.request = request;
    this.drop = drop;
  }

  /** The text of each message of the prompt, one to a line. */
  get prompt(): string {
    const textOf = ({ content }: Json): string =>
      Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : (content ?? "");
    return this.request.messages.map(textOf).join("\n");
  }

  get text(): string {
    return this.#events.map(({ choices }) => choices?.[0]?.delta?.content ?? "").join("");
  }

  get usage(): Json {
    return this.#events.findLast(({ usage }) => usage)?.usage;
  }

  get #events(): Json[] {
    return [...this.answer.matchAll(/^data: ?(\{.*)\r?\n/gm)].map(([, json]) => JSON.parse(json));
  }
}

/** Stands between the Worker and the model's server, so that a check knows what each really said. */
export async function startRecorder(target: string): Promise<{ url: string; calls: ModelCall[] }> {
  const calls: ModelCall[] = [];

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    const call = new ModelCall(JSON.parse(body), () => response.destroy());
    calls.push(call);
    if (call.request.model === OVERLOADED_MODEL) {
      call.status = 503;
      response.writeHead(call.status, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: "The model is overloaded." } }));
      return;
    }
    const hangUp = new AbortController();
    response.on("close", () => {
      call.wasAborted = !response.writableEnded;
      hangUp.abort();
    });
    const { authorization } = request.headers;
    const answer = await fetch(`${target}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(authorization && { authorization }) },
      body,
      signal: hangUp.signal,
    });
    call.status = answer.status;
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" });
    for await (const piece of answer.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      call.answer += piece;
      response.write(piece);
    }
    response.end();
  }

  const server = createServer((request, response) => {
    forward(request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, calls };
}
