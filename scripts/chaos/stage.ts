import { startReceiver } from "../../test/app/receiver.ts";
import { type Answer, type ModelRequest, startProvider } from "../../test/support/provider.ts";
import { type Block, eventsOf } from "../../test/support/provider-events.ts";
import { startServer } from "../../test/support/server.ts";
import { tokenOf } from "../../test/support/tokens.ts";
import { Person } from "./person.ts";

export type Stage = Awaited<ReturnType<typeof openStage>>;

/** The Worker of `agents-worker.ts` on workerd, its model, and the service that its tool `act` calls. */
export async function openStage(resultOf: (order: string) => string, delayMs: number) {
  const provider = await startProvider();
  const receiver = await startReceiver((response, order) =>
    setTimeout(() => response.end(resultOf(order)), delayMs),
  );
  const server = await startServer({
    entry: "scripts/chaos/agents-worker.ts",
    objects: { SESSIONS: "Session" },
    // A message between objects that a kill has lost would otherwise be sent again only after 30 s.
    fixedLimits: { jobCheckMs: 2_000 },
    vars: { MODEL_URL: provider.url, RECEIVER_URL: receiver.url },
  });
  return {
    provider,
    receiver,
    server,
    /** The user, at one session. */
    at: (sessionId: string) =>
      new Person(`${server.url}/api`, () => `${tokenOf("ann")}`, sessionId),
    payments: () =>
      receiver.requests.map(({ headers, body }) => ({
        key: `${headers["idempotency-key"]}`,
        order: body,
        inputId: "",
      })),
    async close() {
      await server.stop();
      await provider.stop();
      receiver.stop();
    },
  };
}

export function tokensOf({ body }: ModelRequest): number {
  return Math.ceil(JSON.stringify(body).length / 4);
}

/**
 * An answer whose usage follows the prompt's size. One input token of each is reported as cached. No
 * estimate has such a token, so their sum counts the calls whose usage came from the provider.
 */
export function answerTo(request: ModelRequest, number: number, blocks: Block[]): Answer {
  const finish = blocks.some((block) => "call" in block) ? "tool-calls" : "stop";
  const usage = {
    input_tokens: tokensOf(request) - 1,
    cache_read_input_tokens: 1,
    output_tokens: 5,
  };
  const events = eventsOf("anthropic", { number, blocks, finish, encrypted: false });
  events[0].message.usage = usage;
  events.at(-2).usage = usage;
  return { events };
}
