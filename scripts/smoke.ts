// Checks, from outside, the promises of any deployment, and prints its latencies.
import { parseArgs } from "node:util";
import { Caller } from "../test/support/caller.ts";
import { startServer } from "../test/support/server.ts";
import { eventually } from "../test/support/wait.ts";
import type { Watcher } from "../test/support/watcher.ts";
import { runChecks, wordsOf } from "./smoke/checks.ts";
import { Conversation } from "./smoke/conversation.ts";
import { Latencies } from "./smoke/latencies.ts";
import { type Deployment, PROMISES } from "./smoke/promises.ts";

const USAGE = `Usage: npm run smoke -- <url> [--token <token>]
       npm run smoke -- --local
The URL is the ready-made Worker's origin, or the path where sessionRoutes is mounted. The token may
also come from STET_TOKEN. --local starts the ready-made Worker here, and checks that.`;

const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const HEALTH_MS = 15_000;

function readArguments(): { url: URL | null; token: string | null } {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { token: { type: "string" }, local: { type: "boolean" }, help: { type: "boolean" } },
    });
    if (values.help) {
      console.log(USAGE);
      process.exit();
    }
    if (positionals.length !== (values.local ? 0 : 1)) throw new Error("Give one URL, or --local.");
    if (values.local) return { url: null, token: null };
    const url = URL.parse(positionals[0] ?? "");
    const token = (values.token ?? process.env.STET_TOKEN) || null;
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error("That is not an HTTP URL.");
    if (token && /[^!-~]/.test(token)) throw new Error("The token has a space or a line break.");
    if (token && url.protocol === "http:" && !LOOPBACK_HOST.test(url.hostname))
      throw new Error("A token is not sent to another machine in the clear. Use https.");
    return { url, token };
  } catch (error) {
    console.error(`${wordsOf(error)}\n\n${USAGE}`);
    return process.exit(2);
  }
}

/** A page may answer any path, so only JSON shows that the routes are there. */
async function findRoutes({ origin, pathname }: URL): Promise<string> {
  const given = origin + pathname.replace(/\/+$/, "");
  for (const url of [given, `${given}/api`]) {
    const response = await fetch(`${url}/health`, { signal: AbortSignal.timeout(HEALTH_MS) });
    const body = await response.text();
    if (response.status === 503) throw new Error(`The Worker is not ready: ${body.slice(0, 500)}`);
    if (response.ok && response.headers.get("content-type")?.includes("json")) return url;
  }
  throw new Error(`Stet's routes are at neither ${given} nor ${given}/api.`);
}

/**
 * A customer cannot delete a session, so the check must not make one. An empty import makes none: it
 * is `forbidden` to a customer, and `invalid` to anyone who may own a session.
 */
async function requireOwner(caller: Caller): Promise<void> {
  const { status, body } = await caller.post(`${new Conversation(caller).path}/import`, {});
  if (status === 401 && !caller.token)
    throw new Error("The Worker asks for a token. Give --token, or set STET_TOKEN.");
  if (status === 401) throw new Error(`The token was refused: ${body.error?.message}`);
  // `admit` may forbid imports too, so an operator is also known by having a team's list.
  if (body.error?.code === "forbidden" && (await caller.get("/team/sessions")).status !== 200) {
    throw new Error(
      `The checks need a user who may own a session, such as an operator. This one may not import one: ${body.error.message}`,
    );
  }
}

async function smoke(url: URL, token: string | null, crash?: Deployment["crash"]): Promise<void> {
  const watchers: Watcher[] = [];
  const made = new Map<Conversation, Promise<unknown>>();
  const caller = new Caller(await findRoutes(url), token, (watcher) => watchers.push(watcher));
  await requireOwner(caller);

  const latencies = new Latencies();
  const open = (): Promise<Conversation> => {
    const chat = new Conversation(caller);
    const opened = latencies.time("Create a session and connect", () => chat.open());
    made.set(chat, Promise.allSettled([opened]));
    return opened;
  };
  const cleanUp = async (): Promise<void> => {
    for (const { socket } of watchers) socket.terminate();
    for (const [chat, opening] of made) {
      await opening;
      await chat.delete().catch((error) => {
        console.error(`The session ${chat.id} is left behind: ${wordsOf(error)}`);
        process.exitCode = 1;
      });
    }
  };
  const skips = await runChecks(PROMISES, { caller, latencies, open, crash }).finally(cleanUp);
  // The local Worker allows every check, so a skip there is a fault.
  if (crash && skips > 0) process.exitCode = 1;
  console.log(`\n${latencies}`);
}

async function smokeLocal(): Promise<void> {
  const server = await startServer();
  const crash = async (id: string): Promise<void> => {
    await server.kill();
    await eventually(() =>
      server.records.some((one) => one.event === "crash" && one.sessionId === id),
    );
  };
  await smoke(new URL(server.url), server.as("smoke").token, crash).finally(() => server.stop());
}

const { url, token } = readArguments();
await (url ? smoke(url, token) : smokeLocal()).catch((error) => {
  console.error(wordsOf(error));
  process.exitCode = 1;
});
// An interrupted check may still be waiting.
process.exit();
