import { Fault, HTTP_STATUS, StetError } from "../../src/core/protocol/errors.ts";
import { SHARE_TOKEN_PREFIX } from "../../src/core/protocol/events.ts";
import type { Caller } from "../../src/core/session/access.ts";
import { errorBodyOf } from "../../src/engine/faults.ts";
import { join, leave, receive } from "../../src/engine/frames.ts";
import type { Json } from "../support/caller.ts";
import { checkOutsider } from "./check-secrets.ts";
import type { Machine, ServerSocket } from "./machine.ts";
import { INJECTED, type World } from "./world.ts";

/** Carries requests and frames. It drops, repeats and delays them, and can go down altogether. */
export class Network {
  readonly #world: World;
  readonly #machineOf: (sessionId: string) => Machine;
  #downUntil = 0;

  constructor(world: World, machineOf: (sessionId: string) => Machine) {
    this.#world = world;
    this.#machineOf = machineOf;
  }

  goDown(ms: number): void {
    this.#downUntil = this.#world.clock.elapsed + ms;
  }

  /** One request and its answer. Either may be lost. */
  async request<T>(serve: () => Promise<T>): Promise<T> {
    const world = this.#world;
    await this.#travel("request lost");
    const outcome = await serve().then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    await this.#travel("answer lost");
    if ("value" in outcome) return outcome.value;
    const { error } = outcome;
    const isKnown = error instanceof StetError || `${error}`.includes(INJECTED);
    world.check(isKnown, "An error that nobody injected.", error.stack);
    throw error;
  }

  /** Repeats a request until it is answered or refused, as a careful caller does. */
  async insist<T>(serve: () => Promise<T>, life = { over: false }): Promise<T> {
    for (let waitMs = 50; ; waitMs = Math.min(waitMs * 2, 1_000)) {
      try {
        if (life.over) return await new Promise(() => {});
        return await this.request(serve);
      } catch (error) {
        if (error instanceof StetError && error.code !== "unavailable") throw error;
        await this.#world.clock.sleep(waitMs);
      }
    }
  }

  /** The few routes that the client uses by itself. Its other commands go by socket. */
  fetch = async (href: string, { method, headers }: Json): Promise<Response> => {
    const url = new URL(href);
    const [, , sessionId, read] = url.pathname.split("/");
    const machine = this.#machineOf(sessionId);
    const command = {
      type: method === "PUT" ? "create" : "delete",
      id: headers["idempotency-key"],
    };
    const respond = (status: number, body: unknown) =>
      ({ ok: status === 200, status, json: async () => JSON.parse(JSON.stringify(body)) }) as never;
    try {
      const body = await this.request(() =>
        machine.enter((engine) => {
          const caller = this.#callerOf(headers.authorization.slice("Bearer ".length));
          if (read === "ticket") return engine.ticket(caller);
          if (method !== "GET") return engine.command(sessionId, caller, command);
          return engine.query(caller, { type: read, ...Object.fromEntries(url.searchParams) });
        }),
      );
      return respond(200, body);
    } catch (error) {
      if (!(error instanceof StetError)) throw error;
      return respond(HTTP_STATUS[error.code], { error });
    }
  };

  /** The class that the client dials with. */
  get WebSocket() {
    const dial = (url: string, protocols: string[]) => this.#dial(new URL(url), protocols[1]);
    return function WebSocket(url: string, protocols: string[]) {
      return dial(url, protocols);
    } as never;
  }

