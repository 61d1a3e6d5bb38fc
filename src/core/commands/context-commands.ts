import { z } from "zod";
import { restoreContext } from "../context/plan.ts";
import { presentContext, turnContext } from "../context/read-back.ts";
import { summarizeOnRequest } from "../context/summaries.ts";
import { referenceSchema } from "../protocol/fields.ts";
import { contextDetailShape, emptyShape, turnContextShape } from "../protocol/shapes.ts";
import { command, query } from "./row.ts";

/** Commands about what the model gets. */
export const CONTEXT_COMMANDS = {
  "restore-context": command({
    summary: "Give the model again what refusals left out",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "writer",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: restoreContext,
  }),
  summarize: command({
    summary: "Ask for a summary of all but the newest turn",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "writer",
    customer: false,
    admitAs: "summarize",
    drainsRun: false,
    keepsAnswer: true,
    rule: summarizeOnRequest,
  }),
};

export const CONTEXT_QUERIES = {
  context: query({
    summary: "Read what the model gets of memory as it stands",
    body: z.strictObject({}),
    answer: contextDetailShape,
    role: "viewer",
    outside: null,
    read: presentContext,
  }),
  "turn-context": query({
    summary: "Read what a turn was given: its instructions, model and prompt",
    body: z.strictObject({ turnId: referenceSchema }),
    answer: turnContextShape,
    role: "viewer",
    outside: null,
    read: (session, { turnId }) => turnContext(session, turnId),
  }),
};
