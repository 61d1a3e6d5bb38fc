// An OpenAI-compatible model on loopback. It runs in its own process, started by model.ts.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "./model.ts";
import { now, type Script, token } from "./script.ts";

const calls = new Map<string, Call>();
const gates = new Map<string, () => void>();

async function reply(body: Buffer, response: ServerResponse): Promise<void> {
  const script = lastScript(body);
  const send = (delta: object, finishReason: string | null = null): boolean =>
    response.write(`data: ${JSON.stringify(eventOf(delta, finishReason))}\n\n`);
  const sendInput = (text: string, start = {}, name?: string): boolean =>
    send({ tool_calls: [{ index: 0, ...start, function: { name, arguments: text } }] });
  response.writeHead(200, { "Content-Type": "text/event-stream" });

  const step = calls.get(script.id)?.steps ?? 0;
  const { steps = 1, calls: toolCalls = 1 } = script;
  // A retry after a crash adds nothing, so what a session then holds is what survived.
  const tokens = step < steps ? script.tokens : 0;
  const first = step * script.tokens;
  const call: Call = { sentAt: [], promptBytes: body.length, steps: step + 1 };
  calls.set(script.id, call);
  const closed = once(response, "close");
  const startedAt = now();

  if (script.toolInput) sendInput('{"text":"', { id: "call", type: "function" }, "save");
  for (let index = first; index < first + tokens && !response.destroyed; index++) {
    if (script.pauses?.includes(index)) await new Promise<void>((go) => gates.set(script.id, go));
    if (script.perSecond) {
      const earlyMs = startedAt + ((index - first) * 1000) / script.perSecond - now();
      if (earlyMs > 0) await sleep(earlyMs);
      call.sentAt.push(now());
    }
    const hasRoom = script.toolInput ? sendInput(token(index)) : send({ content: token(index) });
    if (!hasRoom) await Promise.race([once(response, "drain"), closed]);
  }
  if (script.toolInput) sendInput('"}');
  const goesOn = step + 1 < steps;
  for (let index = 0; goesOn && index < toolCalls; index++) {
    const start = { index, id: `call-${step}-${index}`, type: "function" };
    sendInput(JSON.stringify({ step, index }), start, "work");
  }
  send({}, script.toolInput || goesOn ? "tool_calls" : "stop");
  response.end("data: [DONE]\n\n");
  call.endedAt = now();
}

/** An event with the fields that OpenAI sends. Its `obfuscation` is random, so that sizes hide the tokens. */
function eventOf(delta: object, finishReason: string | null): object {
  return {
    id: "chatcmpl-0123456789abcdefghijklmnopqrs",
    object: "chat.completion.chunk",
    created: 1_800_000_000,
    model: "bench-2027-01-01",
    service_tier: "default",
    system_fingerprint: "fp_0123456789",
    choices: [{ index: 0, delta, logprobs: null, finish_reason: finishReason }],
    usage: null,
    obfuscation: Math.random().toString(36).slice(randomInt(2, 12)),
  };
}

/** Found without parsing the prompt, so that a long one costs the side that sent it no more. */
function lastScript(body: Buffer): Script {
  const start = body.lastIndexOf('"{\\"id\\":');
  return JSON.parse(JSON.parse(body.toString("utf8", start, body.indexOf('}"', start) + 2)));
}

const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  const [, action, id = ""] = (request.url ?? "").split("/");
  if (action === "release") gates.get(id)?.();
  if (request.method === "GET") response.end(JSON.stringify(calls.get(id) ?? null));
  else
    buffer(request)
      .then((body) => reply(body, response))
      .catch(() => response.destroy());
});
server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }, () =>
  process.send?.((server.address() as AddressInfo).port),
);
process.on("disconnect", () => process.exit());
