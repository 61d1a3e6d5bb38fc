// The JSON encoding of OpenTelemetry's protocol for traces, as far as Stet writes it.

export type OtlpValue = { stringValue: string } | { intValue: string } | { boolValue: boolean };

export interface OtlpSpan {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  /** 1 is internal, and 3 is a client's call. */
  kind: 1 | 3;
  startTimeUnixNano: string;
  endTimeUnixNano: string;
  attributes: { key: string; value: OtlpValue }[];
  /** 2 is an error, and 0 says nothing. */
  status: { code: 0 | 2 };
}

/** What `GET /turns/:turnId/trace` answers, and a collector is sent (X2). */
export interface Trace {
  resourceSpans: {
    resource: { attributes: OtlpSpan["attributes"] };
    scopeSpans: { scope: { name: string }; spans: OtlpSpan[] }[];
  }[];
}

export type Attributes = Record<string, string | number | boolean | undefined>;

export function otlpAttributes(attributes: Attributes): OtlpSpan["attributes"] {
  return Object.entries(attributes).flatMap(([key, value]): OtlpSpan["attributes"] => {
    if (value === undefined) return [];
    if (typeof value === "number") return [{ key, value: { intValue: `${Math.round(value)}` } }];
    return [
      { key, value: typeof value === "string" ? { stringValue: value } : { boolValue: value } },
    ];
  });
}

export function otlpTime(ms: number): string {
  return `${Math.round(ms)}000000`;
}

export function traceOf(spans: OtlpSpan[]): Trace {
  const resource = { attributes: otlpAttributes({ "service.name": "stet" }) };
  return { resourceSpans: [{ resource, scopeSpans: [{ scope: { name: "stet" }, spans }] }] };
}

export function spansIn({ resourceSpans }: Trace): OtlpSpan[] {
  return resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans));
}
