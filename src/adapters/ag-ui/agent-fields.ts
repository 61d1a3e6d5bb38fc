import * as z from "zod";
import type { Chunk, Part } from "../../core/protocol/types.ts";
import type { AgentEvent } from "./event-schema.ts";

const KIND = "ag-ui.fields";

type Fields = Record<string, unknown>;

/** What some fields belong to. A `denial` is the agent's own result for a call that was denied. */
type Owner = "message" | "call" | "denial" | "run";

/**
 * The fields of an agent's messages and calls that only the agent has a use for. They can arrive
 * after the part that they belong to has closed, so a run's are stored together, in a custom part.
 */
export class AgentFields {
  readonly #fields = new Map<string, Fields>();

  /** Reads back what the runs of a reply have stored. */
  static of(parts: Part[]): AgentFields {
    const found = new AgentFields();
    for (const part of parts) {
      if (part.type !== "custom" || part.kind !== KIND) continue;
      const stored = z.record(z.string(), z.looseObject({})).safeParse(part.providerMetadata?.agUi);
      for (const [key, fields] of Object.entries(stored.data ?? {})) found.#merge(key, fields);
    }
    return found;
  }

  get(owner: Owner, id: string): Fields | undefined {
    return this.#fields.get(`${owner}:${id}`);
  }

  set(owner: Owner, id: string, fields: Fields): void {
    this.#merge(`${owner}:${id}`, fields);
  }

  take(event: AgentEvent): void {
    const { type, messageId, toolCallId, metadata, name, subagentRunId, encryptedValue } = event;
    if (type === "REASONING_ENCRYPTED_VALUE") {
      const kind = event.subtype === "tool-call" ? "call" : "message";
      this.#merge(`${kind}:${event.entityId}`, { encryptedValue });
    } else if (/^(TEXT_MESSAGE|REASONING_MESSAGE|TOOL_CALL_RESULT)/.test(type)) {
      this.#merge(`message:${messageId}`, { metadata, name, subagentRunId });
    } else if (type.startsWith("TOOL_CALL")) {
      this.#merge(`call:${toolCallId}`, { metadata });
      if (event.parentMessageId) this.#merge(`message:${event.parentMessageId}`, { subagentRunId });
    }
  }

  *chunks(): Generator<Chunk> {
    if (this.#fields.size === 0) return;
    const providerMetadata = { agUi: Object.fromEntries(this.#fields) };
    yield { type: "custom", kind: KIND, providerMetadata } as Chunk;
  }

  #merge(key: string, fields: Fields): void {
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    if (given.length === 0) return;
    const old = this.#fields.get(key);
    const metadata = fields.metadata
      ? { metadata: { ...Object(old?.metadata), ...fields.metadata } }
      : {};
    this.#fields.set(key, { ...old, ...Object.fromEntries(given), ...metadata });
  }
}
