import { fail } from "./problem.ts";

const MAX_VALUES = 1_000_000;
const CHARACTERS_PER_VALUE = 16;

type Evaluate = (...parameters: unknown[]) => unknown;

/** The library's syntax tree. Its types leave `evaluate` out. */
interface Node {
  op: string;
  args: unknown;
  evaluate: Evaluate;
}

/** Counts what one evaluation builds. A deadline is not enough: a list that is doubled fills the memory sooner. */
export class Budget {
  #spent = 0;

  constructor(tree: unknown) {
    this.#meter(tree);
  }

  reset(): void {
    this.#spent = 0;
  }

  charge<T>(value: T): T {
    if (Array.isArray(value)) this.#spent += value.length;
    else if (typeof value === "string" || value instanceof Uint8Array)
      this.#spent += value.length / CHARACTERS_PER_VALUE;
    else if (value && typeof value === "object") this.#spent += Object.keys(value).length;
    if (this.#spent <= MAX_VALUES) return value;
    return fail("cel-evaluation", `The expression builds more than the limit of ${MAX_VALUES} values. Simplify it.`);
  }

  #meter(part: unknown): void {
    if (Array.isArray(part)) for (const child of part) this.#meter(child);
    if (!part || typeof part !== "object" || !("op" in part)) return;
    const node = part as Node;
    this.#meter(node.args);
    if (!["+", "call", "rcall"].includes(node.op)) return;
    let { evaluate } = node;
    const metered: Evaluate = (...parameters) => this.charge(evaluate.apply(node, parameters));
    // A node replaces its own method on first use.
    Object.defineProperty(node, "evaluate", {
      get: () => metered,
      set: (chosen: Evaluate) => {
        evaluate = chosen;
      },
    });
  }
}
