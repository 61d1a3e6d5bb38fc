/** One step of the demo model. */
export interface Script {
  reasoning?: string;
  text: string;
  /** One call, or several that run in parallel. */
  call?: ScriptedCall | ScriptedCall[];
}

interface ScriptedCall {
  tool: string;
  input: object;
}
