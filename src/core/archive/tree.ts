import { refuse } from "../protocol/errors.ts";

export interface TreeLink {
  position: number;
  parent: number;
  /** It is a system message or a note for staff. */
  isAside: boolean;
}

interface Node {
  isAside: boolean;
  /** In depth-first order, it and its descendants take `size` places from `first` on. */
  first: number;
  size: number;
}

/**
 * The entries of an export, checked to form the tree that the rules rely on: each follows an
 * earlier one, so no chain loops, and none follows a system message, so no memory holds one.
 */
export class Tree {
  readonly #nodes = new Map<number, Node>([[0, { isAside: false, first: 0, size: 1 }]]);

  /** Takes entries in order of position. */
  constructor(entries: TreeLink[]) {
    const families = entries.map(({ position, isAside, ...entry }) => {
      const parent = this.requireMemory(`The parent of position ${position}`, entry.parent);
      const child = { isAside, first: 0, size: 1 };
      this.#nodes.set(position, child);
      return { parent, child };
    });
    for (const { parent, child } of families.toReversed()) {
      child.first = parent.size;
      parent.size += child.size;
    }
    for (const { parent, child } of families) child.first += parent.first;
  }

  /** Whether the memory that ends at `end` holds that position. */
  holds(end: number, position: number): boolean {
    const [last, held] = [this.#nodes.get(end), this.#nodes.get(position)];
    return !!last && !!held && held.first <= last.first && last.first < held.first + held.size;
  }

  /** Refuses a position at which no memory can end. */
  requireMemory(what: string, position: number): Node {
    const node = this.#nodes.get(position);
    if (!node) refuse("invalid", `${what} is ${position}, which is no earlier message or note.`);
    if (node.isAside) {
      refuse(
        "invalid",
        `${what} is a system message or a note for staff, which memory cannot hold.`,
      );
    }
    return node;
  }
}
