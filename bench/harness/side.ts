import type { UIMessage } from "ai";
import { bundle } from "./bundle.ts";
import type { Model } from "./model.ts";
import { Runtime } from "./runtime.ts";
import { script } from "./script.ts";
import type { Viewer } from "./viewer.ts";

export interface Setup {
  /** A file in the side's folder. `worker`, the minimal one, by default. */
  worker?:
    | "worker"
    | "agent"
    | "metered"
    | "trimmed"
    | "ready-made"
    | "team"
    | "tree"
    | "handle"
    | "remote";
  vars?: Record<string, string>;
  inspect?: boolean;
  port?: number;
}

/** Stet or the peer, running, behind the few things that a workload does to either. */
export abstract class Side<V extends Viewer = Viewer> {
  abstract readonly name: "stet" | "peer";
  protected abstract readonly flags: string[];
  /** Binding name to class name. */
  protected readonly objects: Record<string, string> = { Chat: "Chat" };
  /** What every path begins with, and what every request carries. */
  protected readonly prefix: string = "";
  protected readonly headers: Record<string, string> = {};
  readonly runtime = new Runtime();
  /** The running Worker's code. */
  script = "";
  protected readonly model: Model;

  constructor(model: Model) {
    this.model = model;
  }

  /** Makes a session, with that history if one is given, and returns its name. */
  abstract create(history?: UIMessage[]): Promise<string>;
  /** Connects a socket, and resolves when the session has greeted it. */
  abstract join(session: string): Promise<V>;
  /** Does what the side's own client does to show a session. `text` is then its newest reply. */
  abstract open(session: string): Promise<V>;

  async start({ worker = "worker", vars, inspect, port }: Setup = {}): Promise<void> {
    this.script = await bundle(`${this.name}/${worker}`);
    await this.runtime.start({
      script: this.script,
      flags: this.flags,
      objects: this.objects,
      vars: { MODEL_URL: this.model.url, ...vars },
      inspect,
      port,
    });
  }

  /** A viewer of a new session. */
  async fresh(): Promise<V> {
    return this.join(await this.create());
  }

  /** Gives the compiler short turns and a long one to optimise, before anything is timed. */
  async warmUp(turns: number): Promise<void> {
    for (let left = turns; left > 0; left--) {
      const viewer = await this.fresh();
      await viewer.turn(script({ tokens: left === turns ? 50 * turns : 10 }));
      viewer.close();
    }
  }

  /** Throws unless the answer is a success. */
  async fetch(
    path: string,
    init?: { method: string; body?: string | Uint8Array; headers?: Record<string, string> },
  ): Promise<Response> {
    const headers = { ...this.headers, ...init?.headers };
    const response = await fetch(this.runtime.url + this.prefix + path, { ...init, headers });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response;
  }
}

/** The text of the newest message, if it is a reply. The input of a call to `save` counts as text. */
export function replyText(messages: UIMessage[]): string {
  const last = messages.at(-1);
  return (last?.role === "assistant" ? last.parts : []).reduce((text, part) => {
    if (part.type === "text") return text + part.text;
    return text + (("input" in part && (part.input as { text?: string } | null)?.text) || "");
  }, "");
}
