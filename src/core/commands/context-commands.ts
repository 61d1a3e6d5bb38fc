import { z } from "zod";
import { presentContext, turnContext } from "../prompt/read-back.ts";
import { refuse } from "../protocol/errors.ts";
import { referenceSchema } from "../protocol/fields.ts";
import { contextDetailShape, emptyShape, turnContextShape } from "../protocol/shapes.ts";
import { restoreContext } from "../rules/context.ts";
import { summarizeOnRequest } from "../rules/summaries.ts";
import type { Caller } from "../session/access.ts";
import { command, query } from "./row.ts";

/** Commands about what the model gets. */
export const CONTEXT_COMMANDS = {
  "restore-context": command({
    summary: "Give the model again what refusals left out",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "writer",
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
    read(session, _, caller) {
      requireMember(caller);
      return presentContext(session);
    },
  }),
  "turn-context": query({
    summary: "Read what a turn was given: its instructions, model and prompt",
    body: z.strictObject({ turnId: referenceSchema }),
    answer: turnContextShape,
    role: "viewer",
    read(session, { turnId }, caller) {
      requireMember(caller);
      return turnContext(session, turnId);
    },
  }),
};

function requireMember({ user }: Caller): void {
  if (!user) refuse("forbidden", "A share does not show what the model is given.");
}
