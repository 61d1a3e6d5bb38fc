import app from "../../src/app/index.ts";

export { Directory, Quota, Session } from "../../src/app/index.ts";

/** How long the demo model waits after each word. */
const WORD_MS = 25;
const wait = scheduler.wait.bind(scheduler);
let wordsLeft = Infinity;

// A test says how many more words the demo may speak, so no reply ends before the test has acted on it.
scheduler.wait = async (ms, options) => {
  if (ms !== WORD_MS) return wait(ms, options);
  while (wordsLeft <= 0) await wait(ms, options);
  wordsLeft--;
  await wait(1, options);
};

/** The ready-made Worker, with `POST /api/words/<number>`. */
export default {
  fetch(request, env, ctx) {
    const [, words] = new URL(request.url).pathname.split("/api/words/");
    if (!words) return app.fetch(request, env, ctx);
    wordsLeft = Number(words);
    return Response.json({});
  },
};
