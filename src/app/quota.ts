import { createDurable, proxyDurable } from "itty-durable";
import { type Admission, type SessionOptions, StetError, type Usage } from "../index.ts";

const WINDOW_MS = 60_000;
const DAY_MS = 86_400_000;

/** The turns whose usage is remembered, so that none is counted twice. */
const KEPT_TURNS = 500;

const MB = 1024 * 1024;

/** What a command is taken to store at the least, so that a loop of tiny ones is limited too. */
const LEAST_BYTES = 16 * 1024;

const IMPORTS_PER_FORK = 8;

/** `copies` are forks, and imports at a fraction of one. */
type Amounts = Record<"turns" | "bytes" | "copies", number>;
type Shortage = { of: keyof Amounts; waitMs: number };

/** Counts what one user has used, over a minute that begins with the first of it. */
export class Quota extends createDurable() {
  windowStart = 0;
  tokens = { day: 0, used: 0 };
  tokensByTurn: Record<string, number> = {};
  spent: Amounts = { turns: 0, bytes: 0, copies: 0 };

  /** Takes all of `cost`, or none of it and says why. What is left need not cover the cost. */
  async take(cost: Amounts, limits: Amounts): Promise<{ shortage?: Shortage }> {
    const now = Date.now();
    if (now >= this.windowStart + WINDOW_MS || now < this.windowStart) {
      this.windowStart = now;
      this.spent = { turns: 0, bytes: 0, copies: 0 };
    }
    const kinds = Object.keys(cost) as (keyof Amounts)[];
    const of = kinds.find((kind) => cost[kind] > 0 && this.spent[kind] >= limits[kind]);
    if (of) return { shortage: { of, waitMs: this.windowStart + WINDOW_MS - now } };
    for (const kind of kinds) this.spent[kind] += cost[kind];
    await this.persist();
    return {};
  }

  /** Takes all that one turn has used so far, and gives the tokens of the day, in UTC. It is safe to repeat. */
  async countTokens(turnKey: string, tokens: number): Promise<{ today: number }> {
    const day = Math.floor(Date.now() / DAY_MS);
    const { [turnKey]: counted = 0, ...others } = this.tokensByTurn;
    if (tokens > counted) {
      this.tokens = {
        day,
        used: (this.tokens.day === day ? this.tokens.used : 0) + tokens - counted,
      };
      this.tokensByTurn = Object.fromEntries([
        ...Object.entries(others).slice(-KEPT_TURNS),
        [turnKey, tokens],
      ]);
      await this.persist();
    }
    return { today: this.tokens.day === day ? this.tokens.used : 0 };
  }
}

/** Counts a command against the user's quota, or throws `rate_limited`. */
export async function takeQuota(
  quotas: DurableObjectNamespace,
  userId: string,
  command: Admission,
  turns: number,
): Promise<void> {
  const megabytes = Math.max(32, turns);
  const limits = { turns, bytes: megabytes * MB, copies: Math.max(5, Math.ceil(turns / 3)) };
  const { shortage } = await quotaOf(quotas, userId).take(costOf(command), limits);
  if (!shortage) return;
  const limit = {
    turns: `${turns} turns`,
    bytes: `${megabytes} MB`,
    copies: `${limits.copies} forks or ${limits.copies * IMPORTS_PER_FORK} imports`,
  }[shortage.of];
  const seconds = Math.ceil(shortage.waitMs / 1000);
  throw new StetError(
    "rate_limited",
    `The limit is ${limit} a minute. Try again in ${seconds} s.`,
    seconds,
  );
}

/** The hooks that hold each user to a number of tokens a day. A turn's last step is counted when it ends. */
export function tokenBudget(
  quotas: DurableObjectNamespace,
  limit: number,
): Pick<SessionOptions, "admitStep" | "onTurnEnd"> {
  const count = (
    userId: string,
    turnId: string,
    { inputTokens = 0, outputTokens = 0 }: Usage = {},
  ) =>
    quotaOf(quotas, userId).countTokens(
      `turn-${encodeURIComponent(turnId)}`,
      inputTokens + outputTokens,
    );
  return {
    async admitStep(user, { turnId, usage }) {
      const { today } = await count(user.id, turnId, usage);
      if (today >= limit)
        throw new StetError(
          "rate_limited",
          `The limit is ${limit} tokens a day. It starts again at midnight, UTC.`,
        );
    },
    async onTurnEnd({ user, turn }) {
      await count(user.id, turn.id, turn.usage);
    },
  };
}

/** itty-durable puts names and arguments in headers, so it is given ids and numbers, never text. */
function quotaOf(
  quotas: DurableObjectNamespace,
  userId: string,
): Pick<Quota, "take" | "countTokens"> {
  return proxyDurable(quotas, { parse: true }).get(quotas.idFromName(userId));
}

function costOf(command: Admission): Amounts {
  const bytes = "bytes" in command ? command.bytes : new Blob([JSON.stringify(command)]).size;
  return {
    turns: Number(["send", "edit", "regenerate", "continue", "summarize"].includes(command.type)),
    bytes: Math.max(bytes, LEAST_BYTES),
    // A service's data export is one import for each conversation, and the bytes of each count anyway.
    copies: command.type === "import" ? 1 / IMPORTS_PER_FORK : Number(command.type === "fork"),
  };
}
