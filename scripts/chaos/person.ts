import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient, type LiveSession } from "../../src/client/index.ts";
import { withOlder } from "../../src/core/fold/reduce.ts";
import type { View } from "../../src/core/protocol/types.ts";
import type { Json } from "../../test/support/caller.ts";

/** Longer than any turn takes, however often it is killed and however busy the machine is. */
export const STUCK_MS = 120_000;

/** One user of one session, who asks again until the server is there to answer. */
export class Person {
  readonly client: Client;
  /** Real connections. With none in a session, only the alarm can notice a crash. */
  readonly tabs: LiveSession[] = [];
  readonly #sessionId: string;

  constructor(url: string, token: () => string, sessionId: string) {
    this.client = createClient({ url, token });
    this.#sessionId = sessionId;
  }

  openTab(onView: (view: View) => void): void {
    const tab = this.client.session(this.#sessionId);
    tab.subscribe(({ view }) => view && onView(view));
    this.tabs.push(tab);
  }

  /** By socket if there is a tab, and otherwise by HTTP. Either way a retry keeps its id. */
  give(command: Json): Promise<Json> {
    const [tab] = this.tabs;
    return insist(`a ${command.type}`, () =>
      tab ? tab.command(command) : this.client.command(this.#sessionId, command),
    );
  }

  query(query: Json): Promise<Json> {
    return insist(`a ${query.type} read`, () => this.client.query(this.#sessionId, query));
  }

  upload(file: Blob): Promise<Json> {
    return insist("an upload", () => this.client.upload(this.#sessionId, file));
  }

  async download(url: string): Promise<Buffer> {
    const reading = new AbortController();
    const response = await fetch(await this.client.fileUrl(this.#sessionId, url, reading.signal));
    return Buffer.from(await response.arrayBuffer().finally(() => reading.abort()));
  }

  async wholeView(): Promise<View> {
    let view: View = await this.query({ type: "view" });
    while (view.hasMore) {
      view = withOlder(view, await this.query({ type: "messages", before: view.messages[0]?.id }));
    }
    return view;
  }
}

async function insist(what: string, ask: () => Promise<Json>): Promise<Json> {
  const late = sleep(STUCK_MS, "late", { ref: false });
  for (;;) {
    try {
      const answer = await Promise.race([late, ask()]);
      if (answer === "late") throw new Error(`${what} was never answered`);
      return answer;
    } catch (error) {
      if ((error as Json).code !== "unavailable") throw error;
      await sleep(100);
    }
  }
}
