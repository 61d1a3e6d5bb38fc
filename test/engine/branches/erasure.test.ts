import { expect, test } from "vitest";
import type { Json } from "../../support/json.ts";
import { openWorkspace } from "../workspace/agent.ts";
import { exportOf, importAs } from "../workspace/copies.ts";

/** A turn with two steers of one text, regenerated twice from its input. Each regeneration copies both. */
async function regenerated() {
  const agent = await openWorkspace();
  const steered = async () => {
    for (const id of ["first", "second"])
      await agent.session.command({ type: "send", id, text: "secret", whenBusy: "steer" });
    return [["list_files"]];
  };
  const { messageId } = await agent.say("go", steered);
  await agent.give({ type: "regenerate", messageId });
  await agent.give({ type: "regenerate", messageId });
  return agent;
}

const EVERY_OTHER = [true, false, true, false, true, false];

const steersIn = ({ messages }: Json): Json[] => messages.filter(({ steer }: Json) => steer);

test.each([0, 2, 4])(
  "D1: erasing steer %i erases it in every regeneration, and no other",
  async (index) => {
    const { give, view, dump } = await regenerated();
    await give({ type: "erase", messageId: steersIn(await view())[index].id });
    expect(steersIn(await view()).map(({ erased }) => erased === true)).toEqual(EVERY_OTHER);
    await give({ type: "erase", messageId: "second" });
    expect(dump()).not.toContain("secret");
  },
);

test("D1: an imported session knows which steers are copies", async () => {
  const { world, session, view } = await regenerated();
  await importAs(world, "copy", await exportOf(world, "test"));
  const copy = session.other("copy");
  await copy.command({ type: "erase", messageId: "first" });
  expect(steersIn(await view(copy)).map(({ erased }) => erased === true)).toEqual(EVERY_OTHER);
});

test("D1: erasing a steer erases the error that quotes it, and leaves the turn's metadata", async () => {
  const { session, steps, give, view, dump, sql } = await openWorkspace();
  const steered = async () => {
    await session.command({ type: "send", id: "steer", text: "secret", whenBusy: "steer" });
    return [["list_files"]];
  };
  steps.push(steered, () => Promise.reject(new Error("Cannot answer: secret")));
  await give({ type: "send", text: "go", metadata: "tone" });
  expect((await view()).turns[0].error.message).toContain("secret");
  await give({ type: "erase", messageId: "steer" });
  expect(dump()).not.toContain("secret");
  expect(sql.all("SELECT body ->> 'metadata' AS kept FROM turns")).toEqual([{ kept: "tone" }]);
});
