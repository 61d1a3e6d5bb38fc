import { streamText } from "ai";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { prompt } from "../../../src/core/context/prompt.ts";
import { anyChunks } from "../../core/chunks.ts";
import { fold, message, text } from "../../core/messages.ts";
import type { Json } from "../../support/caller.ts";
import { startProvider } from "../../support/provider.ts";
import { modelOf } from "../../support/provider-models.ts";
import { FORMATS } from "../../support/strict-prompt.ts";

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

const provider = await startProvider();
afterAll(() => provider.stop());

test.for(FORMATS)("P3: %s accepts the prompt after replies made of any chunks", async (format) => {
  const hi = message("user", [text("Hi")]);
  const accepted = async (replies: Json[][]) => {
    // Whether a provider's package takes audio is for `turn.model` to find out (F2).
    const history = replies
      .map((chunks) => chunks.filter(({ mediaType }) => !mediaType?.startsWith("audio/")))
      .flatMap((chunks) => [message("assistant", fold(...chunks)), hi]);
    const messages = JSON.parse(JSON.stringify(prompt([hi, ...history])));
    const result = streamText({ model: modelOf(format, provider.url), messages });
    expect(await result.text).toBe("Done.");
  };
  const replies = fc.array(anyChunks, { minLength: 1, maxLength: 3 });
  await fc.assert(fc.asyncProperty(replies, accepted), {
    seed: 7,
    numRuns: 150,
    endOnFailure: true,
  });
  expect(provider.requests.at(-1)?.format).toBe(format);
});
