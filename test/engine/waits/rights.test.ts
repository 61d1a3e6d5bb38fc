import { expect, test } from "vitest";
import { never } from "../../support/agent.ts";
import { build, builder, DONE } from "./builder.ts";

/** A session of Ann's in which Bob and Cy may write. `users` holds whom each run was for. */
async function shared(options = {}) {
  const agent = await builder(options);
  const users = [];
  agent.hooks.beforeReply = ({ user }) => users.push(user.id);
  for (const userId of ["bob", "cy"])
    await agent.session.command({ type: "set-member", userId, role: "writer" });
  return { ...agent, users, as: (id) => agent.session.as({ id }) };
}

const LOSSES = [{ type: "remove-member" }, { type: "set-member", role: "viewer" }];

test.for(LOSSES)(
  "A8: $type stops that member's waiting turn, and a late result resumes nothing",
  async (loss) => {
    const agent = await shared();
    agent.steps.push([build()]);
    await agent.give({ type: "send", text: "Build it" }, agent.as("bob"));
    await agent.session.command({ ...loss, userId: "cy" });
    expect((await agent.view()).status).toBe("waiting");
    await agent.session.command({ ...loss, userId: "bob" });
    expect(await agent.report(DONE)).toBe("late");
    expect([agent.users, agent.cancelled()]).toEqual([["bob"], [agent.jobs[0].id]]);
  },
);

test.for(LOSSES)("A8: $type stops that member's running turn", async (loss) => {
  const agent = await shared();
  agent.steps.push(never);
  await agent.as("bob").command({ type: "send", text: "Think" });
  await agent.session.command({ ...loss, userId: "bob" });
  expect((await agent.view()).turns).toMatchObject([{ outcome: "stopped" }]);
});

test.for([
  ["stop", "the owner", "ann", "bob"],
  ["stop", "another writer", "cy", "cy"],
  ["stop", "the owner, once its sender is removed", "ann", "ann"],
  ["crash", "another writer", "cy", "bob"],
  ["crash", "the owner, once its sender is removed", "ann", "ann"],
])(
  "R6: whose rights a turn has when it is continued after a %s by %s",
  async ([cut, who, by, expected]) => {
    const agent = await shared();
    agent.steps.push(never);
    await agent.as("bob").command({ type: "send", text: "Think" });
    await agent.session.until(() => agent.steps.length === 0);
    await (cut === "stop" ? agent.session.command({ type: "stop" }) : agent.session.crash());
    if (who.includes("removed"))
      await agent.session.command({ type: "remove-member", userId: "bob" });
    await agent.give({ type: "continue" }, agent.as(by));
    expect(agent.users).toEqual(["bob", expected]);
  },
);
