// A lead agent that splits a question among researchers, and exports their findings as a report.
import { isStepCount, type LanguageModel, streamText, tool } from "ai";
import type { ReplyTurn, SessionOptions } from "stet";
import * as z from "zod";

export interface Paper {
  id: string;
  title: string;
  cents: number;
}

export interface ExportJob {
  markdown: string;
  idempotencyKey: string;
  /** When it is done, the job posts `{ output: { url } }` here, with `token` as the bearer token. */
  callbackUrl: string;
  token: string;
}

/** What the agents can reach. A test gives its own. */
export interface Services {
  model: Exclude<LanguageModel, string>;
  /** Where this Worker's routes are, as the export service reaches them. */
  apiUrl: string;
  search(query: string): Promise<Paper[]>;
  /** Pays for a paper, and gives its text. */
  buy(paperId: string, idempotencyKey: string): Promise<string>;
  startExport(job: ExportJob): Promise<void>;
}

const HOUR_MS = 3_600_000;

export function researchTeam(services: Services): SessionOptions {
  return {
    recovery: "continue",
    reply: (turn) => lead(turn, services),
    agents: { researcher: { reply: (turn) => researcher(turn, services) } },
  };
}

function lead(turn: ReplyTurn, { model, apiUrl, startExport }: Services) {
  const research = tool({
    description:
      "Have a researcher answer one question. Several calls in one step run in parallel.",
    inputSchema: z.object({ question: z.string() }),
    execute: ({ question }, options) =>
      turn.call(options).delegate("researcher", { text: question }),
  });
  const exportReport = tool({
    description: "Turn the finished report into a PDF, and get its link",
    inputSchema: z.object({ markdown: z.string() }),
    outputSchema: z.object({ url: z.url() }),
    execute({ markdown }, options) {
      const call = turn.call(options);
      return call.defer({
        timeoutMs: HOUR_MS,
        start({ id, token }) {
          const callbackUrl = `${apiUrl}/sessions/${turn.sessionId}/waits/${id}`;
          return startExport({ markdown, idempotencyKey: call.idempotencyKey, callbackUrl, token });
        },
      });
    },
  });
  return streamText({
    model: turn.model(model),
    instructions: "Split the question among researchers. Then write a short report, and export it.",
    messages: turn.prompt,
    tools: turn.tools({ research, exportReport }, { research: "pure" }),
    stopWhen: isStepCount(20),
    abortSignal: turn.signal,
  });
}

function researcher(turn: ReplyTurn, services: Services) {
  const search = tool({
    description: "Find papers, with their prices",
    inputSchema: z.object({ query: z.string() }),
    execute: ({ query }) => services.search(query),
  });
  const buy = tool({
    description: "Buy a paper, and read it",
    inputSchema: z.object({ paperId: z.string() }),
    execute: ({ paperId }, options) => services.buy(paperId, turn.call(options).idempotencyKey),
  });
  return streamText({
    model: turn.model(services.model),
    instructions: "Answer one question from the literature. Buy a paper only if you need it.",
    messages: turn.prompt,
    tools: turn.tools({ search, buy }, { search: "pure" }),
    // The request appears in the lead's session, and a person decides it there.
    toolApproval: { buy: "user-approval" },
    stopWhen: isStepCount(20),
    abortSignal: turn.signal,
  });
}
