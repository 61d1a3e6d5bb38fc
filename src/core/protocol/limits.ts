import { ADMIT_MS, ENVELOPE_BYTES } from "./client-limits.ts";

const KB = 1024;
const MB = 1024 * KB;

/** Limits that `defineSession` and `sessionRoutes` can change. Bytes are UTF-8 bytes of JSON. */
export const DEFAULT_LIMITS = {
  /** The parts of one input, files included. */
  inputBytes: 8 * MB,
  /** One upload. */
  fileBytes: 50 * MB,
  /** The `metadata` of one send. */
  metadataBytes: 64 * KB,
  stateBytes: 2 * MB,
  /** The chunks of one attempt's reply, tool results included. */
  replyBytes: 16 * MB,
  replyParts: 10_000,
  queuedInputs: 100,
  queueBytes: 16 * MB,
  jsonDepth: 64,
  /** The text of one prompt, which bounds a run's memory. `contextTokens` is the model's budget. */
  promptChars: 2_400_000,
  /** The files of one prompt. Older ones leave it. */
  promptFileBytes: 12 * MB,
  promptFiles: 20,
  /** Silence from the reply before the turn fails. Time inside a tool is not counted. */
  stallMs: 300_000,
  /** Automatic continuations in a row with no finished step. */
  retries: 3,
  /** Attempts at one turn, after which it is no longer continued automatically. */
  attempts: 25,
  /** Model calls in one turn, across its runs and its children. */
  steps: 2_000,
  /** How often in a row the same effect may run with the same input. */
  repeats: 5,
  /** How long one step is retried: in a turn that a person started, and in any other. */
  retryMs: 120_000,
  unattendedRetryMs: 3_600_000,
  /** A tool that runs longer is aborted. */
  toolMs: 30 * 60_000,
  /** The children of one session that run at once, and how many levels of children there may be. */
  children: 16,
  depth: 3,
  /** Earlier states kept for snapshots, edits and regenerations. */
  snapshotBytes: 64 * MB,
  namedSnapshots: 100,
  /** The workspace as it stands. Its bytes are those of the files themselves. */
  workspaceFiles: 10_000,
  workspaceBytes: 500 * MB,
  /** Earlier versions of its files, kept for snapshots, edits and regenerations. */
  workspaceHistoryBytes: 1024 * MB,
  members: 100,
  shares: 100,
  /** Past this, an approval that would be parked is denied. */
  parkedApprovals: 100,
  schedules: 100,
  /** Firings of schedules that tools made, in a row with no person's message between them. */
  unattendedFirings: 20,
  sockets: 4_000,
  /** Frames waiting in one session's sockets. The readers that are behind share it. */
  socketBacklogBytes: 32 * MB,
  /** Commands that have arrived at one session and are not yet answered. */
  pendingCommands: 1_000,
  /** One request from `useChat` or `HttpAgent`, which upload their whole history each time. */
  historyBytes: 32 * MB,
  /** Between two comments on an event stream, which keep proxies from closing a quiet one. */
  keepAliveMs: 10_000,
  /** What an import holds in memory: all of it, but for an export's records and files. */
  importBytes: 24 * MB,
  /** An export that is imported. */
  exportBytes: 1024 * MB,
  importMessages: 100_000,
};

export type Limits = typeof DEFAULT_LIMITS;

