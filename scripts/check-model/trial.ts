import assert from "node:assert/strict";
import type { Server } from "../../test/support/server.ts";
import { Conversation } from "../smoke/conversation.ts";
import type { ModelCall } from "./recorder.ts";

/** Set anew for each check. Replies are short, because a small model seldom stops by itself. */
const VARS = {
  MAX_OUTPUT_TOKENS: "24",
  RECOVERY: undefined,
  CONTEXT_TOKENS: undefined,
  SUMMARY_MODEL: undefined,
  FALLBACK_MODEL: undefined,
};

/** What a check is given: the Worker, and all that it has asked of the model. */
export class Trial {
  readonly server: Server;
  readonly calls: ModelCall[];
  readonly windowTokens: number;
  /** The real model's id at its server. */
  readonly model: string;

  constructor(server: Server, calls: ModelCall[], windowTokens: number, model: string) {
    this.server = server;
    this.calls = calls;
    this.windowTokens = windowTokens;
    this.model = model;
  }

  get lastCall(): ModelCall {
    const call = this.calls.at(-1);
    assert.ok(call, "The model was never asked.");
    return call;
  }

  /** A new session, on a Worker with these variables. Earlier calls are forgotten. */
  async open(vars: { [Name in keyof typeof VARS | "MODEL"]?: string } = {}): Promise<Conversation> {
    await this.server.restart({
      vars: { ...VARS, MODEL: `openai-compatible/${this.model}`, ...vars },
    });
    this.calls.length = 0;
    return new Conversation(this.server.as("ann")).open();
  }
}
