import type { ProviderMetadata } from "ai";

const SIGNATURES = [
  "signature",
  "redactedData",
  "redactedContent",
  "reasoningEncryptedContent",
  "thoughtSignature",
  "reasoning_details",
];

/** Whether a provider can verify this reasoning from the prompt alone. */
export function isSigned(metadata: ProviderMetadata = {}): boolean {
  return Object.values(metadata).some((fields) => SIGNATURES.some((name) => fields[name]));
}

/** The provider's id for the item that a part came from. One item can make several parts. */
export function itemIdOf(metadata: ProviderMetadata = {}): unknown {
  return Object.values(metadata).find((fields) => fields.itemId)?.itemId;
}

/** The metadata that can go back to a provider, to spread into a part. */
export function optionsOf(
  metadata: ProviderMetadata = {},
  withProviderCalls = false,
): { providerOptions?: ProviderMetadata } {
  const providers = Object.entries(metadata).flatMap(([provider, fields]) => {
    const kept = Object.entries(fields).filter(([name, value]) =>
      pointsAtProviderCall(name, value) ? withProviderCalls : isSentBack(provider, name),
    );
    return kept.length > 0 ? [[provider, Object.fromEntries(kept)]] : [];
  });
  return providers.length > 0 ? { providerOptions: Object.fromEntries(providers) } : {};
}

function pointsAtProviderCall(name: string, value: unknown): boolean {
  if (name === "caller") return (value as { type?: unknown } | null)?.type !== "direct";
  return name === "citations";
}

function isSentBack(provider: string, name: string): boolean {
  // This provider spreads its fields into the request as they stand, so one could rewrite a role.
  if (provider === "openaiCompatible") return name === "thoughtSignature";
  // An item id would be sent in place of the content, and providers forget their items.
  return provider !== "stet" && name !== "itemId";
}
