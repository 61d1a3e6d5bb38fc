import * as z from "zod";

const result = z.object({
  isError: z.boolean().optional(),
  content: z.array(z.looseObject({ type: z.string(), text: z.string().optional() })),
});

const blob = z.union([
  z.object({ type: z.literal("audio"), data: z.string(), mimeType: z.string() }),
  z
    .object({
      type: z.literal("resource"),
      resource: z.object({ uri: z.string(), blob: z.string(), mimeType: z.string().optional() }),
    })
    .transform(({ resource }) => ({ ...resource, data: resource.blob })),
]);

/** An MCP tool reports a failure as a result with `isError`. This gives its text, if the output is one. */
export function mcpErrorText(output: unknown): string | undefined {
  if (typeof output !== "object" || output === null || !("isError" in output)) return undefined;
  const { isError, content = [] } = result.safeParse(output).data ?? {};
  const text = content.flatMap((item) => item.text ?? []).join("\n");
  return isError ? text.trim() || "The tool reported an error." : undefined;
}

/** The AI SDK's MCP client gives a model audio and blobs as base64 inside JSON. This makes them files. */
export function withMcpFiles(output: unknown, converted: unknown): unknown {
  const { type, value } = (converted ?? {}) as { type?: unknown; value?: { type?: unknown }[] };
  const content = type === "content" ? result.safeParse(output).data?.content : undefined;
  if (!content || content.length !== value?.length) return converted;
  const items = value.map((item, index) => {
    const file = item.type === "text" ? blob.safeParse(content[index]).data : undefined;
    if (!file) return item;
    const name = "uri" in file && { filename: file.uri.split("/").at(-1) };
    const mediaType = file.mimeType ?? "application/octet-stream";
    return { type: "file", mediaType, data: { type: "data", data: file.data }, ...name };
  });
  return { type, value: items };
}
