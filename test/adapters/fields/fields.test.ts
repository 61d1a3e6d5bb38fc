// Each field of the installed schemas is changed in turn. If nothing that comes out of the adapter
// changes with it, and no refusal or notice names it, docs/reference/adapters.md must list it.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { EventType } from "@ag-ui/core";
import { EventSchema, RunAgentInputSchema } from "@ag-ui/core/schemas";
import { DefaultChatTransport } from "ai";
import { expect, test } from "vitest";
import { aguiEventSchema } from "../../../src/adapters/ag-ui/event-schema.ts";
import { AguiReader } from "../../../src/adapters/ag-ui/read-events.ts";
import { aguiSchema, readResult, readRun } from "../../../src/adapters/ag-ui/read-run.ts";
import { EventWriter, heldIn } from "../../../src/adapters/ag-ui/write-events.ts";
import { aguiRequest } from "../../../src/adapters/ag-ui/write-request.ts";
import { chatSchema, readInput } from "../../../src/adapters/ai-sdk/read-upload.ts";
import { ChunkWriter } from "../../../src/adapters/ai-sdk/write-chunks.ts";
import { foldChunks } from "../../../src/core/fold/fold.ts";
import { chunkSchema } from "../../../src/core/protocol/chunk-schema.ts";
import { DEFAULT_LIMITS } from "../../../src/core/protocol/limits.ts";
import { covers, jsonSchemaOf, listedUnder, probesOf } from "./schema-fields.ts";

/** Fails for a field that has no effect and is not listed, and for a listed name that covers none. */
function expectListed(heading, probes, outcomeOf) {
  const outcome = (value) => {
    try {
      return JSON.parse(JSON.stringify(outcomeOf(value)));
    } catch (error) {
      return { refused: error.message };
    }
  };
  const idle = probes.filter(({ path, whole, changed }) => {
    const result = outcome(whole);
    const told = result.ignored?.some(({ field }) => covers(field, path));
    const refused = path.split(".").some((name) => result.refused?.includes(`"${name}"`));
    return !told && !refused && isDeepStrictEqual(result, outcome(changed));
  });
  const paths = [...new Set(idle.map(({ path }) => path))];
  const listed = listedUnder(heading);
  expect(probes.length).toBeGreaterThan(10);
  expect(paths.filter((path) => !listed.some((name) => covers(name, path)))).toEqual([]);
  expect(listed.filter((name) => !paths.some((path) => covers(name, path)))).toEqual([]);
}

test("every field of an AG-UI run is used, named to the page, or listed", () => {
  const given = { payload: { approved: true }, value: "https://example.com/a" };
  const asked = { id: "u", role: "user", content: "Hi" };
  const probes = probesOf(jsonSchemaOf(RunAgentInputSchema), given);
  expectListed("From an AG-UI page", probes, (body) => {
    const [first] = body.messages;
    const run = aguiSchema.parse({
      ...body,
      messages: first.role === "user" ? [first] : [first, asked],
    });
    const brought = readRun(run, DEFAULT_LIMITS);
    const result = first.role === "tool" ? readResult(run.messages[0]) : undefined;
    const ignored = [...brought.ignored, ...(result?.ignored ?? [])];
    return { ...brought, answer: result?.answer, ignored, threadId: run.threadId };
  });
});

/** The events that must come before and after one of this type. */
function around({ type }) {
  const messageId = "messageId";
  const call = { type: "TOOL_CALL_START", toolCallId: "toolCallId", toolCallName: "pay" };
  const [, kind] = /^(TEXT|REASONING)_MESSAGE/.exec(type) ?? [];
  if (kind) {
    const content = { type: `${kind}_MESSAGE_CONTENT`, messageId, delta: "Hi" };
    return [[content], [content]];
  }
  if (type.startsWith("ACTIVITY")) {
    return [[{ type: "ACTIVITY_SNAPSHOT", messageId, activityType: "plan", content: {} }], []];
  }
  return [/^(TOOL_CALL_(ARGS|END|RESULT)|RUN_FINISHED|MESSAGES)/.test(type) ? [call] : [], []];
}

test("every event and field of an AG-UI agent reaches the session, or is listed", () => {
  const patch = [{ op: "add", path: "/n", value: 1 }];
  const given = {
    STATE_DELTA: { delta: patch },
    ACTIVITY_DELTA: { patch },
    MESSAGES_SNAPSHOT: { error: "" },
    ACTIVITY_SNAPSHOT: { replace: true },
    TEXT_MESSAGE_START: { role: "assistant" },
    TEXT_MESSAGE_CHUNK: { role: "assistant" },
  };
  const probes = jsonSchemaOf(EventSchema).oneOf.flatMap((schema) => {
    const type = schema.properties.type.const;
    return probesOf(schema, given[type], type);
  });
  expect(new Set(probes.map(({ whole }) => whole.type))).toEqual(new Set(Object.values(EventType)));
  expectListed("From an AG-UI agent", probes, (event) => {
    let state = {};
    const update = (change) => {
      state = change(state);
    };
    const reader = new AguiReader({ messages: [], update });
    const [before, after] = around(event);
    const end = event.type === "RUN_FINISHED" ? [] : [{ type: "RUN_FINISHED" }];
    const events = [...before, event, ...after, ...end].map((item) => aguiEventSchema.parse(item));
    return { chunks: events.flatMap((item) => [...reader.read(item)]), state };
  });
});

/** `chunkSchema` does not compile unless it has just the SDK's types and fields. */
const chunkProbes = [
  ...probesOf(jsonSchemaOf(chunkSchema.options[0])),
  ...probesOf(jsonSchemaOf(chunkSchema.options[1]), { type: "data-name" }, "data-name"),
];

