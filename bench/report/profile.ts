import type { Profiler } from "node:inspector";

const SHOWN = 25;

/** Where an isolate's time went, by package and by function. */
export function describeProfile(profile: Profiler.Profile, script: string): string {
  const places = placesOf(profile, script);
  const lists = [places.map(({ owner }) => owner), places.map(({ place }) => place)];
  return lists.map(ranking).join("\n\n");
}

/**
 * The package, and the file and function, of each sample. Time in a built-in, such as a SQL
 * statement or a stream, goes to the function that called it.
 */
export function placesOf({ nodes, samples = [] }: Profiler.Profile, script: string) {
  const files = sourceFiles(script);
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((id) => [id, node])));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return samples.map((id) => {
    let node = byId.get(id);
    const leaf = node?.callFrame;
    while (node && !node.callFrame.url.endsWith("worker.js")) node = parents.get(node.id);
    const file = (node && files[node.callFrame.lineNumber]) ?? "workerd and V8";
    const names = new Set([node?.callFrame.functionName, leaf?.functionName].filter(Boolean));
    const [, dependency] = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? [];
    const owner = dependency ?? (file.startsWith("src/") ? "stet" : file);
    return { owner, place: `${dependency ?? file}: ${[...names].join(" > ")}` };
  });
}

/** The file that each line of a bundle came from, which esbuild notes in comments. */
function sourceFiles(script: string): string[] {
  let file = "";
  return script.split("\n").map((line) => {
    file = /^\/\/ (\S+\.[cm]?[jt]s)$/.exec(line)?.[1] ?? file;
    return file;
  });
}

function ranking(names: string[]): string {
  return [...Map.groupBy(names, (name) => name)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, SHOWN)
    .map(
      ([name, hits]) => `${((100 * hits.length) / names.length).toFixed(1).padStart(5)}% ${name}`,
    )
    .join("\n");
}
