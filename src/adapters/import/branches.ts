import { parseAt } from "../../core/archive/reading.ts";
import { refuse } from "../../core/protocol/errors.ts";
import { isObject } from "./left-out.ts";
import { givenTime } from "./times.ts";
import type { Joined } from "./transcript.ts";

/** One message of a chat service's export. Edits and regenerations make these a tree. */
export interface TreeNode {
  id: string;
  /** A node whose parent the file lacks starts the conversation. */
  parentId: string | null | undefined;
  path: string;
  role: Joined["role"];
  /** Empty if the service does not show it. Its children then follow its parent. */
  parts: unknown[];
  /** Where its time is in the file, and the time as written. */
  time: [path: string, given: unknown];
  model?: string | null;
  isCutOff?: boolean;
  /** It is a tool's answer. Its one part is a call, whose output belongs to the call before it. */
  isResult?: boolean;
}

export interface Conversation {
  title: unknown;
  /** When it began, for a first message that has no time. */
  time: TreeNode["time"];
  nodes: TreeNode[];
  /** The end of the branch that was showing. The newest message, if the file does not say. */
  currentId: string | null | undefined;
}

interface Placed {
  node: TreeNode;
  /** The nearest ancestor that is shown. */
  parent: Placed | undefined;
  createdAt: number | undefined;
  /** Sorts it by time, but never before its parent: the services' clocks disagree. */
  rank: number;
  children: number;
  message?: Joined;
}

/**
 * The messages of all branches, oldest first. The nodes that one reply is spread over become one
 * message, unless the conversation branches between them.
 */
export function branchesOf(conversation: Conversation): Joined[] {
  const { shown, placeOf } = placeNodes(conversation);
  const messages: Joined[] = [];
  for (const placed of shown.sort((a, b) => a.rank - b.rank)) {
    const { node, parent, createdAt } = placed;
    const { id, path, role, parts, model, isCutOff } = node;
    const after = parent?.message;
    if (role === "assistant" && after?.role === role && parent?.children === 1) {
      addStep(after, node);
      placed.message = after;
    } else {
      const branch = { after, isCurrent: false, isLeaf: true };
      placed.message = { path, role, parts, given: { id, createdAt }, branch };
      if (after?.branch && role !== "system") after.branch.isLeaf = false;
      messages.push(placed.message);
    }
    placed.message.model = model ?? placed.message.model;
    placed.message.given.status = isCutOff ? "interrupted" : undefined;
  }
  const current = placeOf(conversation.currentId) ?? shown.at(-1);
  for (let message = current?.message; message?.branch; message = message.branch.after) {
    message.branch.isCurrent = true;
  }
  return messages;
}

function placeNodes({ nodes, time }: Conversation) {
  const ids = new Set(nodes.map(({ id }) => id));
  const childrenOf = Map.groupBy(nodes, ({ parentId }) =>
    ids.has(parentId ?? "") ? parentId : null,
  );
  const places = new Map<string | null | undefined, Placed | undefined>();
  const shown: Placed[] = [];
  const began = timeOf(time);
  const queue = childrenOf.get(null) ?? [];
  for (const node of queue) {
    if (places.has(node.id)) refuse("invalid", `${node.path}: another message has the same id.`);
    const parent = places.get(node.parentId);
    const createdAt = timeOf(node.time) ?? parent?.createdAt ?? began;
    const rank = Math.max(createdAt ?? 0, parent?.rank ?? 0);
    const placed = { node, parent, createdAt, rank, children: 0 };
    const isShown = node.parts.length > 0;
    if (isShown) shown.push(placed);
    if (isShown && parent) parent.children++;
    // Memory holds no system message, so nothing follows one.
    places.set(node.id, isShown && node.role !== "system" ? placed : parent);
    for (const child of childrenOf.get(node.id) ?? []) queue.push(child);
  }
  const looped = nodes.find(({ id }) => !places.has(id));
  if (looped) refuse("invalid", `${looped.path}: its chain of parents is a loop.`);
  return { shown, placeOf: (id: Conversation["currentId"]) => places.get(id) };
}

function timeOf([path, given]: TreeNode["time"]): number | undefined {
  return given ? parseAt(path, givenTime, given) : undefined;
}

function addStep({ parts }: Joined, node: TreeNode): void {
  const last = parts.at(-1);
  if (node.isResult && isObject(last) && "toolCallId" in last) {
    last.output = [last.output, Object(node.parts[0]).output].filter(Boolean).join("\n\n");
  } else for (const part of node.parts) parts.push(part);
}

/** A call that the service ran itself. A model is told of it in a note, and not as its own call. */
export function serviceCall(id: string, name: string, input: unknown, output: unknown) {
  const call = { type: "dynamic-tool", toolName: name, toolCallId: id, providerExecuted: true };
  return { ...call, state: "output-available", input, output };
}

/** An input of files alone keeps their names, so that its reply still answers something. */
export function partsOrNames(parts: unknown[], names: unknown[]): unknown[] {
  return parts.length > 0 ? parts : textParts(names.map((name) => `[${name || "file"}]`).join(" "));
}

export function textParts(text: string | null | undefined, type = "text"): object[] {
  return text?.trim() ? [{ type, text }] : [];
}
