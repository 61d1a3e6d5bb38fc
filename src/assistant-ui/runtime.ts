import {
  type AppendMessage,
  type AssistantRuntime,
  type ExternalStoreAdapter,
  type ExternalStoreSharedOptions,
  type ThreadMessage,
  useExternalStoreRuntime,
} from "@assistant-ui/react";
import { useEffect, useMemo, useState } from "react";
import type { Client, PendingSend, SendInput, View } from "../client/index.ts";
import { useSession } from "../client/react.ts";
import { sendToolResult, useClientTools } from "./client-tools.ts";
import { attachmentAdapter, usePictureUrls } from "./files.ts";
import {
  detailsOf,
  isRunning,
  type StetMessageDetails,
  shownMessages,
  toRepository,
} from "./messages.ts";
import { toInputParts } from "./parts.ts";
import { queueAdapter } from "./queue.ts";
import type { StetSession } from "./session.ts";
import { type ThreadChoice, useCurrentThread, useThreadList } from "./threads.ts";

export interface StetRuntimeOptions extends ThreadChoice, ExternalStoreSharedOptions {
  /** What a message does when it is sent during a reply. The default is `queue`. */
  whenBusy?: SendInput["whenBusy"];
  /** Hears each action that failed. The default logs it. A refused send shows in the thread instead. */
  onError?(error: Error): void;
  /** Further adapters, such as `speech`. One that Stet also has replaces Stet's. */
  adapters?: ExternalStoreAdapter["adapters"];
}

