import { placed } from "../index.ts";
import type { Config, Env } from "./config.ts";

/** The bindings of the three classes, in the place that the variables name. Use no other way to them. */
export function objectsOf(env: Env, config: Config) {
  const placement = { locationHint: config.LOCATION_HINT, jurisdiction: config.JURISDICTION };
  return {
    sessions: placed(env.SESSIONS, placement),
    directory: placed(env.DIRECTORY, placement),
    quotas: placed(env.QUOTA, placement),
  };
}
