import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Miniflare, type MiniflareOptions } from "miniflare";
import { COMPATIBILITY_DATE } from "./bundle.ts";
import { Inspector } from "./inspector.ts";
import type { Reading } from "./meter.ts";
import { now } from "./script.ts";

export interface RuntimeOptions {
  script: string;
  flags: string[];
  /** Binding name to class name. */
  objects: Record<string, string>;
  vars: Record<string, string>;
  /** An inspector can slow an isolate, so it is there only when asked for. */
  inspect?: boolean;
  /** Any free one by default. */
  port?: number;
}

const WORKER = "bench";
const CLASS = "Chat";

// Miniflare does not tell its runtime's pid, so each runtime collects the children spawned for it.
const spawned = new AsyncLocalStorage<ChildProcess[]>();
subscribe("child_process", (message) => {
  spawned.getStore()?.push((message as { process: ChildProcess }).process);
});

/** One Worker in a workerd process of its own, with its storage on disk. */
export class Runtime {
  url = "";
  /** What the Worker has logged, and when. */
  readonly logs: { at: number; line: string }[] = [];
  readonly #storage = mkdtempSync(join(tmpdir(), "stet-bench-"));
  readonly #events = new EventEmitter();
  readonly #children: ChildProcess[] = [];
  #miniflare: Miniflare | undefined;
  #pid = 0;

  /** Starting again keeps the storage. */
  async start(options: RuntimeOptions): Promise<void> {
    await this.#miniflare?.dispose();
    this.#miniflare = spawned.run(this.#children, () => new Miniflare(this.#configure(options)));
    await this.#ready();
  }

  async stop(): Promise<void> {
    await this.#miniflare?.dispose();
    rmSync(this.#storage, { recursive: true, force: true });
  }

  /** SIGKILLs workerd, and resolves when Miniflare has started another. It makes no request. */
  async kill(): Promise<void> {
    const restarted = once(this.#events, "restarted");
    process.kill(this.#pid, "SIGKILL");
    await restarted;
    await this.#ready();
  }

  async evict(name: string): Promise<void> {
    await this.#running.unsafeEvictDurableObject(WORKER, CLASS, { name });
  }

  /** The time that all of workerd's threads have spent on a CPU. Only Linux keeps this file. */
  cpuMs(): number {
    const tasks = `/proc/${this.#pid}/task`;
    const nanoseconds = readdirSync(tasks).map((task) =>
      Number.parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"), 10),
    );
    return nanoseconds.reduce((sum, time) => sum + time) / 1e6;
  }

  /** What a metered Worker's object has used since the last reading. */
  async reading(name: string): Promise<Reading> {
    return (await fetch(`${this.url}/meter/${name}`)).json() as Promise<Reading>;
  }

  async inspector(): Promise<Inspector> {
    return Inspector.connect(new URL(WORKER, await this.#running.getInspectorURL()));
  }

  get #running(): Miniflare {
    if (!this.#miniflare) throw new Error("The runtime has not been started.");
    return this.#miniflare;
  }

  async #ready(): Promise<void> {
    this.url = (await this.#running.ready).origin;
    const pid = this.#children.findLast(({ spawnfile }) => spawnfile.includes("workerd"))?.pid;
    if (pid === undefined) throw new Error("workerd is not running.");
    this.#pid = pid;
  }

  #configure({
    script,
    flags,
    objects,
    vars,
    inspect,
    port = 0,
  }: RuntimeOptions): MiniflareOptions {
    const classes = Object.values(objects).map((name) => [
      name,
      { type: "durable-object", storage: "sqlite" },
    ]);
    const bindings = Object.entries(objects).map(([name, exportName]) => [
      name,
      { type: "durable-object", worker: WORKER, exportName },
    ]);
    const texts = Object.entries(vars).map(([name, value]) => [name, { type: "text", value }]);
    return {
      host: "127.0.0.1",
      port,
      inspectorPort: inspect ? 0 : undefined,
      cf: false,
      enableDevRegistry: false,
      logRequests: false,
      resourcePersistencePath: this.#storage,
      unsafeHandleRuntimeRestart: () => void this.#events.emit("restarted"),
      handleStructuredLogs: ({ message }) => {
        this.logs.push({ at: now(), line: message });
        if (process.env.STET_TEST_LOGS) console.error(message);
      },
      workers: [
        {
          dev: { unsafeInspectorProxy: inspect },
          config: {
            name: WORKER,
            compatibilityDate: COMPATIBILITY_DATE,
            compatibilityFlags: flags,
            manifest: {
              mainModule: "worker.js",
              modules: { "worker.js": { type: "esm", contents: script } },
            },
            exports: Object.fromEntries(classes),
            env: Object.fromEntries([...texts, ...bindings]),
          },
        },
      ],
    };
  }
}
