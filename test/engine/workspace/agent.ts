import { workspaceTools } from "../../../src/runners/workspace-tools.ts";
import { openAgent } from "../../support/agent.ts";
import type { Json } from "../../support/json.ts";

export const write = (path: string, content: string): Json => [["write_file", { path, content }]];

/** Each file's text by its path, as a reader gets it. */
export async function filesOf(session: Json, snapshotId?: string): Promise<Record<string, string>> {
  const texts: Record<string, string> = {};
  for (const { path } of (await session.query({ type: "workspace", snapshotId })).files) {
    texts[path] = (await session.query({ type: "read-file", path, snapshotId })).text;
  }
  return texts;
}

/** An agent with the workspace tools, and any others that `tools` gives. */
export async function openWorkspace({ tools, ...options }: Json = {}) {
  const agent = await openAgent({
    tools: (turn: Json) => ({ ...workspaceTools(turn), ...tools?.(turn) }),
    ...options,
  });
  const { session, sql } = agent;
  return {
    ...agent,
    files: (snapshotId?: string) => filesOf(session, snapshotId),
    put: (path: string, text: string, more: Json = {}) =>
      session.command({ type: "write-file", path, text, ...more }),
    /** Has the model make one call, and returns what it was given back. */
    async use(name: string, input: object) {
      await agent.say("go", [[name, input]]);
      return agent.results().at(-1);
    },
    /** Everything in storage, as text. */
    dump: (): string =>
      sql
        .all("SELECT name FROM sqlite_master WHERE type = 'table'")
        .flatMap(({ name }: Json) => sql.all(`SELECT * FROM ${name}`).flatMap(Object.values))
        .map((value: unknown) => (value instanceof Uint8Array ? Buffer.from(value) : value))
        .join("\n"),
  };
}
