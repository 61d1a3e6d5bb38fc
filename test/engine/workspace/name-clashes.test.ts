import { expect, test } from "vitest";
import { openWorkspace, write } from "./agent.ts";

const remove = (path) => [["delete_file", { path }]];

test.for([
  { theirs: "d", restored: ["d/c", "d/e/f"] },
  { theirs: "d/e/f", restored: ["d"] },
])("V5a: a person's $theirs wins over restored files of that name", async (given) => {
  const { theirs, restored } = given;
  const { say, put, give, files, view } = await openWorkspace();
  await say(
    "start",
    [...restored, "d2"].flatMap((path) => write(path, "old")),
  );
  const { messageId } = await say("go", [...restored, "d2"].flatMap(remove));
  await put(theirs, "mine");
  const answer = await give({ type: "regenerate", messageId });
  expect(await files()).toEqual({ [theirs]: "mine", d2: "old" });
  expect(answer.receipt.files).toEqual([{ path: "d2", change: "added" }]);
  expect((await view()).workspace.files).toBe(2);
});

test("V5a: of two files of people's that share a name, the newer stays", async () => {
  const { say, put, give, files } = await openWorkspace();
  const { messageId } = await say("start");
  await put("d/c", "older");
  await say("go", remove("d/c"));
  await put("d", "newer");
  await give({ type: "regenerate", messageId });
  expect(await files()).toEqual({ d: "newer" });
});

test("V5: the receipt lists a file that gives way to a person's", async () => {
  const { say, put, give, files } = await openWorkspace();
  await say("start", write("d/c", "old"));
  const { messageId } = await say("go", remove("d/c"));
  await put("d", "mine");
  await say("again", remove("d"), write("d/c", "new"));
  const answer = await give({ type: "regenerate", messageId });
  expect(await files()).toEqual({ d: "mine" });
  expect(answer.receipt.files).toEqual([
    { path: "d", change: "added" },
    { path: "d/c", change: "removed" },
  ]);
});