/** What a page is sent of a reply that holds this chunk. */
function sentWith(writer, chunk = { type: "start" }) {
  const call = { toolCallId: "toolCallId", toolName: "pay" };
  const available = { type: "tool-input-available", ...call, input: 1 };
  const request = { type: "tool-approval-request", ...call, approvalId: "approvalId" };
  const speech = { type: `${chunk.type.split("-")[0]}-delta`, id: "id", delta: "Hi" };
  const before = [
    [/^(text|reasoning)-(delta|end)/, [speech]],
    [/^tool-input-delta/, [{ type: "tool-input-start", ...call }]],
    [/^tool-approval-response/, [available, request]],
    [/^tool-(approval|output)/, [available]],
  ].find(([types]) => types.test(chunk.type))?.[1];
  const after = /^(text|reasoning)-(start|delta|end)/.test(chunk.type)
    ? [speech, { type: speech.type.replace("delta", "end"), id: "id" }]
    : [];
  if (chunk.type === "tool-approval-response") after.push({ type: "tool-output-denied", ...call });
  const chunks = [...(before ?? []), chunk, ...after];
  if (/^(start|reset)-step/.test(chunk.type) || chunk.type === "start") {
    chunks.unshift(available);
    chunks.push({ ...available, toolCallId: "next" });
  }
  let message = { id: "m", role: "assistant", parts: [] };
  const told = chunks.map((item) => {
    message = foldChunks(message, [item]);
    return { type: "reply", message, chunk: item };
  });
  // The session makes these two into the turn's ending.
  const ending =
    chunk.type === "error"
      ? { type: "error", error: { code: "provider_error", message: chunk.errorText } }
      : { type: "waiting", turn: { finishReason: chunk.finishReason?.replace("other", "length") } };
  return [...told, ending].flatMap((progress) => [...writer.write(progress)]);
}

test("every field of an AI SDK chunk reaches useChat, or is listed", () => {
  expectListed("From a reply to any page", chunkProbes, (chunk) =>
    sentWith(new ChunkWriter(), chunk),
  );
});

test("every field of an AI SDK chunk that useChat gets reaches an AG-UI page, or is listed", () => {
  const lost = listedUnder("From a reply to any page");
  const probes = chunkProbes.filter(({ path }) => !lost.some((name) => covers(name, path)));
  expectListed("From a reply to an AG-UI page", probes, (chunk) =>
    sentWith(new EventWriter({ threadId: "t", runId: "r" }, heldIn([])), chunk),
  );
});

/** The SDK does not export its schema of a message, so its parts are read from its source. */
function partProbes() {
  const source = readFileSync("node_modules/ai/src/ui/validate-ui-messages.ts", "utf8");
  const parts = source.slice(source.indexOf("const filePartSchema"));
  // The states of a tool part share their fields through a function, so those are gathered from it.
  const ofTools = parts.slice(parts.indexOf("const commonFields")).matchAll(/^ {6,8}(\w+): /gm);
  const toolNames = [...new Set([...ofTools].map(([, name]) => name))].filter(
    (name) => name !== "type",
  );
  const found = /^( +)type: .*?(?:literal|startsWith)\('([\w-]+)'.*\n((?:\1.*\n)*)/gm;
  return [...parts.matchAll(found)].flatMap(([, indent, type, rest]) => {
    const own = [...rest.matchAll(new RegExp(`^${indent}(\\w+):`, "gm"))].map(([, name]) => name);
    const names = type.includes("tool") ? [...own, ...toolNames] : own;
    const fields = Object.fromEntries(names.map((name) => [name, `https://example.com/${name}`]));
    const whole = { type: type.replace(/-$/, "-name"), ...fields };
    return ["type", ...names].map((name) => ({
      path: `parts.${whole.type}.${name}`,
      whole,
      changed: { ...whole, [name]: name === "type" ? "none" : "https://example.com/other" },
    }));
  });
}

const inputWith = (part) =>
  readInput({ id: "u", role: "user", parts: [part] }, [], {}, DEFAULT_LIMITS);

test("every part and field of useChat's user message is stored, named to the page, or listed", () => {
  const probes = partProbes();
  expect(probes.map(({ path }) => path)).toEqual(
    expect.arrayContaining(["parts.file.providerReference", "parts.tool-name.approval"]),
  );
  expectListed("From useChat", probes, inputWith);
});

test("every field that is stored of a user message reaches an AG-UI agent", () => {
  const stored = partProbes()
    .filter(({ path }) => /^parts\.(text|file|data-name)\.(?!type)/.test(path))
    .map(({ whole, changed }) => [whole, changed].map((part) => inputWith(part).input.parts))
    .filter(([whole, changed]) => !isDeepStrictEqual(whole, changed));
  const sent = (parts, metadata) =>
    aguiRequest({ messages: [{ id: "u", role: "user", parts, metadata }] }, {}).messages;
  expect(stored.length).toBeGreaterThan(5);
  for (const [whole, changed] of stored) expect(sent(changed)).not.toEqual(sent(whole));
  expect(sent([], { mood: "good" })[0].metadata).toEqual({ mood: "good" });
});

test("every field that DefaultChatTransport sends is one that /chat reads", async () => {
  const { promise: sent, resolve } = Promise.withResolvers();
  const fetch = async (_, { body }) => {
    resolve(JSON.parse(body));
    return new Response("");
  };
  const call = { chatId: "c", messages: [], trigger: "submit-message", messageId: "m" };
  await new DefaultChatTransport({ fetch }).sendMessages(call);
  expect(Object.keys(chatSchema.shape)).toEqual(expect.arrayContaining(Object.keys(await sent)));
});
