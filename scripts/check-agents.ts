// Runs the ready-made Worker on real Python agents, each behind its framework's own AG-UI adapter.
// Their model is the loopback provider, which refuses an invalid prompt. Arguments pick the agents.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../test/support/caller.ts";
import { type Provider, startProvider } from "../test/support/provider.ts";
import { type Server, startServer } from "../test/support/server.ts";
import { eventually } from "../test/support/wait.ts";
import { textOf } from "../test/support/watcher.ts";
import { ROOT, run } from "./run.mjs";

const AGENTS = ["pydantic-ai", "langgraph"];

/** Gives the agent's own Python. A failed install ends this process with pip's words and status. */
async function install(name: string): Promise<string> {
  const folder = join(ROOT, ".venv", name);
  const python = join(folder, "bin", "python");
  const requirements = join(ROOT, "examples", name, "requirements.txt");
  const installed = join(folder, "installed.txt");
  const wanted = readFileSync(requirements, "utf8");
  if (existsSync(installed) && readFileSync(installed, "utf8") === wanted) return python;
  console.log(`Installing ${name} into .venv/${name}`);
  await run("python3", ["-m", "venv", "--clear", folder]);
  await run(python, [
    "-m",
    "pip",
    "install",
    "-q",
    "--disable-pip-version-check",
    "-r",
    requirements,
  ]);
  writeFileSync(installed, wanted);
  return python;
}

/** An agent's process. It has none of this one's variables, so it can reach no real model or tracer. */
class Agent {
  readonly name: string;
  output = "";
  port = "0";
  readonly #start: () => ReturnType<typeof spawn>;
  #child: ReturnType<typeof spawn> | undefined;

  constructor(name: string, python: string, provider: Provider) {
    this.name = name;
    const env = {
      MODEL: "loopback",
      OPENAI_BASE_URL: provider.url,
      OPENAI_API_KEY: "loopback-key",
    };
    const options = { cwd: join(ROOT, "examples", name), env };
    this.#start = () => spawn(python, ["-m", "uvicorn", "agent:app", "--port", this.port], options);
  }

  async start(): Promise<void> {
    const from = this.output.length;
    const child = this.#start();
    this.#child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on("data", (text) => {
        this.output += text;
      });
    }
    this.port = await eventually(() => {
      assert.equal(child.exitCode, null, "The agent did not start.");
      return /running on http:\/\/127\.0\.0\.1:(\d+)/.exec(this.output.slice(from))?.[1];
    }, 120_000);
  }

  async kill(): Promise<void> {
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "exit");
  }

  refunds(orderId: string): number {
    return this.output.split("\n").filter((line) => line === `refunded ${orderId}`).length;
  }
}

/** One session, with the model's answers scripted for each input. */
async function openChat(id: string, server: Server, provider: Provider, agent: Agent) {
  const ann = server.as("ann");
  await ann.put(`/sessions/${id}`);
  const view = async (): Promise<Json> => (await ann.get(`/sessions/${id}`)).body;
  const until = (holds: (view: Json) => unknown) =>
    eventually(() => view().then((now) => holds(now) && now));
  const settled = () => until(({ status }) => status !== "running");
  async function post(path: string, body = {}): Promise<void> {
    const answer = await ann.post(`/sessions/${id}${path}`, body);
    assert.ok(answer.status < 300, JSON.stringify(answer.body));
  }
  async function send(text: string, ...answers: Json[]): Promise<void> {
    provider.on(text, ...answers);
    await post("/messages", { text });
  }
  /** Waits for the turn to complete with this text, and gives the last prompt, one item to a line. */
  async function completes(text: string): Promise<string[]> {
    const { turns, messages } = await settled();
    assert.deepEqual([turns.at(-1).outcome, turns.at(-1).error], ["completed", undefined]);
    assert.equal(textOf(messages.at(-1)), text);
    const items = provider.requests.at(-1)?.items ?? [];
    return items.map(({ kind, name, text = "" }) =>
      kind === "call" ? `call ${name}` : text.replace(/^\[Session note].*/s, "note"),
    );
  }
  return {
    ...{ agent, server, provider, view, settled, post, send, completes },
    ask: (text: string, answer: string) => send(text, answer).then(() => completes(answer)),
    effects: async (): Promise<string[]> =>
      (await ann.get(`/sessions/${id}/effects`)).body.effects.map(
        (e: Json) => `${e.tool} ${e.status}`,
      ),
    /** Leaves a reply running, with "Half" stored. */
    async midReply(text: string, ...later: Json[]): Promise<void> {
      await send(text, {
        blocks: [{ text: ["Half", " and the rest"] }, ...later],
        holdAfter: "Half",
      });
      await until(({ messages }) => textOf(messages.at(-1)) === "Half");
    },
    /** Leaves a refund waiting, and gives the route that decides it. */
    async askForRefund(order: string, afterwards: string): Promise<string> {
      await send(`Refund ${order}`, [{ call: "refund", input: { order_id: order } }], afterwards);
      const { status, approvals, turns } = await settled();
      assert.equal(status, "waiting", JSON.stringify(turns.at(-1)));
      assert.equal(agent.refunds(order), 0);
      return `/approvals/${encodeURIComponent(approvals.at(-1).id)}`;
    },
  };
}

type Chat = Awaited<ReturnType<typeof openChat>>;

