import type { TeamPlace, User } from "../index.ts";
import { type Config, needed } from "./config.ts";

/** Under `npm start`, the id of the customer whom a second tab can be, and their bearer token. */
export const DEV_CUSTOMER = "dev-customer";

/** Undefined while teams are off. */
export function chooseTeams(config: Config): ((user: User) => TeamPlace) | undefined {
  const { DEV_USER } = config;
  if (DEV_USER) return ({ id }) => ({ team: DEV_USER, operator: id === DEV_USER });
  if (!config.TEAM_CLAIM && !config.OPERATOR_CLAIM) return undefined;
  const teamClaim = needed(config, "TEAM_CLAIM", "OPERATOR_CLAIM");
  const [, operatorClaim = "", value] =
    /^([^=]*)(?:=(.*))?$/s.exec(needed(config, "OPERATOR_CLAIM", "TEAM_CLAIM")) ?? [];
  return (user) => {
    const team = claimOf(user, teamClaim);
    const marks = [claimOf(user, operatorClaim.trim())].flat();
    return {
      team: isText(team) && team !== "" ? String(team) : null,
      operator: marks.some((mark) =>
        value === undefined
          ? mark === true
          : (isText(mark) || typeof mark === "boolean") && String(mark) === value.trim(),
      ),
    };
  };
}

/** A name with dots is a claim of that very name, as Auth0 has them, or else a path into one. */
function claimOf(user: User, name: string): unknown {
  return user[name] ?? name.split(".").reduce<unknown>((held, key) => Object(held)[key], user);
}

function isText(value: unknown): value is string | number {
  return typeof value === "string" || typeof value === "number";
}
