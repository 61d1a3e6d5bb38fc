import type { StetError } from "../core/protocol/errors.ts";
import type { Commit } from "../core/protocol/events.ts";
import type { View } from "../core/protocol/types.ts";
import { comparePaths, type FileUpdate, type WorkspaceFile } from "../core/protocol/workspace.ts";
import { normalizePath } from "../core/protocol/workspace-path.ts";
import { backOffMs, type Endpoint, sessionPath } from "./endpoint.ts";
import { type Live, Store } from "./store.ts";

export interface WorkspaceValue {
  /** Every file, in order of path. Null until they are loaded. */
  files: WorkspaceFile[] | null;
  /** Why they could not be loaded: `forbidden` for an outside reader, unless they are exposed. */
  error: StetError | null;
}

/** The version that the file must still have, or else the call rejects with `conflict`. Null is no file. */
export interface IfVersion {
  ifVersion?: string | null;
}

/** These go over HTTP at once, and are not queued while offline. Refusals reject with a `StetError`. */
export interface WorkspaceActions {
  /** The file as it stands, as a snapshot has it, or in one of its earlier versions. */
  read(
    path: string,
    options?: { snapshotId?: string; version?: string; signal?: AbortSignal },
  ): Promise<Blob>;
  write(path: string, content: string | Blob, options?: IfVersion): Promise<{ version: string }>;
  /** With `erase`, an owner removes every version of the path, for good. */
  remove(path: string, options?: IfVersion & { erase?: boolean }): Promise<void>;
  zip(options?: { snapshotId?: string; signal?: AbortSignal }): Promise<Blob>;
}

/** A session's files. They are listed once something subscribes, and follow the session from then on. */
export type LiveWorkspace = Omit<Live<WorkspaceValue>, "close"> & WorkspaceActions;

export const UNOPENED_WORKSPACE: WorkspaceValue = { files: null, error: null };

export function workspaceActions(endpoint: Endpoint, sessionId: string): WorkspaceActions {
  const urlOf = (rest: string, query?: Record<string, unknown>): string =>
    endpoint.url(`${sessionPath(sessionId)}/workspace/${rest}`, query);
  const fileAt = (path: string): string =>
    `files/${normalizePath(path).split("/").map(encodeURIComponent).join("/")}`;
  return {
    read: async (path, { signal, ...query } = {}) =>
      endpoint.exchange({
        method: "GET",
        url: urlOf(fileAt(path), query),
        isDownload: true,
        signal,
      }),
    zip: async ({ signal, ...query } = {}) =>
      endpoint.exchange({ method: "GET", url: urlOf("zip", query), isDownload: true, signal }),
    async write(path, content, { ifVersion } = {}) {
      const headers: Record<string, string> = {};
      if (ifVersion === null) headers["if-none-match"] = "*";
      else if (ifVersion) headers["if-match"] = `"${ifVersion}"`;
      return endpoint.exchange({
        method: "PUT",
        url: urlOf(fileAt(path)),
        body: new Blob([content]),
        headers,
      });
    },
    async remove(path, options) {
      await endpoint.call(sessionId, { type: "remove-file", path, ...options });
    },
  };
}

/** Keeps a list of the files in step with a session's commits. */
export class WorkspaceCopy {
  readonly #endpoint: Endpoint;
  readonly #sessionId: string;
  readonly #store = new Store(UNOPENED_WORKSPACE, () => this.#value);
  #value = UNOPENED_WORKSPACE;
  /** Names the workspace that the view shows. Undefined before the first view. */
  #shown: string | undefined;
  #isStale = true;
  /** While the list loads, the updates that must be applied to it. Null at other times. */
  #missed: FileUpdate[] | null = null;
  #subscribers = 0;
  #isClosed = false;

  readonly live: LiveWorkspace;

  constructor(endpoint: Endpoint, sessionId: string) {
    this.#endpoint = endpoint;
    this.#sessionId = sessionId;
    const store = this.#store;
    this.live = {
      ...workspaceActions(endpoint, sessionId),
      get current() {
        return store.current;
      },
      subscribe: (listener) => {
        const stop = store.subscribe(listener);
        this.#subscribers++;
        void this.#load();
        return () => {
          stop();
          this.#subscribers--;
        };
      },
    };
  }

  /** Takes each new view, with the commit that made it if one did. */
  follow({ log, role, workspace }: View, commit?: Commit): void {
    const shown = `${log} ${role} ${workspace?.revision}`;
    if (shown === this.#shown) return;
    this.#shown = shown;
    const lists = commit?.events.flatMap((event) =>
      event.type === "workspace" ? [event.updates] : [],
    );
    if (!lists?.every((list) => list !== undefined)) this.#isStale = true;
    else if (this.#missed) this.#missed.push(...lists.flat());
    else if (this.#value.files && !this.#isStale) this.#show(this.#value.files, lists.flat());
    void this.#load();
  }

  close(): void {
    this.#isClosed = true;
  }

  get #isWanted(): boolean {
    return this.#isStale && this.#subscribers > 0 && this.#shown !== undefined && !this.#isClosed;
  }

  /** Pages may be read on both sides of a commit. Applying its updates afterwards makes them agree. */
  async #load(): Promise<void> {
    if (this.#missed) return;
    for (let failures = 0; this.#isWanted; this.#missed = null) {
      const missed: FileUpdate[] = [];
      [this.#missed, this.#isStale] = [missed, false];
      try {
        const files = await this.#list();
        if (!this.#isStale) this.#show(files, missed);
      } catch (thrown) {
        const error = thrown as StetError;
        const mayPass = error.code === "unavailable" || error.code === "rate_limited";
        this.#value = { files: mayPass ? this.#value.files : null, error };
        this.#store.publish();
        if (!mayPass) continue;
        this.#isStale = true;
        await new Promise((resolve) =>
          setTimeout(resolve, backOffMs(failures++, this.#endpoint.random())),
        );
      }
    }
  }

  async #list(): Promise<WorkspaceFile[]> {
    const files: WorkspaceFile[] = [];
    for (;;) {
      const query = { type: "workspace", after: files.at(-1)?.path } as const;
      const page = await this.#endpoint.call<{ files: WorkspaceFile[]; hasMore: boolean }>(
        this.#sessionId,
        query,
      );
      files.push(...page.files);
      if (!page.hasMore) return files;
    }
  }

  #show(known: WorkspaceFile[], updates: FileUpdate[]): void {
    const byPath = new Map<string, WorkspaceFile | null>(known.map((file) => [file.path, file]));
    for (const { path, file } of updates) byPath.set(path, file);
    const files = [...byPath.values()].filter((file) => file !== null);
    this.#value = { files: files.sort((a, b) => comparePaths(a.path, b.path)), error: null };
    this.#store.publishSoon();
  }
}
