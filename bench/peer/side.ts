import { setTimeout as sleep } from "node:timers/promises";
import type { UIMessage, UIMessageChunk } from "ai";
import { replyText, Side } from "../harness/side.ts";
import { Viewer } from "../harness/viewer.ts";

export const PEER_FLAGS = ["nodejs_compat"];

interface Frame {
  type: string;
  id: string;
  body?: string;
  done?: boolean;
  error?: boolean;
}

/** Speaks as `useAgentChat` does, which uploads the whole history with each message. */
class PeerViewer extends Viewer {
  history: UIMessage[] = [];
  #replyId = "";
  #resumedId = "";

  protected request(text: string): string {
    const id = crypto.randomUUID();
    this.history.push({ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] });
    const body = JSON.stringify({ messages: this.history, trigger: "submit-message" });
    const init = { method: "POST", body };
    return JSON.stringify({ type: "cf_agent_use_chat_request", id, init });
  }

  protected applyReport({ type, id, body, done, error }: Frame): void {
    if (type === "cf_agent_stream_resuming" && id !== this.#resumedId) {
      this.#resumedId = id;
      this.socket.send(JSON.stringify({ type: "cf_agent_stream_resume_ack", id }));
    }
    if (type !== "cf_agent_use_chat_response") return;
    if (error) throw new Error(body);
    if (body) this.#fold(JSON.parse(body));
    if (!done) return;
    this.turnsEnded++;
    const text = { type: "text", text: this.text, state: "done" } as const;
    this.history.push({
      id: this.#replyId,
      role: "assistant",
      parts: [{ type: "step-start" }, text],
    });
  }

  #fold(chunk: UIMessageChunk): void {
    if (chunk.type === "text-delta") this.text += chunk.delta;
    if (chunk.type !== "start") return;
    this.#replyId = chunk.messageId ?? "";
    this.text = "";
  }
}

export class Peer extends Side<PeerViewer> {
  readonly name = "peer";
  protected readonly flags = PEER_FLAGS;

  /** The peer makes a session on first use. It does not acknowledge a history, so that is polled. */
  async create(history?: UIMessage[]): Promise<string> {
    const session = crypto.randomUUID();
    if (!history) return session;
    const viewer = await this.join(session);
    viewer.socket.send(JSON.stringify({ type: "cf_agent_chat_messages", messages: history }));
    do await sleep(200);
    while ((await this.#history(session)).messages.length < history.length);
    viewer.close();
    return session;
  }

  async join(session: string): Promise<PeerViewer> {
    const viewer = new PeerViewer(`${this.runtime.url}/agents/chat/${session}`);
    await viewer.until(() => viewer.frames > 0);
    return viewer;
  }

  async open(session: string): Promise<PeerViewer> {
    const [viewer, { messages, bytes }] = await Promise.all([
      this.join(session),
      this.#history(session),
    ]);
    viewer.history = messages;
    viewer.text ||= replyText(messages);
    viewer.bytes += bytes;
    return viewer;
  }

  async #history(session: string): Promise<{ messages: UIMessage[]; bytes: number }> {
    const text = await (await this.fetch(`/agents/chat/${session}/get-messages`)).text();
    return { messages: JSON.parse(text), bytes: text.length };
  }
}
