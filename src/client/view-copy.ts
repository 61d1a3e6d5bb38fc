import type { UIMessage } from "ai";
import { reduce, withOlder } from "../core/fold/reduce.ts";
import type { Commit, SessionEvent } from "../core/protocol/events.ts";
import type { Message, Page, View } from "../core/protocol/types.ts";

/** The client's copy of a session's view. */
export class ViewCopy<State, M extends UIMessage> {
  view: View<State, M> | null = null;
  /** False once a commit could not be read. Replaying it would fail again, so a view is needed. */
  #canResume = true;
  /** Counts the changes that make a page of older messages, read before them, out of date. */
  #rewrites = 0;
  #loading: Promise<void> | null = null;

  get cursor(): string | undefined {
    return this.view && this.#canResume ? `${this.view.log}:${this.view.seq}` : undefined;
  }

  replace(view: View<State, M>): void {
    const isSameKind = (this.view?.role === "customer") === (view.role === "customer");
    const known = this.view?.log === view.log && isSameKind ? this.view.messages : [];
    const byId = new Map(known.map((message) => [message.id, message]));
    const messages = view.messages.map((fresh) => keepIdentity(byId.get(fresh.id), fresh));
    this.view = { ...view, messages };
    this.#canResume = true;
    this.#rewrites++;
  }

  apply(commit: Commit): "applied" | "repeated" | "missed" {
    const { view } = this;
    if (view && commit.seq <= view.seq) return "repeated";
    if (!view || commit.seq > view.seq + 1) return "missed";
    // Cleared first, in case `reduce` throws on an event whose shape has changed.
    this.#canResume = false;
    const next = reduce(view, commit);
    if (!next) return "missed";
    this.#canResume = true;
    this.view = next;
    if (commit.events.some(mayChangeOlderPages)) this.#rewrites++;
    return "applied";
  }

  /** Calls that overlap share one page. */
  loadOlder(read: (before: string) => Promise<Page>): Promise<void> {
    this.#loading ??= this.#readOlder(read).finally(() => {
      this.#loading = null;
    });
    return this.#loading;
  }

  async #readOlder(read: (before: string) => Promise<Page>): Promise<void> {
    const oldest = this.view?.hasMore && this.view.messages[0];
    if (!oldest) return;
    const rewrites = this.#rewrites;
    const page = await read(oldest.id);
    if (rewrites !== this.#rewrites) return this.#readOlder(read);
    this.view &&= withOlder(this.view, page);
  }
}

function mayChangeOlderPages(event: SessionEvent): boolean {
  if (event.type === "effect") return event.partIndex === undefined;
  return ["reverted", "pruned", "feedback", "versions"].includes(event.type);
}

/** Once a message has settled, it can only be forgotten, restored, erased or given a new version. */
function keepIdentity<T extends Message>(old: T | undefined, fresh: T): T {
  const isSame =
    old?.status === fresh.status &&
    old.status !== "draft" &&
    old.erased === fresh.erased &&
    old.versions?.at(-1) === fresh.versions?.at(-1) &&
    old.remembered === fresh.remembered &&
    old.forgottenBy === fresh.forgottenBy;
  return isSame ? old : fresh;
}
