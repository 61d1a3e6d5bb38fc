import { readFileSync } from "node:fs";
import * as z from "zod";
import type { Json } from "../../support/caller.ts";

/** A value that a schema allows, and the same value with one field changed. */
export interface Probe {
  path: string;
  whole: Json;
  changed: Json;
}

export const jsonSchemaOf = (schema: Json): Json =>
  z.toJSONSchema(schema, { unrepresentable: "any", io: "input" });

/** Each alternative of a schema. An enum under `type` stands for several. */
function variantsOf(schema: Json): Json[] {
  const options = schema.oneOf ?? schema.anyOf;
  if (options) return options.flatMap(variantsOf).filter(({ type }: Json) => type !== "null");
  const types = schema.properties?.type?.enum;
  if (!types) return [schema];
  return types.map((type: string) => ({
    ...schema,
    properties: { ...schema.properties, type: { const: type } },
  }));
}

/** A value with every field filled in. A string is its field's name, unless `given` has one. */
function sampleOf(schema: Json, given: Json, name: string, other = false): Json {
  const [first] = variantsOf(schema);
  if (first.const !== undefined) return first.const;
  if (!other && name in given) return given[name];
  if (first.enum) return first.enum.at(other ? -1 : 0);
  if (first.properties) {
    const fields = Object.entries(first.properties);
    return Object.fromEntries(fields.map(([key, field]) => [key, sampleOf(field, given, key)]));
  }
  if (first.type === "array") return other ? [] : [sampleOf(first.items, given, name)];
  if (first.type === "string") return other ? `other-${name}` : name;
  if (first.type === "boolean") return !(given[name] ?? !other);
  if (first.type === "integer" || first.type === "number") return other ? 2 : 1;
  return { [name]: { other } };
}

/** One probe for each field, at any depth. Alternatives are named by their `type` or `role`. */
export function probesOf(schema: Json, given: Json = {}, path = "", name = ""): Probe[] {
  const variants = variantsOf(schema);
  const under = (key: string) => (path ? `${path}.${key}` : key);
  if (variants.length > 1) {
    return variants.flatMap((variant) => {
      const tag = variant.properties?.type?.const ?? variant.properties?.role?.const;
      return probesOf(variant, given, tag ? under(tag) : path, name);
    });
  }
  const [only] = variants;
  if (only.const !== undefined) return [];
  const whole = sampleOf(only, given, name);
  const wrapped = (probes: Probe[], wrap: (value: Json) => Json) =>
    probes.map((probe) => ({ ...probe, whole: wrap(probe.whole), changed: wrap(probe.changed) }));
  if (name in given || !(only.properties || only.items)) {
    return [{ path, whole, changed: sampleOf(only, given, name, true) }];
  }
  if (only.items) return wrapped(probesOf(only.items, given, path, name), (item) => [item]);
  const probes = Object.entries(only.properties).flatMap(([key, field]) =>
    wrapped(probesOf(field, given, under(key), key), (value) => ({ ...whole, [key]: value })),
  );
  return probes.length > 0 ? probes : [{ path, whole, changed: undefined }];
}

/** The names in the first column of the docs' table under this heading. */
export function listedUnder(heading: string): string[] {
  const section =
    readFileSync("docs/reference/adapters.md", "utf8").split(`## ${heading}\n`)[1] ?? "";
  const cells = section.split("\n#")[0].match(/^\|[^|]*/gm) ?? [];
  return cells.flatMap((cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, name]) => name));
}

/** A listed name covers the fields beneath it, and `*` stands for any part of a name. */
export function covers(listed: string, path: string): boolean {
  return new RegExp(`^${listed.replaceAll(".", "\\.").replaceAll("*", "[^.]*")}(\\.|$)`).test(path);
}