const CHECKS: Record<string, (chat: Chat) => Promise<void>> = {
  async "remembers text, once"(chat) {
    await chat.ask("One", "1");
    await chat.ask("Two", "2");
    assert.deepEqual(await chat.ask("Three", "3"), ["One", "1", "Two", "2", "Three"]);
    const { state } = await chat.view();
    assert.ok(!JSON.stringify(state).includes("Three"), "The state holds a copy of the chat.");
  },

  async "runs a tool, which is an effect"(chat) {
    await chat.send(
      "Where is 7?",
      [{ text: "Looking. " }, { call: "find_order", input: { order_id: "7" } }],
      "Shipped.",
    );
    const prompt = ["Where is 7?", "Looking. ", "call find_order", "Order 7 has shipped."];
    assert.deepEqual(await chat.completes("Looking. Shipped."), prompt);
    assert.deepEqual(await chat.effects(), ["find_order done"]);
    assert.deepEqual(await chat.ask("Thanks", "Welcome"), [...prompt, "Shipped.", "Thanks"]);
  },

  async "runs an approved call once, though Stet was killed while it waited"(chat) {
    const approval = await chat.askForRefund("A", "Refunded.");
    await chat.server.kill();
    await chat.post(approval, { approved: true });
    const prompt = ["Refund A", "call refund", "Order A is refunded."];
    assert.deepEqual(await chat.completes("Refunded."), prompt);
    assert.deepEqual(await chat.ask("Good", "Yes"), [...prompt, "Refunded.", "Good"]);
    assert.deepEqual([chat.agent.refunds("A"), await chat.effects()], [1, ["refund done"]]);
  },

  async "does not run a denied call, and hears why"(chat) {
    await chat.post(await chat.askForRefund("B", "Sorry."), {
      approved: false,
      reason: "Too late",
    });
    assert.match((await chat.completes("Sorry."))[2] ?? "", /Too late/);
    assert.equal((await chat.ask("Why?", "Rules")).length, 5);
    assert.deepEqual([chat.agent.refunds("B"), await chat.effects()], [0, []]);
  },

  async "answers a message that is sent in place of a decision"(chat) {
    await chat.askForRefund("C", "The wrong answer");
    assert.equal((await chat.ask("Never mind", "Fine")).at(-1), "Never mind");
    assert.deepEqual((await chat.ask("Bye", "Bye!")).slice(-3), ["Never mind", "Fine", "Bye"]);
    assert.deepEqual([chat.agent.refunds("C"), await chat.effects()], [0, []]);
  },

  async "is stopped, and takes no further step"(chat) {
    await chat.midReply("Stop me", { call: "find_order", input: { order_id: "7" } });
    await chat.post("/stop");
    const request = await chat.provider.request("Stop me");
    let aborted = false;
    void request.aborted.then((early) => {
      aborted = early;
    });
    assert.deepEqual(await chat.ask("Go on", "Rest"), ["Stop me", "Half", "note", "Go on"]);
    // LangGraph ends the graph's run when its client goes, and leaves the model's request open.
    if (chat.agent.name === "langgraph") request.release();
    else await eventually(() => aborted);
    assert.deepEqual((await chat.ask("More", "m")).slice(3), ["Go on", "Rest", "More"]);
    assert.equal(chat.provider.requests.filter(({ input }) => input === "Stop me").length, 1);
  },

  async "continues after Stet is killed"(chat) {
    await chat.midReply("Kill Stet");
    await chat.server.kill();
    assert.equal((await chat.settled()).status, "crashed");
    chat.provider.on("Kill Stet", "Rest");
    await chat.post("/continue");
    assert.deepEqual(await chat.completes("Rest"), ["Kill Stet", "Half", "note"]);
  },

  async "forgets after a revert, and remembers after its undo"(chat) {
    await chat.ask("Kept", "k");
    await chat.ask("Secret", "s");
    const [, before, after] = (await chat.view()).snapshots;
    await chat.post("/revert", { snapshotId: before.id });
    assert.deepEqual(await chat.ask("Next", "n"), ["Kept", "k", "Next"]);
    await chat.post("/revert", { snapshotId: after.id });
    assert.deepEqual(await chat.ask("Last", "l"), ["Kept", "k", "Secret", "s", "Last"]);
  },

  async "has the whole history after it is killed itself"(chat) {
    await chat.ask("Early", "e");
    await chat.midReply("Kill the agent");
    await chat.agent.kill();
    assert.equal((await chat.settled()).turns.at(-1).error.code, "stream_incomplete");
    await chat.agent.start();
    const prompt = ["Early", "e", "Kill the agent", "Half", "note", "Back?"];
    assert.deepEqual(await chat.ask("Back?", "Yes"), prompt);
  },
};

async function check(name: string): Promise<void> {
  const python = await install(name);
  const provider = await startProvider();
  const agent = new Agent(name, python, provider);
  let server: Server | undefined;
  try {
    await agent.start();
    const AGENT_URL = `http://127.0.0.1:${agent.port}/`;
    server = await startServer({
      vars: { AGENT_URL, AGENT_PROTOCOL: "ag-ui", TURNS_PER_MINUTE: "0" },
    });
    for (const [index, [claim, holds]] of Object.entries(CHECKS).entries()) {
      const from = provider.requests.length;
      try {
        await holds(await openChat(`check-${index}`, server, provider, agent));
        assert.deepEqual(
          provider.requests.slice(from).flatMap(({ problems }) => problems),
          [],
        );
        console.log(`ok    ${name} ${claim}`);
      } catch (error) {
        process.exitCode = 1;
        console.error(`FAIL  ${name} ${claim}\n`, error);
      }
    }
  } finally {
    if (process.exitCode || !server)
      console.error(`${name} printed:\n${agent.output.slice(-4_000)}`);
    await Promise.all([agent.kill(), server?.stop(), provider.stop()]);
  }
}

const named = process.argv.slice(2);
for (const name of named) assert.ok(AGENTS.includes(name), `Name one of ${AGENTS.join(", ")}.`);
for (const name of named.length > 0 ? named : AGENTS) await check(name);
