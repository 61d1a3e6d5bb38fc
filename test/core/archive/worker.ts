import { Hono } from "hono";
import { Directory, defineSession, jwtAuth, StetError, sessionRoutes } from "../../../src/index.ts";

export { Directory };

/** The input's first word says what to do. Any other input gets the prompt back as the reply. */
async function* reply(turn) {
  const input = turn.messages.findLast(({ id, role }) => role === "user" && !/^note-\d/.test(id));
  const [verb, argument] = (input?.parts[0]?.text ?? "").split(" ");
  console.log(JSON.stringify({ event: "reply", sessionId: turn.sessionId }));
  const call = { toolCallId: "c1", toolName: "pay", input: { to: argument } };
  switch (verb) {
    case "note":
      turn.update(({ notes }) => ({ notes: [...notes, argument] }));
      yield `Noted ${argument}`;
      break;
    case "pay":
      yield { type: "tool-input-available", ...call };
      yield { type: "tool-output-available", toolCallId: "c1", output: "paid" };
      break;
    case "ask":
      yield { type: "tool-input-available", ...call };
      yield { type: "tool-approval-request", toolCallId: "c1", approvalId: `may-${argument}` };
      break;
    case "hang":
      yield "Half";
      if (argument) yield { type: "tool-input-available", ...call };
      await new Promise(() => {});
      break;
    case "fail":
      yield { type: "error", errorText: "No luck" };
      break;
    case "fill":
      yield "x".repeat(Number(argument));
      break;
    default:
      yield { type: "data-prompt", data: turn.prompt };
  }
}

export class Session extends defineSession((env) => ({
  reply,
  initialState: { notes: [] },
  directory: () => env.DIRECTORY,
  limits: JSON.parse(env.LIMITS ?? "{}"),
  admit(user, { type }) {
    if (user.id === "spent" && type === "import") throw new StetError("rate_limited", "Spent.", 7);
  },
})) {
  /** The first fork or import into an id that starts with "held" stops after two pages. */
  stetFill(source, nextPage) {
    const { sessionId } = source;
    const tables = this.ctx.storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'entries'");
    let pagesLeft = tables.toArray().length === 0 && sessionId.startsWith("held") ? 2 : Infinity;
    return super.stetFill(source, async (limits) => {
      if (pagesLeft-- === 0) {
        await this.ctx.storage.sync();
        console.log(JSON.stringify({ event: "held", sessionId }));
        await scheduler.wait(600_000);
      }
      return nextPage(limits);
    });
  }
}

export default new Hono().route(
  "/api",
  sessionRoutes({
    sessions: (env) => env.SESSIONS,
    directory: (env) => env.DIRECTORY,
    authenticate: (c) => jwtAuth({ secret: c.env.AUTH_SECRET })(c),
  }),
);
