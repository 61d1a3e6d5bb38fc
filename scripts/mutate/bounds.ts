import type { Mutant } from "./mutants.ts";

const TESTS = "test/engine/bounds";

/** F4 and F5. */
export const BOUNDS_MUTANTS: Mutant[] = [
  {
    name: "send the whole state at each change",
    file: "src/core/rules/memory.ts",
    from: "change.emit(isShorter ?",
    to: "change.emit(!json ?",
    test: `${TESTS}/state.test.ts`,
  },
  {
    name: "store the whole state at each change",
    file: "src/storage/states.ts",
    from: "if (edits && spent < json.length) {",
    to: "if (!json) {",
    test: `${TESTS}/state.test.ts`,
  },
  {
    name: "let edits pile up on one copy of the state",
    file: "src/storage/states.ts",
    from: "last && step - last.copy <= FIXED_LIMITS.stateSteps",
    to: "last",
    test: `${TESTS}/state.test.ts`,
  },
  {
    name: "keep a revert's whole answer",
    file: "src/core/commands/kept-answers.ts",
    from: "({ id }, { head }) => ({ receiptId: id,",
    to: "({ id, state }, { head }) => ({ state, receiptId: id,",
    test: `${TESTS}/state.test.ts`,
  },
  {
    name: "count no backlog without bufferedAmount",
    file: "src/engine/sockets.ts",
    from: "sent.bytes += byteLength(frame);",
    to: "",
    test: `${TESTS}/backlog.test.ts`,
  },
  {
    name: "give each slow reader the whole backlog",
    file: "src/engine/readers.ts",
    from: "> limit / behind.length",
    to: "> limit",
    test: `${TESTS}/backlog.test.ts`,
  },
  {
    name: "show a heavy queue whole",
    file: "src/core/view/queue.ts",
    from: "fits ? item : { ...item, isClipped: true }",
    to: "item",
    test: `${TESTS}/views.test.ts`,
  },
  {
    name: "leave feedback out of a page's size",
    file: "src/core/view/read.ts",
    from: " + (rated.get(messageId) ?? 0)",
    to: "",
    test: `${TESTS}/views.test.ts`,
  },
  {
    name: "rewrite a turn's index entry at its end",
    file: "src/storage/records.ts",
    from: "number).length > 0)",
    to: "number).length > 1)",
    test: `${TESTS}/rows.test.ts`,
  },
  {
    name: "fold a whole message to search it",
    file: "src/core/view/search.ts",
    from: "const WINDOW_CHARS = 32_000;",
    to: "const WINDOW_CHARS = 2 ** 30;",
    test: `${TESTS}/reads.test.ts`,
  },
  {
    name: "send every large answer at once",
    file: "src/actors/reads.ts",
    from: "claimAnswer(platform, first)",
    to: "claimAnswer(platform, 0)",
    test: `${TESTS}/reads.test.ts`,
  },
];
