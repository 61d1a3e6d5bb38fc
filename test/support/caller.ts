import http from "node:http";
import https from "node:https";
import { text as readText } from "node:stream/consumers";
import type { Json } from "./json.ts";
import { Watcher, type WatchOptions } from "./watcher.ts";

export type { Json };

export interface HttpAnswer {
  status: number;
  /** Parsed if it is JSON, and text otherwise. */
  body: Json;
  headers: Headers;
}

type HeaderMap = Record<string, string>;

/** One user of a server. Paths are relative to `/api`, such as `/sessions/s1`. */
export class Caller {
  readonly apiUrl: string;
  readonly token: string | null;
  readonly #onWatch: (watcher: Watcher) => void;

  constructor(
    apiUrl: string,
    token: string | null,
    onWatch: (watcher: Watcher) => void = () => {},
  ) {
    this.apiUrl = apiUrl;
    this.token = token;
    this.#onWatch = onWatch;
  }

  get = (path: string, headers?: HeaderMap) => this.call("GET", path, undefined, headers);
  post = (path: string, body?: unknown, headers?: HeaderMap) =>
    this.call("POST", path, body, headers);
  put = (path: string, body?: unknown, headers?: HeaderMap) =>
    this.call("PUT", path, body, headers);
  patch = (path: string, body?: unknown, headers?: HeaderMap) =>
    this.call("PATCH", path, body, headers);
  delete = (path: string, headers?: HeaderMap) => this.call("DELETE", path, undefined, headers);

  /** A string body is sent as it is, so that it can be malformed. Any other is sent as JSON. */
  async call(method: string, path: string, body?: unknown, extra?: HeaderMap): Promise<HttpAnswer> {
    const bytes = Buffer.from(typeof body === "string" ? body : (JSON.stringify(body) ?? ""));
    const about = { "content-type": "application/json", "content-length": `${bytes.length}` };
    const sent = Object.fromEntries(this.#headers({ ...(body !== undefined && about), ...extra }));
    // The tests make so many calls that `fetch`, which takes twice as long, would slow them down.
    const request = this.apiUrl.startsWith("https:") ? https.request : http.request;
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      request(this.apiUrl + path, { method, headers: sent }, resolve)
        .on("error", reject)
        .end(bytes);
    });
    const status = response.statusCode ?? 0;
    const headers = new Headers(response.headers as HeaderMap);
    const text = await readText(response);
    const isJson = text !== "" && headers.get("content-type")?.startsWith("application/json");
    return { status, headers, body: isJson ? JSON.parse(text) : text };
  }

  /** The raw response, for streams. */
  fetch(path: string, init: RequestInit = {}): Promise<Response> {
    return fetch(this.apiUrl + path, { ...init, headers: this.#headers(init.headers) });
  }

  #headers(given: RequestInit["headers"]): Headers {
    const headers = new Headers(given);
    if (this.token && !headers.has("authorization")) {
      headers.set("authorization", `Bearer ${this.token}`);
    }
    // Miniflare would compress each answer, which takes longer than the Worker took to make it.
    if (!headers.has("accept-encoding")) headers.set("accept-encoding", "identity");
    // A pooled connection may belong to a runtime that has since been killed.
    headers.set("connection", "close");
    return headers;
  }

  /** Opens a session's socket and waits for `ready`. A refused upgrade throws `UpgradeRefused`. */
  async watch(sessionId: string, options: WatchOptions = {}): Promise<Watcher> {
    const { from } = options;
    const cursor = options.cursor ?? (from && `${from.log}:${from.seq}`);
    const query = cursor === undefined ? "" : `?cursor=${encodeURIComponent(cursor)}`;
    const watcher = await this.socket(`/sessions/${sessionId}/ws${query}`, options);
    await watcher.frame((frame) => frame.type === "ready");
    return watcher;
  }

  /** Opens any socket, such as `/directory/ws`, and waits only for the upgrade. */
  async socket(path: string, options: WatchOptions = {}): Promise<Watcher> {
    const watcher = new Watcher(this.apiUrl.replace(/^http/, "ws") + path, this.token, options);
    this.#onWatch(watcher);
    await watcher.opened;
    return watcher;
  }
}
