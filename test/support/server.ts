import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { randomInt } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fetch, Miniflare, type MiniflareOptions, type Request } from "miniflare";
import { bundleWorker, type FixedLimits, ROOT } from "./bundle.ts";
import { Caller, type Json } from "./caller.ts";
import { StoredObject } from "./stored-object.ts";
import { type Identity, TEST_SECRET, tokenOf } from "./tokens.ts";
import { WAIT_MS } from "./wait.ts";
import type { Watcher } from "./watcher.ts";

/** A variable that is `undefined` is left unset. */
type Vars = Record<string, string | undefined>;

export interface ServerOptions {
  /** A Worker's file, absolute or from the project's root. The ready-made Worker by default. */
  entry?: string;
  /** Binding name to class name. The ready-made Worker's by default. */
  objects?: Record<string, string>;
  /** `AUTH_SECRET` is `TEST_SECRET` unless it is named here. */
  vars?: Vars;
  /** The name of a variable that is given the server's own origin. */
  originVar?: string;
  fixedLimits?: FixedLimits;
  /** A folder of static files to serve beside `/api`, with a single-page fallback. */
  assets?: string;
  /** A loopback server that gets every request the Worker makes, whatever host it names. */
  outboundTo?: string;
  /** Service bindings: each name, and the code of the Worker behind it. */
  services?: Record<string, string>;
  /** Storage that the caller owns. By default a temporary folder, which `stop` removes. */
  persistPath?: string;
  /** Attaches a tail Worker, which POSTs each batch of trace events to this URL as JSON. */
  tailTo?: string;
}

// F4. Local workerd has no memory limit of its own, so every test runs under an isolate's.
process.env.MINIFLARE_WORKERD_V8_FLAGS ??= "--max-old-space-size=128";

const WORKER = "stet";
const APP_OBJECTS = { SESSIONS: "Session", DIRECTORY: "Directory", QUOTA: "Quota" };

// Miniflare does not tell its runtime's pid, so each server collects the children spawned for it.
const spawned = new AsyncLocalStorage<ChildProcess[]>();
subscribe("child_process", (message) => {
  spawned.getStore()?.push((message as { process: ChildProcess }).process);
});

/** Runs a Worker on real workerd, on a free loopback port. `STET_TEST_LOGS=1` prints its logs. */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const { entry = "src/app/index.ts", fixedLimits } = options;
  const server = new Server(options, await bundleWorker(entry, fixedLimits));
  try {
    await server.restart();
  } catch (error) {
    await server.stop().catch(() => {});
    throw error;
  }
  return server;
}

