import { type Tool, type ToolSet, tool, zodSchema } from "ai";
import * as z from "zod";
import { type ReplyTurn, StetError, workspaceTools } from "../index.ts";
import type { Env } from "./config.ts";

export interface State {
  notes: string[];
}

const NOTIFY_TIMEOUT_MS = 30_000;

/** Made once, so that no turn builds them or converts them to JSON Schema again. */
const INPUTS = {
  note: zodSchema(z.object({ note: z.string() })),
  nothing: zodSchema(z.object({})),
  reminder: zodSchema(z.object({ text: z.string(), inSeconds: z.number().positive() })),
  reason: zodSchema(z.object({ reason: z.string() })),
  task: zodSchema(z.object({ task: z.string() })),
  text: zodSchema(z.object({ text: z.string() })),
};

export const toolApproval = { forget_notes: "user-approval", notify: "user-approval" } as const;

/** Which of the optional tools the Worker's variables turn on. */
interface Offered {
  notifyUrl: string | undefined;
  hasTeams: boolean;
  hasWorkspace: boolean;
  hasSubagents: boolean;
}

/** A child has no notes, reminders or workspace, and does not delegate further. */
export function childTools(turn: ReplyTurn<Env, State>, { notifyUrl }: Offered): ToolSet {
  return turn.tools(notifyUrl ? { notify: notifyTool(turn, notifyUrl) } : {});
}

export function agentTools(
  turn: ReplyTurn<Env, State>,
  { notifyUrl, hasTeams, hasWorkspace, hasSubagents }: Offered,
): ToolSet {
  const tools: ToolSet = {
    remember: tool({
      description: "Save a short note in this session. Returns all the notes.",
      inputSchema: INPUTS.note,
      execute: ({ note }, options) => {
        const call = turn.call(options);
        call.update((state) => ({ ...state, notes: [...state.notes, note] }));
        return { notes: call.state.notes };
      },
    }),
    forget_notes: tool({
      description: "Delete all of this session's notes.",
      inputSchema: INPUTS.nothing,
      execute: (_input, options) => {
        turn.call(options).update((state) => ({ ...state, notes: [] }));
        return { notes: [] };
      },
    }),
    remind: tool({
      description: "Set a reminder. You are given its text when it is due, and then tell the user.",
      inputSchema: INPUTS.reminder,
      execute: async (reminder, options) => {
        const { id, nextAt } = await turn.call(options).schedule(reminder).catch(nothingHappened);
        return { scheduleId: id, dueAt: new Date(nextAt).toISOString() };
      },
    }),
  };
  if (hasWorkspace) Object.assign(tools, workspaceTools(turn));
  if (hasSubagents) {
    tools.delegate = tool({
      description:
        "Give a task to another agent, which sees nothing but this text. Calls in one step run in parallel.",
      inputSchema: INPUTS.task,
      execute: ({ task }, options) => turn.call(options).delegate("assistant", { text: task }),
    });
  }
  if (hasTeams) {
    tools.ask_for_human = tool({
      description: "Hand the conversation to a member of staff. Only they read the reason.",
      inputSchema: INPUTS.reason,
      execute: async ({ reason }, options) => {
        await turn.call(options).askForHuman(reason);
        return { asked: true };
      },
    });
  }
  if (notifyUrl) tools.notify = notifyTool(turn, notifyUrl);
  return turn.tools(tools, {
    remember: "pure",
    forget_notes: "pure",
    ...(hasTeams && { ask_for_human: "pure" }),
    // As an effect, a delegation that a crash cut short could be made again only with a person's approval.
    ...(hasSubagents && { delegate: "pure" }),
  });
}

function notifyTool(turn: ReplyTurn<Env, State>, url: string): Tool {
  return tool({
    description: "Send a notification. It cannot be taken back.",
    inputSchema: INPUTS.text,
    execute: ({ text }, options) => notify(url, text, turn.call(options).idempotencyKey),
  });
}

/** The schedule is all that this tool does, so its refusal is the tool's own (E8). */
function nothingHappened(error: unknown): never {
  throw error instanceof StetError ? new StetError(error.code, error.message) : error;
}

/** A stop does not abort the request, so that its answer can still resolve the effect (E2). */
async function notify(url: string, text: string, idempotencyKey: string): Promise<{ sent: true }> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": idempotencyKey },
    body: JSON.stringify({ text }),
    // Following a redirect would turn the POST into a GET, and report that as delivered.
    redirect: "manual",
    signal: AbortSignal.timeout(NOTIFY_TIMEOUT_MS),
  }).catch(() => null);
  await response?.body?.cancel().catch(() => {});
  // The runtime does not say whether a connection failed before or after the request was sent.
  if (!response) throw new Error("The notification got no answer.");
  const { ok, status } = response;
  if (ok) return { sent: true };
  // A server may fail after it has acted. Only a refusal says that nothing happened (E8).
  if (status >= 500) throw new Error(`The notification's receiver answered with status ${status}.`);
  throw new StetError("failed_precondition", `The notification was refused with status ${status}.`);
}
