import { verifyEvents } from "@ag-ui/client";
import { EventSchema } from "@ag-ui/core/schemas";
import { readUIMessageStream, uiMessageChunkSchema } from "ai";
import * as fc from "fast-check";
import { from, lastValueFrom } from "rxjs";
import { expect, test } from "vitest";
import { EventWriter } from "../../src/adapters/ag-ui/write-events.ts";
import { ChunkWriter } from "../../src/adapters/ai-sdk/write-chunks.ts";
import { foldChunks } from "../../src/core/fold/fold.ts";
import { anyChunks, orderlyChunks } from "../core/chunks.ts";

const RUNS = { seed: 5, numRuns: 300 };

/** What a follower is told if it joins after some of the chunks, written for a client. */
function written(writer, chunks, joinsAt) {
  const at = joinsAt % (chunks.length + 1);
  let message = foldChunks({ id: "m", role: "assistant", parts: [] }, chunks.slice(0, at));
  const out = [...writer.write({ type: "reply", message })];
  for (const chunk of chunks.slice(at)) {
    message = foldChunks(message, [chunk]);
    out.push(...writer.write({ type: "reply", message, chunk }));
  }
  out.push(...writer.write({ type: "completed", turn: {} }));
  return { message, out: JSON.parse(JSON.stringify(out)) };
}

async function readByUseChat(chunks) {
  const { validate } = uiMessageChunkSchema();
  for (const chunk of chunks) expect(await validate(chunk)).toMatchObject({ success: true });
  // The client shows a step's start only with what follows it.
  const stream = ReadableStream.from([...chunks, { type: "start", messageId: "m" }]);
  const messages = await Array.fromAsync(readUIMessageStream({ stream, terminateOnError: true }));
  return JSON.parse(JSON.stringify(messages.at(-1)));
}

test("L2: wherever useChat joins a reply, it ends with the stored message", async () => {
  const property = fc.asyncProperty(orderlyChunks, fc.nat(), async (chunks, joinsAt) => {
    const { message, out } = written(new ChunkWriter(), chunks, joinsAt);
    const read = await readByUseChat(out);
    // A denied call is replayed as streamed input, which the client keeps.
    for (const part of read.parts) if (part.state === "output-denied") delete part.rawInput;
    expect(read).toEqual(message);
  });
  await fc.assert(property, RUNS);
});

test("no stored order of chunks makes useChat throw or lose text", async () => {
  // A part that is open across a `reset-step` goes on as a new one, so only the characters agree.
  const texts = ({ parts }) => parts.flatMap(({ text = "" }) => text.split("")).sort();
  const property = fc.asyncProperty(anyChunks, fc.nat(), async (chunks, joinsAt) => {
    const { message, out } = written(new ChunkWriter(), chunks, joinsAt);
    expect(texts(await readByUseChat(out))).toEqual(texts(message));
  });
  await fc.assert(property, RUNS);
});

test("no stored order of chunks breaks AG-UI's schemas or its order of events", async () => {
  const ids = { threadId: "t", runId: "r" };
  const property = fc.asyncProperty(anyChunks, fc.nat(), async (chunks, joinsAt) => {
    const held = { text: new Map(), calls: new Map(), results: new Set() };
    const { out } = written(new EventWriter(ids, held), chunks, joinsAt);
    for (const event of out) expect(EventSchema.parse(event)).toEqual(event);
    const verified = verifyEvents(false)(from([{ type: "RUN_STARTED", ...ids }, ...out]));
    expect((await lastValueFrom(verified)).type).toBe("RUN_FINISHED");
  });
  await fc.assert(property, RUNS);
});
