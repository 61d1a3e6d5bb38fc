// Runs the ready-made Worker on a real model, behind a real OpenAI-compatible server.
import { parseArgs } from "node:util";
import { startServer } from "../test/support/server.ts";
import { INTERRUPTIONS } from "./check-model/interruptions.ts";
import { startLlama } from "./check-model/llama.ts";
import { LONG_TURNS } from "./check-model/long-turns.ts";
import { MEMORY } from "./check-model/memory.ts";
import { startRecorder } from "./check-model/recorder.ts";
import { Trial } from "./check-model/trial.ts";
import { runChecks, wordsOf } from "./smoke/checks.ts";

const USAGE = `Usage: npm run check:model -- [--threads <n>] [--only <words>]
       npm run check:model -- --url <base URL> --model <id> --window <tokens> [--only <words>]
With no --url it serves a small model itself. A server's key is read from MODEL_API_KEY.
--only runs the checks whose names hold those words.`;

const LOCAL_WINDOW_TOKENS = 2_048;

function readArguments() {
  const text = { type: "string" } as const;
  try {
    const { values } = parseArgs({
      options: { url: text, model: text, window: text, threads: text, only: text },
    });
    const { url, model, only = "" } = values;
    if (url && !/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
      throw new Error("--url is not an HTTP URL.");
    if (url ? !model || !values.window : model)
      throw new Error("--url, --model and --window go together.");
    const checks = Object.entries({ ...INTERRUPTIONS, ...LONG_TURNS, ...MEMORY }).filter(([name]) =>
      name.includes(only),
    );
    if (checks.length === 0) throw new Error("No check has such a name.");
    return {
      given: url && model ? { url: url.replace(/\/+$/, ""), model } : null,
      windowTokens: atLeast(LOCAL_WINDOW_TOKENS, "window", values.window),
      threads: atLeast(1, "threads", values.threads),
      checks: Object.fromEntries(checks),
    };
  } catch (error) {
    console.error(`${wordsOf(error)}\n\n${USAGE}`);
    return process.exit(2);
  }
}

/** The least value is also the default. */
function atLeast(least: number, name: string, given = `${least}`): number {
  if (/^\d{1,8}$/.test(given) && Number(given) >= least) return Number(given);
  throw new Error(`--${name} must be a whole number, ${least} or more.`);
}

const { given, windowTokens, threads, checks } = readArguments();
try {
  const { url, model } = given ?? (await startLlama(windowTokens, threads));
  const recorder = await startRecorder(url);
  const server = await startServer({
    vars: {
      MODEL: `openai-compatible/${model}`,
      MODEL_BASE_URL: recorder.url,
      MODEL_API_KEY: given ? process.env.MODEL_API_KEY : undefined,
      TURNS_PER_MINUTE: "0",
    },
  });
  console.log(`${model}, with a window of ${windowTokens} tokens`);
  await runChecks(checks, new Trial(server, recorder.calls, windowTokens, model)).finally(() =>
    server.stop(),
  );
} catch (error) {
  console.error(wordsOf(error));
  process.exitCode = 1;
}
process.exit();
