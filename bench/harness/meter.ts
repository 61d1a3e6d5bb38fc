// Runs inside both sides' Workers, and counts what Cloudflare bills an object for.

export interface Reading {
  rowsWritten: number;
  rowsRead: number;
  alarmsRun: number;
  /** How often the object was constructed, which it is again after each eviction. */
  wakes: number;
  /** Rows written, by statement or storage method. */
  writers: Record<string, number>;
}

type Use = Pick<Reading, "rowsWritten" | "rowsRead">;
type Method = (...args: unknown[]) => unknown;

/** By object name. A cursor's counts are final only once it is consumed, so the cursor is kept. */
const uses = new Map<string, [what: string, use: Use][]>();

// biome-ignore lint/suspicious/noExplicitAny: TypeScript requires this of a mixin's constructor.
export function metered<Base extends new (...args: any[]) => object>(base: Base): Base {
  return class extends base {
    // biome-ignore lint/suspicious/noExplicitAny: as above.
    constructor(...args: any[]) {
      const { id, storage } = args[0] as DurableObjectState;
      const note = (what: string, use: Use): void => {
        const name = id.name ?? "";
        if (!uses.has(name)) uses.set(name, []);
        uses.get(name)?.push([what, use]);
      };
      note("wake", { rowsWritten: 0, rowsRead: 0 });
      meterStorage(storage, note);
      super(...args);
      after(this, "alarm", () => note("alarm", { rowsWritten: 0, rowsRead: 0 }));
    }
  };
}

/** `GET /meter/<name>` gives an object's use since the last reading, without waking it. */
export function withReadings<Env>(worker: { fetch(request: Request, env: Env): unknown }) {
  return {
    fetch(request: Request, env: Env): unknown {
      const [, first, name = ""] = new URL(request.url).pathname.split("/");
      return first === "meter" ? Response.json(read(name)) : worker.fetch(request, env);
    },
  };
}

function read(name: string): Reading {
  const reading: Reading = { rowsWritten: 0, rowsRead: 0, alarmsRun: 0, wakes: 0, writers: {} };
  for (const [what, { rowsWritten, rowsRead }] of uses.get(name)?.splice(0) ?? []) {
    reading.rowsWritten += rowsWritten;
    reading.rowsRead += rowsRead;
    if (what === "alarm") reading.alarmsRun++;
    if (what === "wake") reading.wakes++;
    if (rowsWritten > 0) reading.writers[what] = (reading.writers[what] ?? 0) + rowsWritten;
  }
  return reading;
}

/** A key-value pair is one row, and so is the alarm. Deleting what is not there is free. */
function meterStorage(storage: DurableObjectStorage, note: (what: string, use: Use) => void): void {
  const wrote = (what: string, rowsWritten: number) => note(what, { rowsWritten, rowsRead: 0 });
  const looked = (rowsRead: number) => note("get", { rowsWritten: 0, rowsRead });
  const keysIn = (keys: unknown) => (typeof keys === "string" ? 1 : Object.keys(keys ?? {}).length);

  after(storage.sql, "exec", (cursor, query) =>
    note(`${query}`.trim().split(/\s+/, 5).join(" "), cursor as Use),
  );
  for (const store of [storage, storage.kv]) {
    after(store, "put", (_, keys) => wrote("put", keysIn(keys)));
    after(store, "delete", async (deleted) => wrote("delete", Number(await deleted)));
    after(store, "get", (_, keys) => looked(keysIn(keys)));
  }
  after(storage, "list", async (found) => looked(((await found) as Map<string, unknown>).size));
  after(storage, "setAlarm", () => wrote("setAlarm", 1));
  const deleteAlarm = storage.deleteAlarm.bind(storage);
  storage.deleteAlarm = (options) => {
    void storage.getAlarm().then((at) => wrote("deleteAlarm", at === null ? 0 : 1));
    return deleteAlarm(options);
  };
}

function after(owner: object, name: string, listen: (result: unknown, first: unknown) => unknown) {
  const method = Reflect.get(owner, name) as Method;
  const value: Method = (...args) => {
    const result = method.apply(owner, args);
    listen(result, args[0]);
    return result;
  };
  Object.defineProperty(owner, name, { value, configurable: true, writable: true });
}
