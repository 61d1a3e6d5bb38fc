"use client";

export { CrashBanner } from "./crash-banner.tsx";
export type { StetMessageDetails } from "./messages.ts";
export { RevertReceipt } from "./revert-receipt.tsx";
export { type StetRuntimeOptions, useStetRuntime } from "./runtime.ts";
export { type StetSession, useStetSession } from "./session.ts";
export { SettleEffect } from "./settle-effect.tsx";
