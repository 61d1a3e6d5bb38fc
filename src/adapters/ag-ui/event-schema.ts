import * as z from "zod";

/** Agents in other languages write an absent field as null. */
const maybe = <T>(schema: z.ZodType<T>) =>
  schema.nullish().transform((value) => value ?? undefined);
const text = maybe(z.string());
const value = z.unknown().optional();
const object = maybe(z.record(z.string(), z.unknown()));

const interruptSchema = z.looseObject({ id: z.string(), toolCallId: text, message: text });
const callSchema = z.object({
  id: z.string(),
  function: z.object({ name: z.string(), arguments: z.string() }),
});
const messageSchema = z.object({
  id: z.string(),
  role: z.string(),
  content: value,
  toolCallId: text,
  toolCalls: maybe(z.array(callSchema)),
  error: text,
});

/** The fields that Stet reads, of any event. */
const eventSchema = z.object({
  type: z.string(),
  messageId: text,
  parentMessageId: text,
  toolCallId: text,
  toolCallName: text,
  subagentRunId: text,
  role: text,
  name: text,
  message: text,
  code: text,
  metadata: object,
  delta: value,
  content: value,
  snapshot: value,
  value,
  activityType: text,
  patch: value,
  replace: maybe(z.boolean()),
  subtype: text,
  entityId: text,
  encryptedValue: text,
  result: maybe(value),
  usage: maybe(value),
  messages: maybe(z.array(messageSchema)),
  outcome: maybe(z.object({ type: z.string(), interrupts: maybe(z.array(interruptSchema)) })),
});

export type AgentEvent = Partial<z.infer<typeof eventSchema>> & { type: string };
export type SnapshotMessage = z.infer<typeof messageSchema>;

const READ = /^(TEXT_|REASONING_|TOOL_CALL_|STATE_|RUN_|ACTIVITY_|MESSAGES_SNAPSHOT|CUSTOM)/;

/** An event of any other type is not checked. It becomes the `value` of one that is passed on. */
export const aguiEventSchema: z.ZodType<AgentEvent> = z
  .looseObject({ type: z.string() })
  .transform(({ rawEvent: _, ...event }): unknown =>
    READ.test(event.type) ? event : { type: event.type, value: event },
  )
  .pipe(eventSchema);
