import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import type { Caller } from "../../support/caller.ts";
import { type Server, startServer } from "../../support/server.ts";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";

export const startWorker = (limits = {}) =>
  startServer({
    entry: "test/core/archive/worker.ts",
    objects: { SESSIONS: "Session", DIRECTORY: "Directory" },
    vars: { LIMITS: JSON.stringify(limits) },
  });

export const codeOf = ({ status, body }) => `${status} ${body.error?.code}`;

/** One session of the test Worker, which need not exist yet. */
export function sessionOf(user: Caller, id: string = randomUUID()) {
  const path = `/sessions/${id}`;
  const get = async (route = "") => (await user.get(path + route)).body;
  const post = (route: string, body?: unknown, headers = {}) =>
    user.post(path + route, body, headers);
  const until = (predicate: (view) => unknown) =>
    eventually(async () => {
      const view = await get();
      return predicate(view) && view;
    });

  /** Gives a command that starts a turn, and waits for the turn to end or to wait. */
  async function run(route: string, body = {}) {
    expect(await post(route, body)).toMatchObject({ status: 200 });
    return until(({ status }) => status !== "running");
  }

  return {
    id,
    path,
    get,
    post,
    until,
    run,
    say: (text: string, id = text.replace(" ", "-")) => run("/messages", { id, text }),
    /** Starts a reply that never ends, and waits for its output. */
    async hang(text = "hang") {
      await post("/messages", { text });
      const parts = text.split(" ").length;
      return until(
        ({ messages }) =>
          messages.at(-1).status === "draft" && messages.at(-1).parts.length === parts,
      );
    },
    /** What the model gets for one more input, without that input. */
    async prompt() {
      const { messages } = await run("/messages", { text: "prompt" });
      const prompt = messages.at(-1).parts[0].data;
      prompt.at(-1).content.pop();
      return prompt.filter(({ content }) => content.length > 0);
    },
  };
}

export async function created(user: Caller) {
  const session = sessionOf(user);
  await user.put(session.path);
  return session;
}

export async function imported(user: Caller, file: unknown) {
  const session = sessionOf(user);
  const { status, body } = await session.post("/import", file);
  expect(status, JSON.stringify(body.error)).toBe(200);
  return session;
}

/** Waits until a session whose id starts with "held" has rows, and checks that nobody sees them. */
export async function halfMade(server: Server, session: ReturnType<typeof sessionOf>) {
  await eventually(() =>
    server.records.some(({ event, sessionId }) => event === "held" && sessionId === session.id),
  );
  expect(server.storage(session.id).query("SELECT 1 FROM entries LIMIT 1")).toHaveLength(1);
  expect((await session.get()).error.code).toBe("not_found");
}

/** A prompt's messages, each as its role and its text. */
export const linesOf = (prompt) =>
  prompt.map(({ role, content }) => `${role}: ${textOf({ parts: content })}`);

/** Inputs and replies by turns, each of about `chars` characters. */
export const history = (count: number, chars: number) =>
  Array.from({ length: count }, (_, index) => ({
    id: `m${index}`,
    role: index % 2 ? "assistant" : "user",
    content: `${index} `.padEnd(chars, "x"),
  }));
