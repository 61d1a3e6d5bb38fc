import type { Part, SendInput, SessionActions } from "stet/client";

/** The parts of an input are only ever text, files and data, though a message's type allows more. */
export function inputParts(parts: Part[]): SendInput["parts"] {
  return parts as SendInput["parts"];
}

/** A refusal is shown on the pending send, so there is nothing to await. */
export function sendParts(
  send: SessionActions["send"],
  input: Omit<SendInput, "parts"> & { parts: Part[] },
): void {
  void send({ ...input, parts: inputParts(input.parts) });
}
