import * as fc from "fast-check";
import type { Chunk } from "../../src/core/protocol/types.ts";
import type { Json } from "../support/caller.ts";

const { constant, constantFrom, oneof, option, string, tuple } = fc;

const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
const object = fc
  .dictionary(constantFrom("a", "b", "c"), json, { maxKeys: 2 })
  .map((value) => ({ ...value }));
const maybe = <T>(value: fc.Arbitrary<T>) => option(value, { nil: undefined, freq: 2 });
const providerMetadata = maybe(object.map((fields) => ({ vendor: fields })));
const words = oneof(string({ maxLength: 6 }), constantFrom(" ", "\ud83d", "\ude00"));

/** A chunk as JSON would deliver it. */
function chunk(type: string | string[], fields: Record<string, fc.Arbitrary<unknown>> = {}) {
  return fc
    .record({ type: constantFrom(...[type].flat()), ...fields })
    .map((value): Json => JSON.parse(JSON.stringify(value)));
}

const loose = oneof(
  chunk(["file", "reasoning-file"], {
    url: constantFrom("data:image/png;base64,AAAA", "no url"),
    mediaType: constantFrom("image/png", "audio/wav"),
    providerMetadata,
  }),
  chunk("source-url", { sourceId: words, url: words, title: maybe(words), providerMetadata }),
  chunk("source-document", { sourceId: words, mediaType: words, title: words }),
  chunk("custom", { kind: constant("vendor.thing"), providerMetadata }),
  chunk("steering-message", { id: words, parts: constant([{ type: "text", text: "Left." }]) }),
  chunk(["data-a", "data-b"], {
    id: maybe(constantFrom("1", "2")),
    data: json,
    transient: maybe(constant(true)),
  }),
  chunk(["start", "finish", "message-metadata"], { messageMetadata: object }),
);

const id = constantFrom("x", "y", "a:b");
const named = {
  toolCallId: id,
  toolName: constantFrom("pay", "look up"),
  dynamic: maybe(fc.boolean()),
  providerExecuted: constantFrom(undefined, undefined, true),
  providerMetadata,
};

/** Valid chunks in any order at all, with ids that collide. */
export const anyChunks: fc.Arbitrary<Chunk[]> = fc.array(
  oneof(
    loose,
    chunk(["text-start", "text-end", "reasoning-start", "reasoning-end"], { id, providerMetadata }),
    chunk(["text-delta", "reasoning-delta"], { id, delta: words, providerMetadata }),
    chunk("tool-input-start", named),
    chunk("tool-input-delta", { toolCallId: id, inputTextDelta: words }),
    chunk("tool-input-available", { ...named, input: maybe(object) }),
    chunk("tool-input-error", { ...named, input: maybe(json), errorText: words }),
    chunk("tool-approval-request", { toolCallId: id, approvalId: id, reason: maybe(words) }),
    chunk("tool-approval-response", { approvalId: id, approved: fc.boolean() }),
    chunk("tool-output-available", {
      toolCallId: id,
      output: maybe(json),
      preliminary: maybe(fc.boolean()),
      providerMetadata,
    }),
    chunk(["tool-output-error", "error"], { toolCallId: id, errorText: words }).map((value) =>
      value.type === "error" ? { type: "error", errorText: value.errorText } : value,
    ),
    chunk("tool-output-denied", { toolCallId: id }),
    chunk(["start-step", "finish-step", "reset-step", "abort"]),
  ),
  { maxLength: 60, size: "max" },
);

/** The chunks of one part, given an id that no other part has. */
type Run = (id: string) => Json[];

const textRun = tuple(
  constantFrom("text", "reasoning"),
  fc.array(fc.record({ delta: words, providerMetadata }), { maxLength: 4 }),
  providerMetadata,
).map(([type, deltas, providerMetadata]): Run => {
  return (id) => [
    { type: `${type}-start`, id },
    ...deltas.map((delta) => ({ type: `${type}-delta`, id, ...delta })),
    { type: `${type}-end`, id, providerMetadata },
  ];
});

const callRun = fc
  .record({
    ending: constantFrom("open", "output", "error", "bad input", "asked", "approved", "denied"),
    streams: fc.boolean(),
    dynamic: fc.boolean(),
    input: object,
    output: json,
    providerMetadata,
  })
  .map(({ ending, streams, dynamic, input, output, providerMetadata }): Run => {
    return (toolCallId) => {
      const call = { toolCallId, toolName: "pay", dynamic, providerMetadata };
      const approvalId = `ask-${toolCallId}`;
      const given = { type: "tool-input-available", ...call, input };
      const result = { type: "tool-output-available", toolCallId, output, providerMetadata };
      const asked = { type: "tool-approval-request", toolCallId, approvalId, signature: "s" };
      const answer = { type: "tool-approval-response", approvalId, reason: "Because." };
      const rest = {
        open: [given],
        output: [given, { ...result, output: 0, preliminary: true }, result],
        error: [given, { type: "tool-output-error", toolCallId, errorText: "No." }],
        "bad input": [{ type: "tool-input-error", ...call, input, errorText: "Bad." }],
        asked: [given, asked],
        approved: [given, asked, { ...answer, approved: true }, result],
        denied: [
          given,
          asked,
          { ...answer, approved: false },
          { type: "tool-output-denied", toolCallId },
        ],
      }[ending];
      const deltas = [...JSON.stringify(input)].slice(0, 3).map((inputTextDelta) => {
        return { type: "tool-input-delta", toolCallId, inputTextDelta };
      });
      return streams ? [{ type: "tool-input-start", ...call }, ...deltas, ...rest] : rest;
    };
  });

const step = tuple(
  fc.array(
    oneof(
      textRun,
      callRun,
      loose.map(
        (value): Run =>
          () => [value],
      ),
    ),
    { maxLength: 5 },
  ),
  fc.array(fc.nat(), { minLength: 1, maxLength: 8 }),
);

/** A stream as the AI SDK would write it: steps, in which several parts may be open at once. */
export const orderlyChunks: fc.Arbitrary<Chunk[]> = fc
  .array(step, { maxLength: 3 })
  .map((steps) => {
    const chunks = steps.flatMap(([runs, picks], number) => {
      let open = runs.map((run, index) => run(`${number}-${index}`));
      const mixed: Json[] = [{ type: "start-step" }];
      for (let turn = 0; open.length > 0; turn++) {
        mixed.push(open[(picks[turn % picks.length] ?? 0) % open.length]?.shift());
        open = open.filter(({ length }) => length > 0);
      }
      return [...mixed, { type: "finish-step" }];
    });
    return JSON.parse(JSON.stringify(chunks));
  });
