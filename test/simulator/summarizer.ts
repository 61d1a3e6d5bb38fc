import type { SummaryRequest } from "../../src/core/context/summary-request.ts";
import { Fault } from "../../src/core/protocol/errors.ts";
import { INJECTED, type World } from "./world.ts";

/** A summary lists the inputs that it covers. In an instance that has died it never ends. */
export async function summarize(world: World, request: SummaryRequest, life: { over: boolean }) {
  const ms = world.fault("summariser hangs", 0.05) ? 6_000 : world.random.between(0, 600);
  await new Promise<void>((resolve) => world.clock.setTimer(ms, () => life.over || resolve()));
  if (world.fault("summariser fails", 0.15)) throw new Fault(INJECTED);
  const inputs = request.conversation.filter(
    ({ role, text }) => role === "user" && text.startsWith("say-"),
  );
  if (inputs.some(({ text }) => /3$/.test(text)) && world.fault("summariser refuses an input"))
    throw { statusCode: 400, message: "That is not allowed.", name: INJECTED };
  const listed = inputs.map(({ text }) => ` ${text};`).join("");
  return { text: (request.earlierSummary ?? "Said:") + listed, usage: {} };
}
