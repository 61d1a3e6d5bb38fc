import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../test/support/bundle.ts";
import { freePort } from "../../test/support/server.ts";
import { eventually } from "../../test/support/wait.ts";

const FOLDER = join(ROOT, ".model");
const PREFIX = join(FOLDER, "env");
const SERVER = join(PREFIX, "bin/llama-server");
const WEIGHTS = join(FOLDER, "model.gguf");
const LOG = join(FOLDER, "server.log");

const REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct";
const PACKAGES = ["llama.cpp=*=cpu*", "python=3.12", "gguf", "safetensors", "huggingface_hub"];
const START_MS = 120_000;

/** An OpenAI-compatible server. `url` is what comes before `/chat/completions`. */
export interface ModelServer {
  url: string;
  model: string;
}

/** Serves a small chat model on loopback until this process ends. The first call installs it and llama.cpp. */
export async function startLlama(windowTokens: number, threads: number): Promise<ModelServer> {
  install();
  const port = await freePort();
  const settings = { host: "127.0.0.1", port, threads, "ctx-size": windowTokens, parallel: 1 };
  // With no randomness, a run says much the same each time. The penalty ends a small model's loops.
  const flags = Object.entries({ ...settings, model: WEIGHTS, temp: 0, "dry-multiplier": 2 });
  const log = openSync(LOG, "w");
  const child = spawn(
    SERVER,
    flags.flatMap(([name, value]) => [`--${name}`, `${value}`]),
    {
      stdio: ["ignore", log, log],
    },
  );
  process.on("exit", () => child.kill("SIGKILL"));
  const origin = `http://127.0.0.1:${port}`;
  await eventually(async () => {
    if (child.exitCode !== null) throw new Error(`llama-server did not start. See ${LOG}.`);
    return (await fetch(`${origin}/health`).catch(() => null))?.ok;
  }, START_MS);
  return { url: `${origin}/v1`, model: REPOSITORY };
}

function install(): void {
  mkdirSync(FOLDER, { recursive: true });
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { stdio: ["ignore", 2, 2] });
  if (!existsSync(SERVER)) {
    console.error("Installing llama.cpp in .model, which will take about 1.6 GB.");
    const channel = ["--override-channels", "-c", "conda-forge"];
    try {
      run("micromamba", "create", "-y", "-q", "-p", PREFIX, ...channel, ...PACKAGES);
    } catch (cause) {
      throw new Error("Install micromamba, or name a server of your own with --url", { cause });
    }
  }
  if (!existsSync(WEIGHTS))
    run(join(PREFIX, "bin/python"), join(import.meta.dirname, "to_gguf.py"), REPOSITORY, WEIGHTS);
}
