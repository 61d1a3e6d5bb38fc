export { Directory, default, Quota, Session } from "../../src/app/index.ts";
