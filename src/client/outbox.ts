import type { ErrorBody } from "../core/protocol/errors.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Send } from "./pending.ts";
import type { SendStorage } from "./send-storage.ts";

/** A send that no server is known to have taken. */
export interface StoredSend {
  sessionId: string;
  command: Send;
  /** Whether its session had yet to be created. */
  create: boolean;
  /** When it was given. No two of one page share a time, so this is their order too. */
  at: number;
  /** Why it was refused. It then goes again only when a person asks. */
  error?: ErrorBody;
}

/**
 * One user's unsent messages at one server. Each has a key of its own, so that tabs never
 * overwrite each other's. Two tabs may send the same one, which its id makes harmless.
 * Storage that is full or forbidden costs a send only its chance to outlive the page.
 */
export class Outbox {
  readonly #storage: SendStorage;
  readonly #prefix: string;

  /** Null with no storage, or while nothing says whose the messages are. */
  static of(endpoint: Endpoint): Outbox | null {
    try {
      const { storage = "document" in globalThis ? localStorage : null } = endpoint.options;
      const { user } = endpoint;
      return storage && user ? new Outbox(storage, [endpoint.url(""), user]) : null;
    } catch {
      return null;
    }
  }

  constructor(storage: SendStorage, owner: string[]) {
    this.#storage = storage;
    this.#prefix = `stet.unsent${JSON.stringify(owner)}`;
  }

  /** Oldest first. */
  list(): StoredSend[] {
    const storage = this.#storage;
    return Array.from({ length: storage.length }, (_, index) => storage.key(index))
      .flatMap((key) => (key?.startsWith(this.#prefix) && this.#read(key)) || [])
      .sort((a, b) => a.at - b.at);
  }

  put(send: StoredSend): void {
    try {
      this.#storage.setItem(this.#key(send.sessionId, send.command.id), JSON.stringify(send));
    } catch {}
  }

  /** Does nothing if another tab has sent or dismissed it meanwhile. */
  refused(sessionId: string, id: string, error: ErrorBody): void {
    const send = this.#read(this.#key(sessionId, id));
    if (send) this.put({ ...send, error });
  }

  remove(sessionId: string, id: string): void {
    this.#storage.removeItem(this.#key(sessionId, id));
  }

  #key(sessionId: string, id: string): string {
    return `${this.#prefix}${sessionId}/${id}`;
  }

  #read(key: string): StoredSend | null {
    try {
      const send = JSON.parse(this.#storage.getItem(key) as string);
      return send.command.id ? send : null;
    } catch {
      return null;
    }
  }
}
