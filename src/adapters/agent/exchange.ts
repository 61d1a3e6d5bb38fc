import { parseJsonEventStream } from "ai";
import * as z from "zod";
import { describeIssues } from "../../core/protocol/parse.ts";
import { INCOMPLETE } from "../../core/protocol/reports.ts";
import { RunFailure } from "../../runners/failures.ts";
import { causeOf } from "../../system/log.ts";

/** Sends one request to the agent, and gives the body of its answer. */
export type Ask = (body: object) => Promise<ReadableStream<Uint8Array>>;

/** The send's metadata, as fields for the agent's request. */
export function fieldsOf(metadata: unknown): Record<string, unknown> {
  return z.record(z.string(), z.unknown()).catch({}).parse(metadata);
}

export async function* eventsOf<T>(
  stream: ReadableStream<Uint8Array>,
  schema: z.ZodType<T>,
): AsyncGenerator<T> {
  try {
    for await (const parsed of parseJsonEventStream({ stream, schema })) {
      if (!parsed.success) {
        const message = "The agent sent an event that its protocol does not allow.";
        const { cause } = parsed.error;
        const issues = cause instanceof z.ZodError ? describeIssues(cause) : "It is not JSON.";
        throw new RunFailure({ code: "provider_error", message, cause: `${message} ${issues}` });
      }
      yield parsed.value;
    }
  } catch (error) {
    if (error instanceof RunFailure) throw error;
    throw new RunFailure({ ...INCOMPLETE, cause: causeOf(error) });
  }
}
