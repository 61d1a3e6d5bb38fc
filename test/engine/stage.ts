import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { startProvider } from "../support/provider.ts";
import { startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { textOf } from "../support/watcher.ts";

/** What tools and hooks reach. It answers at once, unless a test has said otherwise for that path. */
class World {
  calls = [];
  handlers = new Map();
  server = createServer(async (request, response) => {
    const call = {
      path: request.url.slice(1),
      body: await json(request),
      answer: (value = { ok: true }) => response.end(JSON.stringify(value)),
      drop: () => response.destroy(),
      fail: (message = "Declined.", status = 500) => response.writeHead(status).end(message),
    };
    this.calls.push(call);
    (this.handlers.get(call.path) ?? (() => call.answer()))(call);
  });

  on = (path, handler) => this.handlers.set(path, handler);
  hold = (path) => this.on(path, () => {});
  at = (path) => this.calls.filter((call) => call.path === path);
  call = (path, index = 0) => eventually(() => this.at(path)[index]);
}

/** One session of a test, watched by its owner. */
class Chat {
  constructor(stage, id) {
    this.stage = stage;
    this.id = id;
    this.path = `/sessions/${id}`;
    this.owner = stage.server.as("ann");
  }

  get view() {
    return this.watcher.view;
  }

  get texts() {
    return this.view.messages.map(textOf);
  }

  /** The tool parts of the last message. */
  get calls() {
    return this.view.messages.at(-1).parts.filter((part) => part.toolCallId);
  }

  post = (path, body, headers) => this.owner.post(this.path + path, body, headers);
  get = async (path = "") => (await this.owner.get(this.path + path)).body;
  until = (predicate) => this.watcher.until(predicate);
  is = (status) => this.until((view) => view.status === status);
  shows = (text) => this.until((view) => textOf(view.messages.at(-1)).includes(text));
  object = async (method, query) =>
    (await this.owner.post(`/object/${this.id}/${method}`, { query })).body;

  /** Gives a command that must be accepted, and waits until the watcher has seen its commit. */
  async do(path, body, headers) {
    const answer = await this.post(path, body, headers);
    expect(answer, JSON.stringify(answer.body)).toMatchObject({ status: 200 });
    await this.watcher.command({ type: "sync" });
    return answer.body;
  }

  send = (text, more) => this.do("/messages", { text, ...more });
  script = (script, more) => this.send("Go", { metadata: { script }, ...more });

  /** Sends, and waits for the end of the turn. */
  async say(text, more) {
    const sent = await this.send(text, more);
    await this.watcher.turnEnded(sent.turnId);
    return sent;
  }

  async member(userId, role, claims = {}) {
    await this.owner.put(`${this.path}/members/${userId}`, { role });
    return this.stage.server.as({ sub: userId, ...claims });
  }

  /** Resumes by cursor, as a client that lost its connection does. */
  async reconnect() {
    await this.watcher.close();
    this.watcher = await this.owner.watch(this.id, { from: this.view });
  }

  /** Another session of this owner, such as a fork. */
  other = (id) => this.stage.chat(id);

  /** Loses the object's memory and keeps its storage. */
  async crash() {
    await this.object("crash");
    await this.reconnect();
  }

  /** Live, reconnected and reloaded views are equal, and each attempt ended at most once. */
  async agrees() {
    await this.watcher.command({ type: "sync" });
    const loaded = await this.get();
    expect(this.view).toEqual(loaded);
    const late = await this.owner.watch(this.id, { from: this.first });
    expect(late.view).toEqual(loaded);
    const ends = late.events
      .filter(({ type }) => type === "turn-ended")
      .map(({ turn }) => `${turn.id} ${turn.attempts}`);
    expect(ends).toEqual([...new Set(ends)]);
    await late.close();
  }
}

/** Runs the test Worker for one file. `options` go to `defineSession`. */
export function sharedStage(options = {}, vars = {}) {
  const world = new World();
  const stage = {
    world,
    async chat(id = randomUUID()) {
      const chat = new Chat(stage, id);
      await chat.owner.put(chat.path);
      chat.watcher = await chat.owner.watch(id);
      chat.first = chat.view;
      return chat;
    },
  };
  beforeAll(async () => {
    await once(world.server.listen(0, "127.0.0.1"), "listening");
    stage.model = await startProvider();
    stage.server = await startServer({
      entry: "test/engine/worker.ts",
      objects: { SESSIONS: "Session", DIRECTORY: "Directory" },
      fixedLimits: { jobCheckMs: 2_000 },
      vars: {
        WORLD_URL: `http://127.0.0.1:${world.server.address().port}`,
        MODEL_URL: stage.model.url,
        OPTIONS: JSON.stringify({ commitIntervalMs: 5, ...options }),
        ...vars,
      },
    });
  });
  afterEach(() => {
    const { problems } = stage.model;
    stage.model.requests.length = 0;
    stage.model.script = () => "Done.";
    world.calls.length = 0;
    world.handlers.clear();
    expect(problems).toEqual([]);
  });
  afterAll(async () => {
    await stage.server.stop();
    await stage.model.stop();
    world.server.close().closeAllConnections();
  });
  return stage;
}

/** An answer that sends `text` and then waits. */
export function held(text) {
  return { blocks: [{ text: [text, " and the rest."] }], holdAfter: text };
}

export function refusal({ status, body }) {
  return `${status} ${body.error?.code}`;
}
