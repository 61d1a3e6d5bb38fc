import { refuse } from "../core/protocol/errors.ts";
import type { Configuration } from "../engine/configuration.ts";
import { isolateWork } from "../engine/heavy-work.ts";
import type { Namespace } from "../engine/options.ts";
import type { Platform } from "../engine/platform.ts";
import { sendDispatch } from "../runners/dispatch.ts";
import { systemClock } from "../system/clock.ts";
import { logOf } from "../system/log.ts";
import type { Directory } from "./directory.ts";
import { durableSql } from "./durable-sql.ts";
import { withRetries } from "./handle.ts";
import { packAgain, textOf, toAnswer } from "./rpc.ts";
import { directoryName, stubOf } from "./stubs.ts";
/** The engine's platform, in a Durable Object. */
export function durablePlatform(
  ctx: DurableObjectState,
  env: unknown,
  { directory }: Configuration,
  ownId: () => string,
): Platform {
  const log = logOf(env);
  let sessions: Namespace | undefined;
  return {
    ...systemClock,
    sql: durableSql(ctx.storage),
    whenDurable: () => ctx.storage.sync(),
    newId: () => crypto.randomUUID(),
    setAlarm: (at) => void (at === null ? ctx.storage.deleteAlarm() : ctx.storage.setAlarm(at)),
    log,
    heavyWork: isolateWork,
    dispatch: sendDispatch,
    async writeDirectory(job) {
      const { sessionId, number, summary } = job;
      const stub = directory?.().getByName(directoryName(job)) as
        | DurableObjectStub<Directory>
        | undefined;
      await stub?.stetRecord(sessionId, number, summary);
    },
    async tell(sessionId, message) {
      sessions ??= ownNamespace(ctx, env, ownId());
      const namespace = sessions;
      const packed = packAgain(JSON.stringify(message));
      return JSON.parse(
        await textOf(await withRetries(() => stubOf(namespace, sessionId).stetTell(packed()))),
      );
    },
    async fillSession({ nextPage, ...source }) {
      const sibling = stubOf(ownNamespace(ctx, env, ownId()), source.sessionId);
      const answer = await sibling.stetFill(source, (limits) =>
        toAnswer(() => nextPage(limits), log),
      );
      return JSON.parse(await textOf(answer));
    },
  };
}

/** An object is not told its own binding, but only that one makes its id from its name. */
function ownNamespace(ctx: DurableObjectState, env: unknown, sessionId: string): Namespace {
  const { jurisdiction } = ctx.id as { jurisdiction?: DurableObjectJurisdiction };
  const own = Object.values(env as object)
    .filter((binding): binding is DurableObjectNamespace =>
      Object.prototype.toString.call(binding).endsWith("DurableObjectNamespace]"),
    )
    .map((namespace) => (jurisdiction ? namespace.jurisdiction(jurisdiction) : namespace))
    .find((namespace) => namespace.idFromName(sessionId).equals(ctx.id));
  return (
    own ??
    refuse(
      "unavailable",
      "Forks and sub-agents need the session class to be bound in its own Worker.",
    )
  );
}
