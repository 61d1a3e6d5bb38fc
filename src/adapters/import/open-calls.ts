import { resultContent } from "./content.ts";
import type { Call, Content, Findings, Result } from "./said.ts";

/** The calls that await a result, which formats other than `UIMessage` write apart from them. */
export class OpenCalls {
  readonly #findings: Findings;
  /** Calls may share an id. The next to be answered is last. */
  readonly #byId = new Map<unknown, Call[]>();
  readonly #byApproval = new Map<string, Call>();

  constructor(findings: Findings) {
    this.#findings = findings;
  }

  /** A later step may use an id again, and the result that follows is then that step's. */
  add({ calls, approvals }: Content): void {
    for (const { toolCallId } of calls) this.#byId.set(toolCallId, []);
    for (const call of calls.toReversed()) this.#byId.get(call.toolCallId)?.push(call);
    for (const { path, callId, approval } of approvals) {
      const call = callId ? this.#byId.get(callId)?.at(-1) : this.#byApproval.get(approval.id);
      if (!call || call.state.startsWith("output-")) {
        this.#findings.leftOut.add(path, "an approval of no open call");
        continue;
      }
      call.approval = { ...call.approval, ...approval };
      call.state = callId ? "approval-requested" : "approval-responded";
      this.#byApproval.set(approval.id, call);
    }
  }

  isEmpty(): boolean {
    return this.#byId.size === 0;
  }

  /** Puts a result in its call, and returns that. Undefined if there is no such call. */
  settle(result: Result): Call | undefined {
    const call = this.#byId.get(result.callId)?.pop();
    if (!call) return undefined;
    if (this.#byId.get(result.callId)?.length === 0) this.#byId.delete(result.callId);
    const { path, outcome } = result;
    if (outcome === "denied" || (outcome === "failed" && call.approval?.approved === false)) {
      const reason = typeof result.value === "string" && { reason: result.value };
      call.approval = { id: call.toolCallId, ...reason, ...call.approval, approved: false };
      call.state = "output-denied";
      return call;
    }
    if (call.approval && !call.approval.approved) {
      this.#findings.leftOut.add(path, "the approval of a call that ran without one is not kept");
      call.approval = undefined;
    }
    call.resultProviderMetadata = result.providerMetadata;
    if (outcome === "failed") {
      return Object.assign(call, { state: "output-error", errorText: this.textOf(result) });
    }
    const content = this.#contentOf(result);
    if (Array.isArray(content)) {
      // Without this, the model would be sent a file's base64 as text.
      const stet = { modelOutput: { type: "content", value: content } };
      call.resultProviderMetadata = { ...result.providerMetadata, stet };
    }
    const output = content ?? result.value ?? null;
    return Object.assign(call, { state: "output-available", output });
  }

  /** A result where only text fits: in an error, or with no call. */
  textOf(result: Result): string {
    const content = this.#contentOf(result);
    if (Array.isArray(content)) {
      this.#findings.leftOut.add(result.path, "the files of a result that failed or has no call");
      return content.flatMap((item) => ("text" in item ? [item.text] : [])).join("\n");
    }
    const value = content ?? result.value ?? "";
    return typeof value === "string" ? value : JSON.stringify(value);
  }

  #contentOf({ isContent, path, value }: Result): ReturnType<typeof resultContent> {
    return isContent ? resultContent(path, value, this.#findings) : undefined;
  }
}
