import { COMMAND_ROUTES, QUERY_ROUTES } from "../core/commands/routes.ts";
import type { Command, Query } from "../core/commands/table.ts";
import {
  type ErrorBody,
  RaisedError,
  refuse,
  StetError,
  toError,
} from "../core/protocol/errors.ts";
import type { SendStorage } from "./send-storage.ts";

type Token = string | null | undefined;

export interface ClientOptions {
  /** Where the routes are mounted: `https://chat.example.com/api`, or `/api` in a page. */
  url: string;
  /**
   * A bearer token or a share token. A function is asked before each connection and request, and
   * again when its token is refused. Leave it out where cookies authenticate.
   */
  token?: Token | (() => Token | Promise<Token>);
  /**
   * Whose unsent messages these are. By default it is read from the token, if that is a JWT. With
   * neither, they are not stored, since they could reach the next person to use the browser.
   */
  user?: string;
  /** Where unsent messages outlive the page: `localStorage` in a browser. Null keeps none. */
  storage?: SendStorage | null;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** A class with the standard `WebSocket` interface. */
  WebSocket?: new (
    url: string,
    protocols: string[],
  ) => unknown;
  /** The source of ids and jitter, from 0 up to 1. Replace it only to make a test repeatable. */
  random?: () => number;
}

const ROUTES = new Map<string, [method: string, path: string]>(Object.entries(COMMAND_ROUTES));
for (const [type, path] of Object.entries(QUERY_ROUTES)) ROUTES.set(type, ["GET", path]);

const TOKEN_MS = 30_000;
const REQUEST_MS = 60_000;
/** An upload gets longer, as if on a link of 20 KB/s. */
const UPLOAD_BYTES_PER_MS = 20;

type Fields = Record<string, unknown>;

interface Exchange {
  method: string;
  url: string;
  /** A string is JSON. */
  body?: string | Blob;
  id?: string;
  headers?: Record<string, string>;
  /** Whether the answer is a file. It then has as long as it needs to arrive. */
  isDownload?: boolean;
  /** How long the server was asked to hold its answer back. */
  waitMs?: unknown;
  /** Cancels it, and its reason is then thrown. */
  signal?: AbortSignal;
  send?: ClientOptions["fetch"];
}

/** One server, as one caller reaches it. Every failure is a `StetError`. */
export class Endpoint {
  readonly options: ClientOptions;
  readonly random: () => number;
  /** Who the latest token names. It only keeps users' stored sends apart, and proves nothing. */
  user: string | undefined;

  constructor(options: ClientOptions) {
    this.options = options;
    this.random = options.random ?? secureRandom;
    this.user = options.user ?? subjectOf(options.token);
  }

  newId(): string {
    const word = (): string => Math.floor(this.random() * 2 ** 32).toString(36);
    return Array.from({ length: 4 }, () => word().padStart(7, "0")).join("");
  }

