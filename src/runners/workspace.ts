import { FileDigest } from "../core/files/pieces.ts";
import { refuse, toError } from "../core/protocol/errors.ts";
import { bytesOfContent, contentOf, textOf } from "../core/protocol/file-content.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Report, WorkspaceAnswer } from "../core/protocol/reports.ts";
import { comparePaths, type WorkspaceFile } from "../core/protocol/workspace.ts";
import { normalizeFolder, normalizePath } from "../core/protocol/workspace-path.ts";
import type { OutputBuffer } from "./output-buffer.ts";
import type { CallWorkspace, TurnWorkspace } from "./turn.ts";

type Request = Omit<Report<"workspace">, "type" | "epoch">;

/** By path. Null removes it. */
type Writes = Map<string, Uint8Array | null>;

/** The session's files, read through reports, with a call's own writes laid over them. */
export function turnWorkspace(buffer: OutputBuffer, own: Writes = new Map()): TurnWorkspace {
  async function ask(request: Request): Promise<WorkspaceAnswer> {
    const answer = await buffer.ask({ type: "workspace", epoch: buffer.epoch, ...request });
    if (answer.error) throw toError(answer.error);
    return answer;
  }

  async function readBytes(given: string): Promise<Uint8Array | null> {
    const path = normalizePath(given);
    if (own.has(path)) return own.get(path)?.slice() ?? null;
    const { content } = await ask({ read: { path } });
    return content ? bytesOfContent(content) : null;
  }

  return {
    readBytes,
    async read(path) {
      const bytes = await readBytes(path);
      return (
        bytes && (textOf(bytes) ?? refuse("invalid", `${JSON.stringify(path)} is not UTF-8 text.`))
      );
    },
    async stat(given) {
      const path = normalizePath(given);
      const bytes = own.get(path);
      if (bytes !== undefined) return bytes && unstoredFile(path, bytes);
      return (await ask({ stat: { path } })).files?.[0] ?? null;
    },
    async list(given = "") {
      const folder = normalizeFolder(given);
      const files: WorkspaceFile[] = [];
      let after: string | undefined;
      do {
        const page = await ask({ list: { folder, after } });
        files.push(...(page.files ?? []).filter(({ path }) => !own.has(path)));
        after = page.next;
      } while (after !== undefined);
      for (const [path, bytes] of own) {
        if (!bytes || (folder && !path.startsWith(`${folder}/`))) continue;
        files.push(unstoredFile(path, bytes));
      }
      return files.sort((a, b) => comparePaths(a.path, b.path));
    },
    async search(text, options) {
      const { matches = [], next } = await ask({ search: { ...options, text } });
      return { matches, next };
    },
  };
}

function unstoredFile(path: string, bytes: Uint8Array): WorkspaceFile {
  return { path, bytes: bytes.length, version: new FileDigest().add(bytes).id(), by: null };
}

/** One call's writes. They are held here until they go to the session with its result (V2). */
export class CallWrites {
  readonly workspace: CallWorkspace;
  readonly #writes: Writes = new Map();
  #bytes = 0;

  constructor(buffer: OutputBuffer) {
    this.workspace = {
      ...turnWorkspace(buffer, this.#writes),
      write: (path, content) => {
        if (typeof content === "string") this.#set(path, new TextEncoder().encode(content));
        else if (content instanceof Uint8Array) this.#set(path, new Uint8Array(content));
        else refuse("invalid", "A file's content is a string or a Uint8Array.");
      },
      remove: (path) => this.#set(path, null),
    };
  }

  get reported(): Report<"result">["writes"] {
    if (this.#writes.size === 0) return undefined;
    return [...this.#writes].map(([path, bytes]) => ({ path, ...(bytes && contentOf(bytes)) }));
  }

  #set(given: string, content: Uint8Array | null): void {
    const { workspaceCallBytes } = FIXED_LIMITS;
    const path = normalizePath(given);
    const bytes = this.#bytes + (content?.length ?? 0) - (this.#writes.get(path)?.length ?? 0);
    if (bytes > workspaceCallBytes)
      refuse("too_large", `One call writes at most ${workspaceCallBytes} bytes.`);
    this.#bytes = bytes;
    this.#writes.set(path, content);
  }
}
