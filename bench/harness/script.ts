/** What the model is to do. It travels as the text of the user's message. */
export interface Script {
  id: string;
  tokens: number;
  /** Without it, the tokens come as fast as they are read. */
  perSecond?: number;
  /** After each of these counts of tokens, the reply waits until it is released. */
  pauses?: number[];
  /** The tokens are the input of a call to the `save` tool. */
  toolInput?: boolean;
  /** The model is called this many times, and says `tokens` each time. All but the last also call `work`. */
  steps?: number;
  /** How many times such a step calls `work`. One by default. */
  calls?: number;
  /** In the `tree` Worker, each call of `work` gives this to a child, or waits for a job. */
  child?: Omit<Script, "id">;
  job?: boolean;
}

export function script(fields: Omit<Script, "id">): Script {
  return { id: crypto.randomUUID(), ...fields };
}

/** What the child of that call is asked. */
export function childScript({ id, child }: Script, call: number): Script {
  return { id: `${id}-${call}`, tokens: 0, ...child };
}

/** What the `work` tool returns on both sides. */
export const WORK_RESULT = "0123456789".repeat(50);

/** The tokens of the whole reply. */
export function tokensIn({ tokens, steps = 1 }: Script): number {
  return tokens * steps;
}

/** Tokens have one length, so a text's length says how many it holds. */
export const TOKEN_CHARS = 5;

/** No two tokens of a reply are alike, so a gap, a repeat or a swap changes the text. */
export function token(index: number): string {
  return ` ${index.toString(36).padStart(TOKEN_CHARS - 1, "_")}`;
}

export function textOf(tokens: number): string {
  return Array.from({ length: tokens }, (_, index) => token(index)).join("");
}

/** Milliseconds on a clock that every process on the machine shares. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}
