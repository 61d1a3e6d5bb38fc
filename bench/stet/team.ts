import { type Directory, sessionRoutes } from "stet";
import { directoryName } from "../../src/actors/stubs.ts";

export { Directory } from "stet";
export { Chat } from "./worker.ts";

interface Env {
  Chat: DurableObjectNamespace;
  Directory: DurableObjectNamespace<Directory>;
}

const team = "bench";
const AT_ONCE = 50;

const app = sessionRoutes<Env>({
  sessions: (env) => env.Chat,
  directory: (env) => env.Directory,
  authenticate: () => ({ id: "bench" }),
  teams: () => ({ team, operator: true }),
});

// Makes the calls that sessions' jobs would, so that the list is measured without the sessions.
app.post("/changes", async (c) => {
  const { from, count } = await c.req.json<{ from: number; count: number }>();
  const list = c.env.Directory.getByName(directoryName({ team }));
  let next = from;
  async function write(): Promise<void> {
    while (next < from + count) {
      const [id, updatedAt] = [`session-${next++}`, Date.now()];
      await list.stetRecord(id, updatedAt, {
        id,
        title: "Where is the parcel that I ordered last week?",
        status: "idle",
        role: "operator",
        user: `customer-${next}`,
        unread: true,
        needsAttention: false,
        updatedAt,
        lastAssistantAt: updatedAt,
      });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, write));
  return c.json({});
});

export default app;
