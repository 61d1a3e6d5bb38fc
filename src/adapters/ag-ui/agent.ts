import { INCOMPLETE } from "../../core/protocol/reports.ts";
import type { Chunk } from "../../core/protocol/types.ts";
import { RunFailure } from "../../runners/failures.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { type Ask, eventsOf, fieldsOf } from "../agent/exchange.ts";
import { aguiEventSchema } from "./event-schema.ts";
import { AguiReader } from "./read-events.ts";
import { aguiRequest } from "./write-request.ts";

export async function* aguiChunks(turn: ReplyTurn, ask: Ask): AsyncGenerator<Chunk> {
  const reader = new AguiReader(turn);
  const body = await ask(aguiRequest(turn, fieldsOf(turn.metadata)));
  for await (const event of eventsOf(body, aguiEventSchema)) {
    yield* reader.read(event);
    if (event.type === "RUN_FINISHED") return;
  }
  throw new RunFailure(INCOMPLETE);
}
