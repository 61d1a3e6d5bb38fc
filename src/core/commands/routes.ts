import type { CommandType, QueryType } from "./table.ts";

/** Where each command lives, under `/sessions/:id`. A path parameter is a field of its body. */
export const COMMAND_ROUTES: Record<CommandType, [method: string, path: string]> = {
  create: ["PUT", ""],
  rename: ["PATCH", ""],
  delete: ["DELETE", ""],
  send: ["POST", "/messages"],
  edit: ["POST", "/messages/:messageId/edit"],
  regenerate: ["POST", "/messages/:messageId/regenerate"],
  stop: ["POST", "/stop"],
  approve: ["POST", "/approvals/:approvalId"],
  "tool-result": ["POST", "/tool-results/:toolCallId"],
  "claim-call": ["POST", "/tool-claims/:toolCallId"],
  snapshot: ["POST", "/snapshots"],
  revert: ["POST", "/revert"],
  continue: ["POST", "/continue"],
  keep: ["POST", "/keep"],
  fork: ["POST", "/fork"],
  "restore-context": ["POST", "/context/restore"],
  summarize: ["POST", "/summarize"],
  "resolve-effect": ["POST", "/effects/:effectId"],
  "set-member": ["PUT", "/members/:userId"],
  "remove-member": ["DELETE", "/members/:userId"],
  share: ["POST", "/shares"],
  unshare: ["DELETE", "/shares/:shareId"],
  read: ["POST", "/read"],
};

export const QUERY_ROUTES: Record<QueryType, string> = {
  view: "",
  messages: "/messages",
  snapshots: "/snapshots",
  receipt: "/receipts/:receiptId",
  effects: "/effects",
  context: "/context",
  "turn-context": "/turns/:turnId/context",
  members: "/members",
  shares: "/shares",
};
