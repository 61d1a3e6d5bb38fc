import { delimiter } from "node:path";
import { ROOT } from "../run.mjs";

const path = process.env.PATH?.split(delimiter).filter((folder) => !folder.startsWith(ROOT));

/** The user's own Node runs npm, even if it is too old for Stet's tools. */
export const USER_ENV = { ...process.env, PATH: path?.join(delimiter) };

export const INSTALL_FLAGS = ["--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"];
