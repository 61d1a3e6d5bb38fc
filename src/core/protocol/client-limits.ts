// Two of `FIXED_LIMITS`. They stand apart so that the client's bundle need not hold the rest.
export const ENVELOPE_BYTES = 128 * 1024;
export const ADMIT_MS = 10_000;
