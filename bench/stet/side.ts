import type { UIMessage } from "ai";
import { reduce } from "../../src/core/fold/reduce.ts";
import { type ServerFrame, SUBPROTOCOL } from "../../src/core/protocol/events.ts";
import type { View } from "../../src/core/protocol/types.ts";
import { replyText, Side } from "../harness/side.ts";
import { Viewer } from "../harness/viewer.ts";

export class StetViewer extends Viewer {
  view: View | null = null;
  ready = false;
  commits = 0;

  protected request(text: string): string {
    return JSON.stringify({ type: "send", id: crypto.randomUUID(), text });
  }

  protected applyReport(frame: ServerFrame): void {
    if (frame.type === "error") throw new Error(frame.error.message);
    if (frame.type === "ready") this.ready = true;
    if (frame.type === "view") this.view = frame.view;
    else if (frame.type === "commit") {
      this.view = this.view && reduce(this.view, frame);
      this.commits++;
      for (const event of frame.events) {
        if (event.type !== "turn-ended") continue;
        if (event.outcome !== "completed") throw new Error(JSON.stringify(event.turn));
        this.turnsEnded++;
      }
    } else return;
    if (!this.view) throw new Error("A viewer missed a commit.");
    this.text = replyText(this.view.messages);
  }
}

export class Stet extends Side<StetViewer> {
  readonly name = "stet";
  protected readonly flags = [];

  async create(history?: UIMessage[]): Promise<string> {
    const session = crypto.randomUUID();
    if (history) await this.post(`/sessions/${session}/import`, history);
    else await (await this.fetch(`/sessions/${session}`, { method: "PUT" })).bytes();
    return session;
  }

  async join(session: string): Promise<StetViewer> {
    const url = `${this.runtime.url}${this.prefix}/sessions/${session}/ws`;
    const viewer = new StetViewer(url, SUBPROTOCOL, this.headers);
    await viewer.until(() => viewer.ready);
    return viewer;
  }

  open(session: string): Promise<StetViewer> {
    return this.join(session);
  }

  async post<Answer>(path: string, body: unknown): Promise<Answer> {
    const response = await this.fetch(path, { method: "POST", body: JSON.stringify(body) });
    return response.json() as Promise<Answer>;
  }
}