/** Below the ports that a system hands out, so that no other socket gets it during a restart. */
export async function freePort(): Promise<number> {
  const port = randomInt(11_000, 32_000);
  const probe = createServer().listen(port, "127.0.0.1");
  try {
    await once(probe, "listening");
  } catch (error) {
    if (Object(error).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(probe.close(), "close");
  return port;
}

export class Server {
  /** The origin, such as `http://127.0.0.1:41234`. It is the same after a kill or a restart. */
  url = "";
  /** Each line that the Worker or the runtime has logged. */
  readonly logs: string[] = [];
  readonly persistPath: string;
  readonly #options: ServerOptions;
  readonly #script: string;
  readonly #children: ChildProcess[] = [];
  readonly #watchers: Watcher[] = [];
  readonly #runtime = new EventEmitter();
  #vars: Vars;
  #port: number | undefined;
  #miniflare: Miniflare | undefined;

  constructor(options: ServerOptions, script: string) {
    this.#options = options;
    this.#script = script;
    this.#vars = { AUTH_SECRET: TEST_SECRET, ...options.vars };
    this.persistPath = options.persistPath ?? mkdtempSync(join(tmpdir(), "stet-server-"));
  }

  /** The workerd process that is serving now. */
  get pid(): number {
    const pid = this.#children.findLast(({ spawnfile }) => spawnfile.includes("workerd"))?.pid;
    if (pid === undefined) throw new Error("workerd is not running.");
    return pid;
  }

  /** The log lines that are JSON objects, parsed. */
  get records(): Json[] {
    return this.logs.filter((line) => line.startsWith('{"')).map((line) => JSON.parse(line));
  }

  /** Calls `/api` as that user. */
  as(who: Identity): Caller {
    const token = tokenOf(who, this.#vars.AUTH_SECRET);
    return new Caller(`${this.url}/api`, token, (watcher) => this.#watchers.push(watcher));
  }

  /** The storage of the object with that name. The class is the first of `objects` by default. */
  storage(name: string, className = Object.values(this.#objects)[0]): StoredObject {
    return new StoredObject(this.persistPath, `${WORKER}-${className}`, name);
  }

  /** SIGKILLs workerd, and resolves when a new one is listening. It makes no request. */
  async kill(): Promise<void> {
    const back = once(this.#runtime, "restarted", { signal: AbortSignal.timeout(WAIT_MS) });
    process.kill(this.pid, "SIGKILL");
    await back;
  }

  /**
   * Starts a new runtime on the same port and storage, with `vars` laid over the current ones.
   * `whileDown` runs when no runtime does, so it may change the stored files.
   */
  async restart({
    vars,
    whileDown,
  }: {
    vars?: Vars;
    whileDown?: () => unknown;
  } = {}): Promise<void> {
    this.#vars = { ...this.#vars, ...vars };
    await this.#miniflare?.dispose();
    await whileDown?.();
    this.#port ??= await freePort();
    const { originVar } = this.#options;
    if (originVar) this.#vars[originVar] = `http://127.0.0.1:${this.#port}`;
    this.#miniflare = spawned.run(this.#children, () => new Miniflare(this.#configure()));
    this.url = (await this.#miniflare.ready).origin;
  }

  async stop(): Promise<void> {
    for (const { socket } of this.#watchers) socket.terminate();
    try {
      await this.#miniflare?.dispose();
    } finally {
      if (!this.#options.persistPath) rmSync(this.persistPath, { recursive: true, force: true });
    }
  }

  get #objects(): Record<string, string> {
    return this.#options.objects ?? APP_OBJECTS;
  }

  #configure(): MiniflareOptions {
    const { outboundTo, tailTo, services = {} } = this.#options;
    return {
      host: "127.0.0.1",
      port: this.#port,
      cf: false,
      enableDevRegistry: false,
      logRequests: false,
      resourcePersistencePath: this.persistPath,
      unsafeHandleRuntimeRestart: () => void this.#runtime.emit("restarted"),
      handleStructuredLogs: ({ message }) => {
        this.logs.push(message);
        if (process.env.STET_TEST_LOGS) console.log(message);
      },
      workers: [
        { config: this.#workerConfig(), dev: outboundTo ? redirecting(outboundTo) : {} },
        ...(tailTo ? [tailWorker(tailTo)] : []),
        ...Object.entries(services).map(([name, code]) => plainWorker(name.toLowerCase(), code)),
      ],
    };
  }

  #workerConfig(): MiniflareOptions["workers"][number]["config"] {
    const { assets, services = {} } = this.#options;
    const objects = Object.entries(this.#objects);
    const vars = Object.entries(this.#vars).filter(([, value]) => value !== undefined);
    return {
      name: WORKER,
      tailConsumers: this.#options.tailTo ? [{ worker: "tail" }] : undefined,
      compatibilityDate: "2026-10-01",
      manifest: {
        mainModule: "worker.js",
        modules: { "worker.js": { type: "esm", contents: this.#script } },
      },
      exports: Object.fromEntries(
        objects.map(([, className]) => [className, { type: "durable-object", storage: "sqlite" }]),
      ),
      env: Object.fromEntries([
        ...vars.map(([name, value]) => [name, { type: "text", value }]),
        ...Object.keys(services).map((name) => [
          name,
          { type: "worker", worker: name.toLowerCase() },
        ]),
        ...objects.map(([name, exportName]) => [
          name,
          { type: "durable-object", worker: WORKER, exportName },
        ]),
      ]),
      assets:
        assets === undefined
          ? undefined
          : {
              directory: resolve(ROOT, assets),
              hasUserWorker: true,
              notFoundHandling: "single-page-application",
              runWorkerFirst: ["/api/*"],
            },
    };
  }
}

function tailWorker(url: string): MiniflareOptions["workers"][number] {
  const post = `fetch(${JSON.stringify(url)}, { method: "POST", body: JSON.stringify(events) })`;
  return plainWorker("tail", `export default { async tail(events) { await ${post}; } };`);
}

function plainWorker(name: string, contents: string): MiniflareOptions["workers"][number] {
  const manifest = {
    mainModule: "plain.js",
    modules: { "plain.js": { type: "esm", contents } },
  } as const;
  return { config: { name, compatibilityDate: "2026-10-01", manifest } };
}

function redirecting(origin: string) {
  const handler = (request: Request) =>
    fetch(new URL(new URL(request.url).pathname, origin), request);
  return { outboundService: { type: "fetcher", handler } } as const;
}
