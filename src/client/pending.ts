import type { Command, CommandBody } from "../core/commands/table.ts";
import type { StetError } from "../core/protocol/errors.ts";
import type { Part, View } from "../core/protocol/types.ts";

/** Give `text` or `parts`. The `id`, made for you if absent, becomes the message's id. */
export type SendInput = CommandBody<"send"> & { id?: string };

/** A send that the view does not show yet. */
export interface PendingSend {
  id: string;
  parts: Part[];
  to?: Send["to"];
  /** Why it was refused. It then stays until it is retried or dismissed. */
  error: StetError | null;
}

export type Send = Command<"send"> & { id: string };

/** The sends to draw after the view. They are matched by id, never by text. */
export class PendingSends {
  list: PendingSend[] = [];
  readonly #sends = new Map<string, { command: Send; acceptedAtSync?: number }>();
  readonly #onRemoved: (id: string) => void;

  /** `onRemoved` hears of each send that the server has shown, or that was given up. */
  constructor(onRemoved: (id: string) => void) {
    this.#onRemoved = onRemoved;
  }

  get commands(): Send[] {
    return [...this.#sends.values()].map(({ command }) => command);
  }

  add(command: Send): void {
    const { id, text, parts = [], to } = command;
    const shown = (text === undefined ? parts : [{ type: "text", text }, ...parts]) as Part[];
    const send = { id, parts: shown, to, error: null };
    this.#sends.set(id, { command });
    this.list = [...this.list.filter((other) => other.id !== id), send];
  }

  moveToEnd(sends: Send[]): void {
    const isMoved = ({ id }: PendingSend): number => +sends.some((send) => send.id === id);
    if (sends.length > 0) this.list = [...this.list].sort((a, b) => isMoved(a) - isMoved(b));
  }

  refused(id: string, error: StetError): void {
    if (!this.#sends.has(id)) return;
    this.list = this.list.map((send) => (send.id === id ? { ...send, error } : send));
  }

  /** The command behind a send, if it was refused. */
  refusedCommand(id: string): Send | undefined {
    const isRefused = this.list.some((send) => send.id === id && send.error);
    return isRefused ? this.#sends.get(id)?.command : undefined;
  }

  /** Notes that the server took a send, after so many syncs. True if it is still not shown. */
  accepted(id: string, syncs: number): boolean {
    const send = this.#sends.get(id);
    if (send) send.acceptedAtSync = syncs;
    return send !== undefined;
  }

  get awaitsSync(): boolean {
    return [...this.#sends.values()].some((send) => send.acceptedAtSync !== undefined);
  }

  /**
   * The view is known to hold all that was accepted before this sync was sent. What it still does
   * not show was withdrawn, or lies beyond the page.
   */
  synced(sync: number): void {
    for (const [id, { acceptedAtSync = Infinity }] of this.#sends) {
      if (acceptedAtSync < sync) this.remove(id);
    }
  }

  match(view: View | null): void {
    if (!view || this.list.length === 0) return;
    for (const { id } of [...view.messages, ...view.queue]) this.remove(id);
  }

  remove(id: string): void {
    if (!this.#sends.delete(id)) return;
    this.list = this.list.filter((send) => send.id !== id);
    this.#onRemoved(id);
  }
}
