import type * as z from "zod";
import type { Actor, Caller, FullRole } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Head } from "../session/head.ts";
import type { Outsider } from "../view/outside.ts";

/** A value, or a function that works it out from the command and where the session stands. */
type Depends<Body, T> = T | ((body: Body, head: Head) => T);

/** The part of a row that callers' types are derived from. */
export interface Signature<Body, Answer> {
  body: z.ZodType<Body>;
  answer: z.ZodType<Answer>;
}

/** An answer that is stored as references to records, and put together again for a repeat (F5). */
export interface KeptAnswer<Answer> {
  pack(answer: Answer, session: SessionData): object;
  unpack(kept: never, session: SessionData, body: never): Answer;
}

/** All that defines a command but its route, which is in `routes.ts`. */
export type CommandRow<Body = unknown, Answer = unknown> = Signature<Body, Answer> & {
  summary: string;
  /** The least role that may give it (A1). */
  role: Depends<NoInfer<Body>, FullRole | "anyone">;
  /** Whether a customer may give it too (O2). A function also filters the answer that they get. */
  customer: boolean | ((answer: NoInfer<Answer>) => NoInfer<Answer>);
  /** The `type` under which the `admit` hook is asked about it, or null if it is not (A4). */
  admitAs: Depends<NoInfer<Body>, string | null>;
  /** Whether it may end the run, whose buffered output must then be committed first. */
  drainsRun: Depends<NoInfer<Body>, boolean>;
  /** Whether its first answer is stored for a repeat (L3). One that is harmless to repeat need not be. */
  keepsAnswer: boolean | KeptAnswer<NoInfer<Answer>>;
} & (
    | { rule(change: Change, body: NoInfer<Body>, actor: Actor): NoInfer<Answer> }
    /** The engine makes the answer after the commit, from what the rule returned. */
    | {
        rule(change: Change, body: NoInfer<Body>, actor: Actor): object;
        answeredBy: "view" | "fork";
      }
  );

export type QueryRow<Body = unknown, Answer = unknown> = Signature<Body, Answer> & {
  summary: string;
  role: FullRole;
  /** What a customer or a share gets of the answer, or null if they may not ask (O1). */
  outside: ((answer: NoInfer<Answer>, outsider: Outsider) => NoInfer<Answer>) | null;
  /** The name in `expose` that lets outside readers ask anyway, and get the whole answer. */
  exposedAs?: string;
  /** If the body has `waitMs`, the answer is delayed while this returns true. */
  isPending?(answer: NoInfer<Answer>): boolean;
  read(session: SessionData, body: NoInfer<Body>, caller: Caller): NoInfer<Answer>;
};

export function command<Body, Answer>(row: CommandRow<Body, Answer>): Signature<Body, Answer> {
  return row;
}

export function query<Body, Answer>(row: QueryRow<Body, Answer>): Signature<Body, Answer> {
  return row;
}

export function columnOf<T extends string | boolean | null>(
  column: Depends<unknown, T>,
  body: unknown,
  head: Head,
): T {
  return typeof column === "function" ? column(body, head) : column;
}
