import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Json } from "./caller.ts";
import { type Block, errorEvent, eventsOf } from "./provider-events.ts";
import { type Format, type Item, itemsOf, promptProblems } from "./strict-prompt.ts";
import { eventually } from "./wait.ts";

/** A number of events, or a string: all events up to the first whose JSON holds it, inclusive. */
type Point = number | string;

export interface Answer {
  blocks?: Block[];
  /** Events to send as they are, in place of `blocks`. */
  events?: Json[];
  finish?: "length";
  /** Sends this much, then waits for `release`, `end`, `cut` or `fail` on the request. */
  holdAfter?: Point;
  /** What to do at `holdAfter`, instead of waiting. */
  andThen?: "end" | "cut" | "fail";
  /** Answers with this HTTP status and `message`, and no stream. */
  status?: number;
  message?: string;
  /** Drops the connection, with no answer at all. */
  hangsUp?: true;
}

/** A string is a reply of that text. */
type Scripted = Answer | Block[] | string;

const PATHS: Record<string, Format> = {
  "/v1/messages": "anthropic",
  "/v1/chat/completions": "chat",
  "/v1/responses": "responses",
};
const MODELS = {
  anthropic: "anthropic/claude-sonnet-4-5",
  chat: "openai-compatible/loopback",
  responses: "openai/gpt-5",
};

/**
 * A model server on loopback that speaks Anthropic, OpenAI Chat and OpenAI Responses. It answers
 * 400 to a prompt that breaks P3, and lists the fault in `problems`.
 *
 *     const provider = await startProvider();
 *     const server = await startServer({ vars: provider.vars("anthropic") });
 *     provider.on("Hi", { blocks: [{ text: ["One", " two"] }], holdAfter: "One" });
 *     // Send "Hi", then:
 *     (await provider.request("Hi")).release();
 */
export async function startProvider(): Promise<Provider> {
  const provider = new Provider();
  await provider.listen();
  return provider;
}

export class Provider {
  url = "";
  readonly requests: ModelRequest[] = [];
  /** The item ids that OpenAI Responses holds. Clear it to make the provider forget. */
  readonly storedItems = new Set<string>();
  /** Answers each request that `on` has no answer for. */
  script: (request: ModelRequest) => Scripted = () => "Done.";
  readonly #answers = new Map<string, Scripted[]>();
  readonly #server = createServer((incoming, response) => {
    this.#serve(incoming, response).catch((error) => response.destroy(error));
  });

  /** What the strict check found, over all requests. */
  get problems(): string[] {
    return this.requests.flatMap(({ problems }) => problems);
  }

  /** The ready-made Worker's variables for one wire format. */
  vars(format: Format) {
    return { MODEL: MODELS[format], MODEL_BASE_URL: this.url, MODEL_API_KEY: "loopback-key" };
  }

  /** Answers the next requests whose newest input is this text, one answer each, in order. */
  on(input: string, ...answers: Scripted[]): void {
    this.#answers.set(input, answers);
  }

  /** Waits for the request, counting from 0, whose newest input is this text. */
  request(input: string, index = 0): Promise<ModelRequest> {
    return eventually(() => this.requests.filter((request) => request.input === input)[index]);
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const format = PATHS[incoming.url ?? ""];
    if (!format) return void response.writeHead(404).end();
    const body: Json = await json(incoming);
    const problems = promptProblems(format, body, this.storedItems);
    const request = new ModelRequest(format, body, problems, response);
    const number = this.requests.push(request);
    if (problems.length > 0) return request.refuse(400, problems.join("; "));

    const answer = toAnswer(this.#answers.get(request.input)?.shift() ?? this.script(request));
    if (answer.hangsUp) return void response.destroy();
    if (answer.status) return request.refuse(answer.status, answer.message ?? "Refused.");
    const { blocks = [] } = answer;
    const finish = answer.finish ?? (blocks.some((one) => "call" in one) ? "tool-calls" : "stop");
    const encrypted = body.include?.includes("reasoning.encrypted_content") ?? false;
    const events = answer.events ?? eventsOf(format, { number, blocks, finish, encrypted });
    for (const { item } of events) if (item && body.store !== false) this.storedItems.add(item.id);
    request.start(events, answer);
  }
}

function toAnswer(scripted: Scripted): Answer {
  if (typeof scripted === "string") return { blocks: [{ text: scripted }] };
  return Array.isArray(scripted) ? { blocks: scripted } : scripted;
}

/** One call to the model: what it was asked, and control over the answer's stream. */
export class ModelRequest {
  readonly format: Format;
  readonly body: Json;
  readonly problems: string[];
  /** The prompt, in the same shape for every format. */
  readonly items: Item[];
  /** Resolves when the connection closes, with whether that was before the answer's end. */
  readonly aborted: Promise<boolean>;
  events: Json[] = [];
  readonly #response: ServerResponse;
  #sent = 0;

  constructor(format: Format, body: Json, problems: string[], response: ServerResponse) {
    this.format = format;
    this.body = body;
    this.problems = problems;
    this.items = itemsOf(format, body);
    this.#response = response;
    this.aborted = new Promise((resolve) => {
      response.on("close", () => resolve(!response.writableEnded));
    });
  }

  /** The newest text that a person wrote. */
  get input(): string {
    const isInput = ({ role, kind, text }: Item) =>
      role === "user" && kind === "text" && !text?.startsWith("[Session note]");
    return this.items.findLast(isInput)?.text ?? "";
  }

  /** All the text of the prompt, one item to a line. */
  get text(): string {
    return this.items.map(({ text }) => text ?? "").join("\n");
  }

  start(events: Json[], { holdAfter, andThen, message }: Answer): void {
    this.events = events;
    this.#response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    this.release(holdAfter);
    if (andThen) this[andThen](message);
  }

  refuse(status: number, message: string): void {
    const error = { type: "invalid_request_error", message };
    // The AI SDK honours this header, so its retries cost a test no time.
    this.#response.writeHead(status, { "content-type": "application/json", "retry-after-ms": "1" });
    this.#response.end(JSON.stringify({ type: "error", error }));
  }

  /** Sends events up to a point and holds again. With no point, finishes the answer. */
  release(upTo?: Point): void {
    const count = typeof upTo === "string" ? this.#countThrough(upTo) : upTo;
    const due = this.events.slice(this.#sent, count);
    this.#sent += due.length;
    for (const event of due) this.#send(event);
    if (upTo === undefined) this.#response.end(this.format === "chat" ? "data: [DONE]\n\n" : "");
  }

  /** Ends the response properly, but without the rest of the events. */
  end(): void {
    this.#response.end();
  }

  /** Drops the connection, once what was sent has left. */
  cut(): void {
    this.#response.write(":\n\n", () => this.#response.destroy());
  }

  /** Sends the format's error event, and ends. */
  fail(message = "The model is overloaded."): void {
    this.#send(errorEvent(this.format, message));
    this.end();
  }

  #countThrough(text: string): number {
    const index = this.events.findIndex((event) => JSON.stringify(event).includes(text));
    if (index < 0) throw new Error(`No event holds ${text}.`);
    return index + 1;
  }

  #send(event: Json): void {
    const name = event.type ? `event: ${event.type}\n` : "";
    this.#response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
  }
}
