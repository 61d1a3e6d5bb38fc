import * as z from "zod";
import { checkOptions } from "../core/protocol/parse.ts";

/** Where Cloudflare puts the objects of a binding. With neither, each is put near its first caller. */
export interface Placement {
  /** The region that a new object should be near. It is a wish, and moves no object that exists. */
  locationHint?: DurableObjectLocationHint;
  /** Where objects must run and be stored. A name means another object in each jurisdiction. */
  jurisdiction?: DurableObjectJurisdiction;
}

// Cloudflare adds regions, and checks their names itself.
const placementSchema = z.strictObject({
  locationHint: z.string().min(1).optional(),
  jurisdiction: z.string().min(1).optional(),
});

/** What open-source workerd says. It runs on one machine, so there is no place to choose. */
const LOCAL_RUNTIME = "Jurisdiction restrictions are not implemented in workerd.";

/** The same binding, with its objects in that place. Use it wherever the binding is used. */
export function placed<T extends Rpc.DurableObjectBranded | undefined>(
  binding: DurableObjectNamespace<T>,
  placement: Placement,
): DurableObjectNamespace<T> {
  checkOptions("placed", placementSchema, placement);
  const { locationHint, jurisdiction } = placement;
  const all = jurisdiction ? within(binding, jurisdiction) : binding;
  if (!locationHint) return all;
  return {
    newUniqueId: (options) => all.newUniqueId(options),
    idFromName: (name) => all.idFromName(name),
    idFromString: (id) => all.idFromString(id),
    get: (id, options) => all.get(id, { locationHint, ...options }),
    getByName: (name, options) => all.getByName(name, { locationHint, ...options }),
    jurisdiction: (jurisdiction) => placed(binding, { locationHint, jurisdiction }),
  };
}

function within<T extends Rpc.DurableObjectBranded | undefined>(
  binding: DurableObjectNamespace<T>,
  jurisdiction: DurableObjectJurisdiction,
): DurableObjectNamespace<T> {
  try {
    return binding.jurisdiction(jurisdiction);
  } catch (error) {
    if (Object(error).message === LOCAL_RUNTIME) return binding;
    throw error;
  }
}
