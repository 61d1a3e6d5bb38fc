import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { openTurn } from "../core/session/open-turn.ts";
import type { Phase } from "../core/session/turn.ts";
import { replyBytesOf } from "../core/turns/turns.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Platform } from "./platform.ts";
import { PROMPT_COPIES } from "./run-files.ts";

/**
 * One run's share of the isolate's memory (F4, R1). A model call holds several copies of the prompt.
 * Inside a tool the run holds only one, so it lets other runs call their models meanwhile.
 */
export class RunMemory {
  readonly #path: CommitPath;
  readonly #platform: Platform;
  readonly #signal: AbortSignal;
  /** What a call with the run's first prompt holds. */
  #firstBytes = 0;
  #held = { bytes: 0, isIdle: false, release(): void {} };

  constructor(path: CommitPath, platform: Platform, signal: AbortSignal) {
    this.#path = path;
    this.#platform = platform;
    this.#signal = signal;
  }

  reserveFirst(bytes: number): Promise<void> {
    this.#firstBytes = bytes;
    return this.reserveForCall();
  }

  /** Waits until there is room for a call with all that the run has added. */
  async reserveForCall(): Promise<void> {
    const { session } = this.#path;
    const added = replyBytesOf(session) - openTurn(session).run.firstBytes;
    const bytes = Math.min(
      this.#firstBytes + (PROMPT_COPIES * added * 4) / 3,
      FIXED_LIMITS.heavyRunBytes,
    );
    const old = this.#held;
    if (bytes <= (old.isIdle ? 0 : old.bytes) + FIXED_LIMITS.lightBytes) return;
    // Two runs that each kept a share while they waited for a larger one could wait for ever.
    if (!old.isIdle) old.release();
    const release = await this.#platform.heavyWork.reserve(this.#platform, bytes, {
      waitMs: FIXED_LIMITS.heavyWaitMs,
      signal: this.#signal,
      onWait: () => this.#setPhase("loading"),
    });
    old.release();
    this.#held = { bytes, isIdle: false, release };
    this.#signal.throwIfAborted();
    if (openTurn(this.#path.session).phase.name === "loading") this.#setPhase("running");
  }

  /**
   * Swaps the run's share for a smaller one while it is inside a tool. If too many runs are inside tools, it
   * keeps its share.
   */
  async shrinkForTool(): Promise<void> {
    const held = this.#held;
    if (held.isIdle || held.bytes === 0) return;
    const bytes = held.bytes / PROMPT_COPIES;
    const release = await this.#platform.heavyWork.reserveIdle(this.#platform, bytes, this.#signal);
    if (!release) return;
    held.release();
    this.#held = { bytes, isIdle: true, release };
  }

  #setPhase(name: Phase["name"] & ("loading" | "running")): void {
    this.#path.commit((change) => {
      openTurn(change).phase = { name };
      change.outputAt = change.now;
    });
  }
}
