export { Directory } from "./actors/directory.ts";
export { defineSession, type SessionObject } from "./actors/session.ts";
export * from "./portable.ts";