/** A runtime for assistant-ui's `AssistantRuntimeProvider`. Each thread is a session. */
export function useStetRuntime(client: Client, options: StetRuntimeOptions = {}): AssistantRuntime {
  const { onError = console.error, isDisabled, isSendDisabled } = options;
  const report = (error: unknown): void => onError(error as Error);
  const thread = useCurrentThread(options);
  const threads = useThreadList(client, thread, report);
  const live = useSession(client, thread.id, { create: true, lazy: thread.isNew });
  const session: StetSession = { ...live, id: thread.id, threads: threads.list, report };
  const { view, pending, command, loadOlder } = live;

  const shown = shownMessages(view);
  const { inThread, inQueue } = useMemo(() => placeSends(view, pending), [view, pending]);
  const parts = [...shown, ...inThread].flatMap((message) => message.parts);
  const pictures = usePictureUrls(client, thread.id, parts);
  const tools = useClientTools();
  const { questions } = tools;
  const [refusedSwitches, setRefusedSwitches] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: after a refused switch, a new repository moves assistant-ui back.
  const messageRepository = useMemo(
    () => toRepository({ view, pending: inThread, pictures, questions }),
    [view, inThread, pictures, questions, refusedSwitches],
  );

  function detailsById(id: string | null): StetMessageDetails {
    const found = messageRepository.messages.find(({ message }) => message.id === id);
    return found ? detailsOf(found.message) : {};
  }

  function send(message: AppendMessage, whenBusy = options.whenBusy): void {
    const reply = message.startRun === false ? false : undefined;
    void session.send({ ...inputOf(message), whenBusy, reply });
    if (thread.isNew) thread.open(thread.id);
  }

  async function edit(message: AppendMessage): Promise<void> {
    const { sourceId } = message;
    if (sourceId === null) return send(message);
    if (detailsById(sourceId).pending?.error) {
      session.dismiss(sourceId);
      return send(message);
    }
    await command({
      type: "edit",
      messageId: sourceId,
      ...inputOf(message),
      whenBusy: "interrupt",
    });
  }

  async function regenerate(id: string | null, metadata: unknown): Promise<void> {
    const { pending: refused, turn } = detailsById(id);
    if (refused) return session.retry(refused.id);
    const messageId = turn?.inputId ?? id ?? "";
    await command({ type: "regenerate", messageId, metadata, whenBusy: "interrupt" });
  }

  async function remove(id: string): Promise<void> {
    const { pending: refused } = detailsById(id);
    if (refused?.error) session.dismiss(refused.id);
    else await command({ type: "erase", messageId: id });
  }

  function switchTo(messageId: string): void {
    command({ type: "switch", messageId }).catch((error) => {
      setRefusedSwitches((count) => count + 1);
      report(error);
    });
  }

  const role = view?.role ?? "owner";
  const isOwner = role === "owner" || role === "operator";
  const runtime = useExternalStoreRuntime<ThreadMessage>({
    messageRepository,
    state: view?.state as ExternalStoreAdapter["state"],
    extras: { stet: session },
    suggestions: options.suggestions,
    unstable_capabilities: options.unstable_capabilities,
    isLoading: !view && !thread.isNew && pending.length === 0 && live.connection !== "closed",
    isRunning: isRunning(view),
    isDisabled: isDisabled || role === "viewer" || live.connection === "closed",
    // A customer's message recovers a crashed session. Anyone else has to choose how to recover.
    isSendDisabled: isSendDisabled || (view?.status === "crashed" && role !== "customer"),
    hasEarlier: view?.hasMore,
    onLoadEarlier: () => loadOlder().catch(report),
    onNew: async (message) => send(message),
    queue: queueAdapter(session, inQueue, send),
    onCancel: () => command({ type: "stop" }).then(() => {}, report),
    canResume: canContinue(view),
    onResume: () => command({ type: "continue" }).then(() => {}, report),
    onEdit: isOwner ? (message) => edit(message).catch(report) : undefined,
    onReload: (parentId, { sourceId, runConfig }) =>
      regenerate(sourceId ?? parentId, runConfig.custom).catch(report),
    onDelete: (id) => remove(id).catch(report),
    // assistant-ui offers the branch picker only with `setMessages`. The server decides what follows.
    setMessages: isOwner && view?.status === "idle" ? () => {} : undefined,
    unstable_onBranchChange: ({ headId }) => headId && switchTo(headId),
    onRespondToToolApproval: ({ approvalId, approved, reason }) =>
      command({ type: "approve", approvalId, approved, reason }).then(() => {}, report),
    onAddToolResult: (result) => sendToolResult(session, result).then(() => {}, report),
    onResumeToolCall: tools.answer,
    adapters: {
      threadList: threads.adapter,
      attachments: attachmentAdapter(client, session),
      feedback: {
        submit({ message: { id: messageId }, type, comment }) {
          const rating = type === "positive" ? "up" : "down";
          command({ type: "feedback", messageId, rating, comment }).catch(report);
        },
      },
      ...options.adapters,
    },
  });

  useEffect(() => {
    const sync = (): void => tools.sync(session, runtime.thread.getModelContext().tools);
    sync();
    // A tool may be registered after its call has arrived.
    return runtime.thread.unstable_on("modelContextUpdate", sync);
  });

  // After a switch, the newest page may hold only messages of other branches.
  const emptyPage = shown.length === 0 && view?.hasMore ? view.messages[0]?.id : undefined;
  useEffect(() => {
    if (emptyPage) loadOlder().catch(() => {});
  }, [emptyPage, loadOlder]);

  return runtime;
}

/** `runConfig.custom` reaches the agent as `turn.metadata`. */
function inputOf(message: AppendMessage): Pick<SendInput, "parts" | "metadata"> {
  return { parts: toInputParts(message), metadata: message.runConfig?.custom };
}

/** A send is drawn where the server will put it. A refused one stays in the thread, with its error. */
function placeSends(
  view: View | null,
  pending: PendingSend[],
): { inThread: PendingSend[]; inQueue: PendingSend[] } {
  const isQueued = ({ error }: PendingSend): boolean => !error && view?.status === "running";
  return { inThread: pending.filter((send) => !isQueued(send)), inQueue: pending.filter(isQueued) };
}

function canContinue(view: View | null): boolean {
  if (!view || view.role === "viewer") return false;
  if (view.status === "crashed") return view.role !== "customer" && !!view.recovery.turnId;
  const turn = view.turns.at(-1);
  if (view.status !== "idle" || shownMessages(view).at(-1)?.turnId !== turn?.id) return false;
  return turn?.outcome === "failed" || (turn?.outcome === "stopped" && view.role !== "customer");
}
