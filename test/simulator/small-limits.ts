import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";

// A short run must wrap the ring, page a transcript and split a receipt. Import this first: some
// modules read these limits as they load.
Object.assign(FIXED_LIMITS, { logCommits: 12, pageMessages: 5, maxPageMessages: 4, pageItems: 4 });
// Its small states must go as edits too.
Object.assign(FIXED_LIMITS, { wholeStateChars: 20, stateSteps: 3 });
// And its views must clip the queue and the last receipt.
Object.assign(FIXED_LIMITS, { viewQueueBytes: 80, viewReceiptBytes: 900 });
// Its small files must be stored, in several pieces, and swept before the run ends.
Object.assign(FIXED_LIMITS, { inlineFileBytes: 90, filePieceBytes: 60, unusedFileMs: 20_000 });