/** Limits that are part of the protocol or the stored format. */
export const FIXED_LIMITS = {
  idChars: 128,
  userIdChars: 256,
  /** A user with its claims. It rides in a socket attachment, which holds 16 KB. */
  userBytes: 6 * KB,
  titleChars: 200,
  reasonChars: 2_000,
  /** People who may give feedback on one reply. */
  ratings: 200,
  scheduleChars: 8_000,
  /** How far ahead a schedule may be, and how far behind its time may be when it is made. */
  scheduleAheadMs: 100 * 365 * 24 * 3_600_000,
  scheduleBehindMs: 5 * 60_000,
  searchChars: 200,
  /** Hits in one answer, and sessions that a list asks for one page. */
  searchHits: 50,
  turnWaitMs: 10 * 60_000,
  inputParts: 100,
  /** Room in a request or frame for what surrounds its largest value. */
  envelopeBytes: ENVELOPE_BYTES,
  /** A runner's report, which wraps values that may each be `jsonDepth` deep. */
  reportDepth: 256,
  pageMessages: 50,
  maxPageMessages: 500,
  /** A page of anything stops here, though it always holds at least one item. */
  pageBytes: 4 * MB,
  /** Effects and inputs in one page of a receipt, and effects in one page of the ledger. */
  pageItems: 200,
  /** What a view holds of its last receipt, and of whole queued inputs. */
  viewReceiptBytes: 128 * KB,
  viewQueueBytes: 1 * MB,
  /** The text that a view shows of a queued input past that. */
  clippedInputChars: 1_000,
  /** The waits for jobs and children that one session has open, and the progress that each shows. */
  openTasks: 200,
  progressBytes: 4 * KB,
  /** How long a child gathers changes of what it is doing, before it tells its parent. */
  progressMs: 1_000,
  /** The longest that a call can be deferred. */
  deferMs: 365 * 24 * 3_600_000,
  /** How long the trace of a crashed turn waits for the turn to be continued, before it is sent as it is. */
  crashedTraceMs: 5 * 60_000,
  /** How long one session of a tree waits for another's answer. */
  treeMs: 60_000,
  /** How long after asking the root a child may still start the effect. A stop waits this long for a silent child. */
  clearanceMs: 10_000,
  /** The calls of all parked approvals together. */
  parkedBytes: 2 * MB,
  /** A larger state is sent and stored as edits, unless a change takes more of them than this. */
  wholeStateChars: 2 * KB,
  stateEdits: 2_000,
  /** Changes that are stored as edits before the next whole copy. */
  stateSteps: 100,
  /** The versions of a message that it lists. */
  messageVersions: 100,
  /** Commits kept for replay. */
  logCommits: 512,
  /** A reader further behind than this gets a view, which is then the cheaper of the two. */
  catchUpBytes: 1 * MB,
  /** A socket is probed after this much, and may always be this far behind. A list's may be no further. */
  probeBytes: 256 * KB,
  backlogFloorBytes: 1 * MB,
  /** What the streams from `watch` may hold unread in one isolate, besides each one's next frame. */
  watchBacklogBytes: 24 * MB,
  /** What the large answers to reads may hold at once in one isolate. */
  answerBytes: 24 * MB,
  /** Forgotten effects that the model is told of one by one. Older ones are counted. */
  toldEffects: 50,
  /** How long a send that would be cut waits for a summary, and how long one call may take. */
  summaryWaitMs: 15_000,
  summaryMs: 180_000,
  /** The isolate's memory budget for large runs and requests. Work under `lightBytes` is not counted. */
  heavyBytes: 64 * MB,
  /** The most of it that one piece of work is counted as, so that smaller ones can go on beside it. */
  heavyRunBytes: 48 * MB,
  lightBytes: 1 * MB,
  /** What the runs that are inside a tool may hold in one isolate, outside that budget. */
  idleRunBytes: 26 * MB,
  /** A run that has added this much to its reply is ended, and the next one holds only what its prompt does. */
  runBytes: 4 * MB,
  /** A longer back-off ends the run, so that the object can sleep. */
  pauseMs: 10_000,
  /** How long a run waits for its share of memory. */
  heavyWaitMs: 10 * 60_000,
  /** A `data:` URL of more bytes than this is moved to the store of files. */
  inlineFileBytes: 256 * KB,
  /** A file is stored and sent in pieces of this size. It divides by three, as base64 needs. */
  filePieceBytes: 384 * KB,
  fileNameChars: 1_024,
  /** A workspace file that is read as JSON, and all that one tool call writes. */
  workspaceCallBytes: 8 * MB,
  /** What one search of the workspace reads before it answers. */
  workspaceSearchBytes: 32 * MB,
  /** Files in one page of the workspace's list. */
  workspacePageFiles: 1_000,
  /** The paths that the model is told of by name when people have changed them. */
  toldPaths: 50,
  /** How long an upload is kept if no message uses it. */
  unusedFileMs: 24 * 3_600_000,
  /** Uploads that one isolate takes in at once. */
  uploads: 24,
  /** How long a request waits for the memory budget, and how long its body may then stall. */
  requestWaitMs: 45_000,
  bodyStallMs: 30_000,
  /** A body that holds a share of the isolate's memory must arrive at this speed, on average. */
  bodyBytesPerMs: 50,
  /** What one run fetches of linked files in all, and how long each may take. */
  linkBytes: 10 * MB,
  linkMs: 30_000,
  /** The instructions that are kept of a turn. */
  instructionsChars: 200_000,
  /** New text that refills the budget of automatic continuations (C5). */
  progressChars: 1_000,
  directorySockets: 500,
  /** How long a socket's ticket may wait to be used. */
  ticketMs: 30_000,
  shareSeconds: 7 * 24 * 3600,
  maxShareSeconds: 365 * 24 * 3600,
  /** How long the rest of a body that is too large is read and thrown away. */
  discardMs: 2_000,
  admitMs: ADMIT_MS,
  /** How long one page has a client tool's call to itself. */
  callClaimMs: 10_000,
  claimWaitMs: 60_000,
  /** How long a change waits for the next before it goes to a list of sessions. */
  listDelayMs: 50,
  /** How soon a job that died with its object runs again. */
  jobCheckMs: 30_000,
  /** A job that takes longer than this counts as failed. */
  jobMs: 15 * 60_000,
  /** The longest wait between two tries of a job, and how long a hook may fail in all. */
  maxRetryMs: 3_600_000,
  giveUpMs: 30 * 24 * 3_600_000,
} as const;

/** The largest request body or frame that can hold a valid command. */
export function commandBytes(limits: Limits): number {
  return limits.inputBytes + limits.metadataBytes + FIXED_LIMITS.envelopeBytes;
}