  /** A relative URL is resolved only here, so that a client can be made during server rendering. */
  url(path: string, query: Fields = {}): string {
    const base = this.options.url.replace(/\/+$/, "");
    const page = globalThis.location?.href;
    const url = URL.canParse(base + path, page) ? new URL(base + path, page) : null;
    if (!url?.protocol.startsWith("http")) refuse("invalid", `"${base}" is not an HTTP URL.`);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, `${value}`);
    }
    return url.href;
  }

  async token(): Promise<Token> {
    const { token } = this.options;
    const given = typeof token === "function" ? await within(TOKEN_MS, async () => token()) : token;
    if (/[^!-~]/.test(given ?? ""))
      refuse("invalid", "The token has a character that no token can have.");
    this.user = this.options.user ?? subjectOf(given);
    return given;
  }

  /** Gives a command, or makes a read, over HTTP. */
  async call<T>(sessionId: string, call: Command | Query): Promise<T> {
    const { type, id, ...fields }: { type: string; id?: string } & Fields = call;
    const [method, route] =
      ROUTES.get(type) ?? refuse("invalid", `There is no "${type}" command or read.`);
    const path = route.replace(/:(\w+)/, (_, name: string) => {
      const value = fields[name];
      delete fields[name];
      return segment(value);
    });
    return this.request(method, sessionPath(sessionId) + path, fields, id);
  }

  async request<T>(method: string, path: string, fields: Fields, id?: string): Promise<T> {
    const url = this.url(path, method === "GET" ? fields : {});
    const body = method === "GET" || method === "DELETE" ? undefined : toJson(fields);
    return this.exchange({ method, url, body, id, waitMs: fields.waitMs });
  }

  exchange<T>(exchange: Exchange): Promise<T> {
    const attempt = (): Promise<T> => this.#fetch(exchange);
    return attempt().catch((error: StetError) => {
      exchange.signal?.throwIfAborted();
      const renewable = typeof this.options.token === "function";
      if (renewable && error.code === "unauthenticated") return attempt();
      throw error;
    });
  }

  async #fetch<T>({ method, url, body, id, isDownload, ...given }: Exchange): Promise<T> {
    const token = await this.token();
    const headers = { ...given.headers };
    if (token) headers.authorization = `Bearer ${token}`;
    const isJson = typeof body === "string";
    if (isJson) headers["content-type"] = "application/json";
    if (id) headers["idempotency-key"] = id;
    const credentials = token ? "same-origin" : "include";
    const send = this.options.fetch ?? given.send ?? fetch;
    const bytes = isJson ? body.length : (body?.size ?? 0);
    const patienceMs = REQUEST_MS + bytes / UPLOAD_BYTES_PER_MS + (Number(given.waitMs) || 0);
    const answer = await within(patienceMs, async (late) => {
      const signal = given.signal ? AbortSignal.any([given.signal, late]) : late;
      signal.throwIfAborted();
      const response = await send(url, { method, headers, body, credentials, signal });
      if (!response.ok) throw await refusalOf(response);
      return isDownload ? response : response.json();
    });
    return (isDownload ? (answer as Response).blob().catch(noAnswer) : answer) as T;
  }
}

function subjectOf(token: unknown): string | undefined {
  try {
    const claims = (token as string).split(".")[1] as string;
    const { iss, sub } = JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/")));
    return sub && JSON.stringify([iss, sub]);
  } catch {
    return undefined;
  }
}

/** `jitter` is from 0 up to 1, so that clients that failed together do not come back together. */
export function backOffMs(failures: number, jitter: number): number {
  return Math.min(250 * 2 ** failures, 5_000) * (1 + jitter);
}

export function sessionPath(sessionId: string): string {
  return `/sessions/${segment(sessionId)}`;
}

export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    refuse("invalid", "A command must be JSON, with no cycle and no BigInt.");
  }
}

/** URL parsers resolve dots, even escaped ones: removing the member ".." would delete the session. */
function segment(value: unknown): string {
  if (typeof value === "string" && !/^\.{0,2}$/.test(value)) return encodeURIComponent(value);
  refuse("invalid", `"${value}" cannot be used as an id.`);
}

/** An answer without a coded error came from a proxy, and says nothing about the caller's access. */
export async function refusalOf(response: Response): Promise<StetError> {
  const { status } = response;
  const body = (await response.json().catch(() => null)) as { error?: ErrorBody } | null;
  if (body?.error?.code) return toError(body.error);
  return new RaisedError(status === 413 ? "too_large" : "unavailable", `HTTP ${status}.`);
}

function noAnswer(cause: unknown): Promise<never> {
  if (cause instanceof StetError) return Promise.reject(cause);
  const error = new RaisedError("unavailable", `No answer: ${cause}`);
  return Promise.reject(Object.assign(error, { cause }));
}

/** Runs some work with a deadline. Any failure but a refusal becomes `unavailable`. */
function within<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const fail = (cause: unknown): unknown => noAnswer(cause).catch(reject);
    const timer = setTimeout(() => {
      fail("timed out");
      controller.abort();
    }, ms);
    work(controller.signal)
      .then(resolve, fail)
      .finally(() => clearTimeout(timer));
  });
}

function secureRandom(): number {
  return (crypto.getRandomValues(new Uint32Array(1))[0] as number) / 2 ** 32;
}
