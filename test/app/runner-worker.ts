import { createRunner } from "../../src/runners/remote/index.ts";

const runner = createRunner({
  secret: "secret",
  async *reply() {
    for (const word of ["One ", "two"])
      yield new Promise<string>((resolve) => setTimeout(resolve, 50, word));
  },
});

export default { fetch: runner.fetch };
