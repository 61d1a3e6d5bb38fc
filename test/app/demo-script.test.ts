import { expect, test } from "vitest";
import { chooseScript } from "../../src/app/demo-script.ts";
import { noteText } from "../../src/core/context/notes.ts";

const said = (role, text) => ({ role, content: [{ type: "text", text }] });
const CRASH_NOTE = said("user", noteText({ kind: "interrupted", outcome: "crashed" }));

test.each(["Hello there", "Remember the milk", "Tell me a story"])(
  "C4: the reply to %j goes on from wherever it was cut",
  (text) => {
    const input = said("user", text);
    const whole = chooseScript([input], []);
    for (const { index } of whole.text.matchAll(/(?<=\s)\S/g)) {
      const told = whole.text.slice(0, index);
      const rest = chooseScript([input, said("assistant", told), CRASH_NOTE], []);
      expect([told + rest.text, rest.call]).toEqual([whole.text, whole.call]);
    }
  },
);
