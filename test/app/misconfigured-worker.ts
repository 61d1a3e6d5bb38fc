// A user's Worker with the one mistake that MISTAKE names. Each shows only once there is an `env`.
import { agentReply, defineSession, jwtAuth, placed, sessionRoutes } from "../../src/index.ts";

const url = "http://127.0.0.1:9/";

export class Session extends defineSession(({ MISTAKE }) => ({
  reply: agentReply({ url, protocol: MISTAKE === "protocol" ? "agui" : "ag-ui" }),
  ...(MISTAKE === "recovry" && { recovry: "continue" }),
})) {}

export default sessionRoutes({
  sessions: ({ SESSIONS, MISTAKE }) =>
    placed(SESSIONS, MISTAKE === "location" ? { location: "weur" } : {}),
  authenticate: (c) =>
    c.env.MISTAKE === "secret" ? jwtAuth({ secret: undefined })(c) : { id: "ann" },
});
