import type { Tool } from "ai";
import { StetError } from "../core/protocol/errors.ts";
import { toJsonValue } from "../core/protocol/json.ts";
import { describeIssues } from "../core/protocol/parse.ts";
import { REPORTS } from "../core/protocol/reports.ts";
import type { OutputBuffer } from "./output-buffer.ts";
import { outputJsonSchema } from "./tool-results.ts";
import type { RunningCall } from "./turn.ts";

/** `defer` and `delegate` for one running call. `handedOver` resolves when either has started its work. */
export function callTasks(
  buffer: OutputBuffer,
  tool: Tool,
  toolCallId: string,
): Pick<RunningCall<unknown>, "defer" | "delegate"> & { handedOver: Promise<void> } {
  const { promise: handedOver, resolve } = Promise.withResolvers<void>();
  let isOpen = false;
  // Nothing has been started if this throws, and a `StetError` says so (E8).
  const open = async (fields: object): Promise<{ id: string; token: string }> => {
    if (isOpen) throw new StetError("invalid", "A call can defer or delegate only once.");
    isOpen = true;
    const { data, error } = REPORTS.defer.body.safeParse(
      toJsonValue({ epoch: buffer.epoch, toolCallId, ...fields }),
    );
    if (error) throw new StetError("invalid", describeIssues(error));
    const answer = await buffer.ask({ type: "defer", ...data });
    if ("error" in answer)
      throw new StetError(answer.error.code as StetError["code"], answer.error.message);
    return answer;
  };
  const handOver = (): Promise<never> => {
    resolve();
    return new Promise(() => {});
  };
  return {
    handedOver,
    async defer({ start, timeoutMs, background }) {
      await start(
        await open({ timeoutMs, background, outputSchema: await outputJsonSchema(tool) }),
      );
      return handOver();
    },
    async delegate(agent, { background, ...input }) {
      await open({ background, delegate: { agent, ...input } });
      return handOver();
    },
  };
}