  #dial(url: URL, bearer: string) {
    const world = this.#world;
    const machine = this.#machineOf(url.pathname.split("/")[2]);
    const [up, down] = [this.#lane(), this.#lane()];
    const listeners = new Map<string, (event: unknown) => void>();
    const tell = (type: string, fields = {}) => listeners.get(type)?.({ type, ...fields });
    const inObject = (task: Parameters<Machine["enter"]>[0], failed = () => {}) =>
      machine.enter(task).catch((error) => {
        errorBodyOf(error, machine.log);
        failed();
      });
    const client = {
      readyState: 0,
      addEventListener: (type: string, listener: () => void) => listeners.set(type, listener),
      removeEventListener: (type: string) => listeners.delete(type),
      send: (data: string) =>
        up.frame(() => {
          if (!machine.sockets.has(server)) return;
          if (data === "ping") server.send("pong");
          else void inObject((engine) => receive(engine, server, data));
        }),
      close() {
        client.readyState = 3;
        up.surely(() => machine.sockets.has(server) && server.hangUp());
      },
    };
    const server: ServerSocket = {
      caller: undefined as never,
      send: (data) => {
        if (!machine.sockets.has(server)) throw new Error("The socket is closed.");
        checkSent(world, machine, server.caller, data);
        down.frame(() => client.readyState === 1 && tell("message", { data }));
      },
      close: () => server.cut(),
      cut() {
        machine.sockets.delete(server);
        if (world.fault("half-open socket", world.setup.networkFaultRate * 3)) return;
        down.surely(() => {
          client.readyState = 3;
          tell("close");
        });
      },
      hangUp: () => {
        void inObject((engine) => leave(engine, server), machine.excuseAlarm);
        server.cut();
      },
    };
    const accept = () => {
      machine.sockets.add(server);
      down.surely(() => {
        if (client.readyState !== 0) return;
        client.readyState = 1;
        tell("open");
      });
      return server;
    };
    up.surely(() => {
      if (this.#isDown) return server.cut();
      void inObject((engine) => {
        server.caller = engine.tickets.spend(bearer.slice("bearer.".length));
        join(engine, server.caller, url.searchParams.get("cursor"), accept);
      }, server.cut);
    });
    return client;
  }

  /** One direction of a socket. It keeps its order, but for a repeat, which may come much later. */
  #lane() {
    const world = this.#world;
    const { clock, setup } = world;
    let busyUntil = 0;
    const surely = (arrive: () => void) => {
      busyUntil = Math.max(busyUntil, clock.elapsed + this.#latency());
      clock.setTimer(busyUntil - clock.elapsed, arrive);
    };
    const frame = (arrive: () => void) => {
      if (this.#isDown || world.fault("frame dropped", setup.networkFaultRate)) return;
      surely(arrive);
      if (!world.fault("frame repeated", setup.networkFaultRate)) return;
      clock.setTimer(busyUntil - clock.elapsed + world.random.between(0, 600), arrive);
    };
    return { surely, frame };
  }

  get #isDown(): boolean {
    return !this.#world.healed && this.#world.clock.elapsed < this.#downUntil;
  }

  #latency(): number {
    const world = this.#world;
    const isSlow = world.fault("delay", world.setup.networkFaultRate);
    return isSlow ? world.random.between(100, 1_500) : world.random.between(1, 15);
  }

  async #travel(loss: string): Promise<void> {
    const world = this.#world;
    await world.clock.sleep(this.#latency());
    if (this.#isDown || world.fault(loss, world.setup.networkFaultRate * 2)) {
      throw new Fault(`${INJECTED}: ${loss}`);
    }
  }

  /** A token is a share's, or `<user>` or `<user>~<exp>`. */
  #callerOf(token: string): Caller {
    if (token.startsWith(SHARE_TOKEN_PREFIX)) return { shareToken: token };
    const [id, exp] = token.split("~");
    return { user: exp ? { id, exp: Number(exp) } : { id } };
  }
}

/** Promise 1 and A2, at the moment that a frame leaves the object. */
function checkSent(world: World, machine: Machine, caller: Caller, data: string): void {
  const [{ disk, auditor }, { user }] = [machine, caller];
  checkOutsider(world, machine, caller, data);
  const [, type, seq] = /^\{"type":"(\w+)"(?:,"seq":(\d+))?/.exec(data) ?? [];
  const isSaved = !disk.written && Number(seq ?? 0) <= auditor.seq;
  world.check(isSaved, "Promise 1: a frame was sent before it was stored.", data);
  if (user && (type === "view" || type === "commit")) {
    const isExpired = Number(user.exp) * 1000 <= world.clock.now();
    world.check(
      auditor.model.roles.get(user.id) && !isExpired,
      "A2: a socket outlived its access.",
    );
  }
  if (type === "view") world.count("seen: whole view sent");
  if (type === "commit" && Number(seq) < auditor.seq) world.count("seen: commit replayed");
}
