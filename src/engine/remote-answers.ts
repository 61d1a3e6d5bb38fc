import { base64PiecesOf } from "../core/files/pieces.ts";
import { Placeholders } from "../core/files/placeholders.ts";
import type { Report } from "../core/protocol/reports.ts";
import type { SessionData } from "../core/session/change.ts";
import type { Engine } from "./engine.ts";
import { answerWithFiles } from "./run-files.ts";

/** Takes a remote runner's report, and gives its answer's JSON piece by piece, with no file ever whole. */
export async function answerReport(
  engine: Engine,
  token: string,
  report: unknown,
): Promise<string | Iterator<string, void>> {
  const answer = await engine.report(token, report);
  const { session } = engine.path;
  const placeholders = new Placeholders(engine.platform.newId());
  const { type } = report as Report;
  const json = JSON.stringify(answerWithFiles(session, type, answer, placeholders.base64Of));
  return placeholders.areIn(json) ? textsOf(session, placeholders.split(json)) : json;
}

function* textsOf(
  session: SessionData,
  items: ReturnType<Placeholders["split"]>,
): Generator<string, void> {
  for (const item of items) {
    if (typeof item === "string") yield item;
    else yield* base64PiecesOf(session.records, item.fileId);
  }
}
