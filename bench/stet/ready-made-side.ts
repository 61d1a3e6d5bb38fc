import { mintToken, TEST_SECRET } from "../../test/support/tokens.ts";
import type { Setup } from "../harness/side.ts";
import { Stet } from "./side.ts";

/** The Worker that `npm run deploy` ships: a checked token, a quota, a directory and tools. */
export class ReadyMade extends Stet {
  protected override readonly objects = {
    SESSIONS: "Session",
    DIRECTORY: "Directory",
    QUOTA: "Quota",
  };
  protected override readonly prefix = "/api";
  protected override readonly headers = { authorization: `Bearer ${mintToken({ sub: "bench" })}` };

  override start(setup?: Setup): Promise<void> {
    const vars = {
      MODEL: "openai-compatible/bench",
      MODEL_BASE_URL: this.model.url,
      AUTH_SECRET: TEST_SECRET,
      // The quota is counted, and never reached.
      TURNS_PER_MINUTE: "1000000",
      ...setup?.vars,
    };
    return super.start({ ...setup, worker: "ready-made", vars });
  }
}
