import type { UIMessage } from "ai";
import { StetError } from "../protocol/errors.ts";
import type { TurnAnswer } from "../protocol/types.ts";
import { isUnderWay } from "../view/waits.ts";
import type { Command, SessionCalls } from "./table.ts";

/** Well within any limit on one request. */
const WAIT_MS = 25_000;

/** Sends, and reads the turn until it has ended or the session needs a person. */
export async function ask<State, M extends UIMessage>(
  session: SessionCalls<State, M>,
  input: string | Omit<Command<"send">, "type">,
): Promise<TurnAnswer<M>> {
  const body = typeof input === "string" ? { text: input } : input;
  const { turnId } = await session.command({ ...body, type: "send" });
  try {
    while (turnId !== null) {
      const answer = await session.query({ type: "turn", turnId, waitMs: WAIT_MS });
      if (!isUnderWay(answer)) return answer;
    }
  } catch (error) {
    // A takeover, a stop or a revert can take an input from the queue before it has its turn.
    if (!(error instanceof StetError && error.code === "not_found")) throw error;
  }
  return { turn: null, message: null, status: (await session.query({ type: "view" })).status };
}
