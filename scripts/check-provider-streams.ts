// Replays recorded provider streams through the ready-made Worker: each one whole, and cut after
// every event, both with `turn.fetch` and without it. Usage: check-provider-streams.ts <folder>. The
// folder holds anthropic/, openai-chat/ and openai-responses/, with one event's JSON on each line of
// a .jsonl file.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { NOTHING_MORE } from "../src/core/context/prompt.ts";
import { type Chat, openChat } from "../test/runners/providers/chat.ts";
import type { Json } from "../test/support/caller.ts";
import { type Answer, startProvider } from "../test/support/provider.ts";
import { type Server, startServer } from "../test/support/server.ts";
import type { Format } from "../test/support/strict-prompt.ts";
import { textOf } from "../test/support/watcher.ts";

const FOLDERS: Record<string, Format> = {
  anthropic: "anthropic",
  "openai-chat": "chat",
  "openai-responses": "responses",
};
const SESSIONS_AT_ONCE = 8;

type Servers = Record<"joining" | "plain", Server>;

const [root] = process.argv.slice(2);
if (!root) {
  console.error("Usage: check-provider-streams.ts <folder>");
  process.exit(2);
}

const provider = await startProvider();
try {
  for (const [folder, format] of Object.entries(FOLDERS)) {
    await checkFolder(join(root, folder), format);
  }
} finally {
  await provider.stop();
}

async function checkFolder(folder: string, format: Format): Promise<void> {
  const files = readdirSync(folder).filter((name) => name.endsWith(".jsonl"));
  assert.ok(files.length > 0, `${folder} holds no .jsonl file.`);
  const vars = { ...provider.vars(format), TURNS_PER_MINUTE: "0", RETRY_SECONDS: "0" };
  const joining = await startServer({ vars });
  try {
    const plain = await startServer({ vars, entry: "test/runners/joining-off-worker.ts" });
    try {
      for (const file of files) await checkFile({ joining, plain }, join(folder, file));
    } finally {
      await plain.stop();
    }
  } finally {
    await joining.stop();
  }
}

async function checkFile(servers: Servers, path: string): Promise<void> {
  const responses = readResponses(path);
  const whole = responses.map((events): Answer => ({ events }));
  const cuts = responses.flatMap((events, step) =>
    events.map((_, index): Answer[] => [
      ...whole.slice(0, step),
      { events, holdAfter: index + 1, andThen: "end" },
    ]),
  );
  const failures: string[] = [];
  const pending = [whole, ...cuts].values();
  const work = async (): Promise<void> => {
    for (const answers of pending) {
      const where = `response ${answers.length}, event ${answers.at(-1)?.holdAfter ?? "last"}`;
      await replay(servers, answers).catch((error) =>
        failures.push(`  ${where}: ${error.message}`),
      );
    }
  };
  await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, work));
  console.log(`${failures.length > 0 ? "FAILED" : "ok"} ${path}: whole, and ${cuts.length} cuts`);
  for (const failure of failures.slice(0, 5)) console.log(failure);
  if (failures.length > 0) process.exitCode = 1;
}

/** A file may hold several responses in a row: the steps of one turn. */
function readResponses(path: string): Json[][] {
  const responses: Json[][] = [];
  for (const line of readFileSync(path, "utf8").trim().split("\n")) {
    const event = JSON.parse(line);
    const starts = event.type === "response.created" || event.type === "message_start";
    if (starts || responses.length === 0) responses.push([]);
    responses.at(-1)?.push(event);
  }
  return responses;
}

async function firstTurn(server: Server, answers: Answer[]) {
  const chat = await openChat(server);
  // The AI SDK retries some errors, and gets the same one again. A stream that ends in a call is followed
  // by one more step, which says nothing however often it is tried.
  const last = answers.at(-1);
  const next = last && !last.holdAfter && hasError(last.events) ? last : [];
  provider.on(chat.id, ...answers, next, next, next);
  return { chat, ...(await chat.ask(chat.id)) };
}

/** What a turn stored, but for the ids that a session or a provider package makes up. */
function storedBy({ turn, reply }: Awaited<ReturnType<Chat["ask"]>>): Json {
  const parts = reply?.parts.map(
    ({ id: _id, effectId: _effect, sourceId: _source, ...part }: Json) => part,
  );
  // An estimate of the input depends on its text, which is such an id.
  const usage = turn.usage?.estimated ? { ...turn.usage, inputTokens: undefined } : turn.usage;
  const stored = JSON.stringify({ parts, outcome: turn.outcome, code: turn.error?.code, usage });
  // The loopback provider numbers the step that follows a call.
  return JSON.parse(stored.replace(/"msg_\d+(_\d+)?"/g, '"msg"'));
}

/** The turn must store exactly the text that was sent, and the next prompt must be valid. */
async function replay(servers: Servers, answers: Answer[]): Promise<void> {
  const { chat, turn, reply } = await firstTurn(servers.joining, answers);
  const plain = await firstTurn(servers.plain, answers);
  await plain.chat.watcher.close();
  assert.deepEqual(storedBy({ turn, reply }), storedBy(plain));
  const sent = answers.flatMap(({ events = [], holdAfter }) =>
    events.slice(0, holdAfter as number),
  );
  const text = sent.map(textIn).join("");
  assert.equal(textOf(reply), text);
  if (!answers.at(-1)?.holdAfter) {
    const fails = hasError(sent);
    const outcome = turn.error?.code === "empty_reply" ? "completed" : turn.outcome;
    assert.equal(outcome, fails ? "failed" : "completed", JSON.stringify(turn.error));
  }

  const next = await chat.ask(`After ${chat.id}`);
  assert.equal(next.turn.outcome, "completed", JSON.stringify(next.turn.error));
  const requests = provider.requests.filter(({ input }) => input.endsWith(chat.id));
  assert.deepEqual(
    requests.flatMap(({ problems }) => problems),
    [],
  );
  const said = requests
    .at(-1)
    ?.items.filter((one) => one.role === "assistant" && one.kind === "text")
    // M5. This stands between a result and the next input.
    .filter((one) => one.text !== NOTHING_MORE);
  assert.equal(
    said
      ?.map((one) => one.text)
      .join("")
      .trim(),
    text.trim(),
  );
  await chat.watcher.close();
}

/** Reads the reply's text from the wire itself, so that the check shares no code with the Worker. */
function textIn(event: Json): string {
  if (event.type === "response.output_text.delta") return event.delta;
  return event.delta?.text ?? event.choices?.[0]?.delta.content ?? "";
}

function hasError(events: Json[] = []): boolean {
  return events.some(({ type }) => type === "error");
}
