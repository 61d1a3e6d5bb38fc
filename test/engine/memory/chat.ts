import { isStepCount, streamText } from "ai";
import { afterAll, beforeEach } from "vitest";
import { testSession } from "../../../src/testing/index.ts";
import type { Json } from "../../support/caller.ts";
import { type ModelRequest, startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

/** One loopback server answers turns, and another makes summaries. */
export const provider = await startProvider();
export const summarizer = await startProvider();

afterAll(() => Promise.all([provider.stop(), summarizer.stop()]));

beforeEach(() => {
  provider.requests.length = summarizer.requests.length = 0;
  provider.script = () => "Done.";
  summarizer.script = ({ text }) => `Known: ${factsIn(text).join(" ")}`;
});

export const summarize = modelOf("chat", summarizer.url);

export const factsIn = (text: string): string[] => [...new Set(text.match(/FACT-\d+/g))];
export const facts = (count: number) => Array.from({ length: count }, (_, n) => `FACT-${n}`);
export const lastRequest = () => provider.requests.at(-1) as ModelRequest;

/** Prose of about this many tokens. */
export const prose = (tokens: number) =>
  "the ferry left at dawn and we had tea ".repeat(tokens / 9);

export const image = (base64 = "AAAA") => ({
  type: "file",
  mediaType: "image/png",
  url: `data:image/png;base64,${base64}`,
});

export function refuseWhen(
  refuses: (request: ModelRequest) => unknown,
  message: string,
  status = 400,
) {
  provider.script = (request) => (refuses(request) ? { status, message } : "Done.");
}

/** A session on the real engine whose reply is `streamText`, on an official provider package. */
export async function openChat({ format = "chat", tools, call, model, ...options }: Json = {}) {
  const replies = { count: 0 };
  const reply = (turn: Json) => {
    replies.count++;
    return streamText({
      model: turn.model(model ?? modelOf(turn.metadata?.format ?? format, provider.url)),
      instructions: "Be brief.",
      messages: turn.prompt,
      tools: turn.tools(typeof tools === "function" ? tools(turn) : (tools ?? {})),
      stopWhen: isStepCount(40),
      onError() {},
      ...call,
    });
  };
  return { ...chatOn(await testSession({ reply, ...options })), replies };
}

export function chatOn(session: Json) {
  const view = (): Json => session.query({ type: "view" });
  async function ended(turnId: string): Promise<Json> {
    const turnOf = ({ turns }: Json) => turns.find(({ id }: Json) => id === turnId);
    return turnOf(await session.until((seen: Json) => turnOf(seen)?.outcome));
  }
  const send = (input: Json) =>
    session.command({ type: "send", ...(typeof input === "string" ? { text: input } : input) });
  const ask = async (input: Json) => ended((await send(input)).turnId);
  return {
    session,
    view,
    send,
    ended,
    ask,
    context: async () => (await view()).context,
    /** One turn for each fact, with that many tokens of padding. */
    async tell(told: string[], tokens = 0) {
      for (const fact of told) await ask({ id: fact, text: `${fact} ${prose(tokens)}` });
    },
  };
}
