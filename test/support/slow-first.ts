import { BaseSequencer, type TestSpecification } from "vitest/node";

const SLOW = [
  "simulator/simulator",
  "app/unwatched",
  "providers/wire-formats",
  "files/kills",
  "providers/history",
  "bounds/views",
  "waits/tree-faults",
];

/** In a fresh clone Vitest starts the largest files first, so a small, slow one would end the run alone. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification) =>
      SLOW.some((name) => moduleId.endsWith(`/${name}.test.ts`));
    const sorted = await super.sort(files);
    return [...sorted.filter(isSlow), ...sorted.filter((file) => !isSlow(file))];
  }
}
