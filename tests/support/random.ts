export interface Random {
  /** For the message of a failed assertion. */
  seed: number;
  /** From 0 up to, but not including, 1. */
  next(): number;
  /** From `low` to `high`, both included. */
  int(low: number, high: number): number;
  chance(probability?: number): boolean;
  pick<T>(items: readonly T[]): T;
  /** Up to `most` values from `make`. */
  list<T>(most: number, make: () => T): T[];
}

/** A generator that repeats for a seed, so that a failure does. `TEST_SEED=7` runs the tests on other values. */
export function seeded(seed = Number(Deno.env.get("TEST_SEED") ?? 1)): Random {
  let state = seed >>> 0;
  // A counter, scrambled by the finaliser of MurmurHash3.
  const next = () => {
    state = (state + 0x9e3779b9) >>> 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
  const int = (low: number, high: number) => low + Math.floor(next() * (high - low + 1));
  return {
    seed,
    next,
    int,
    chance: (probability = 0.5) => next() < probability,
    pick: (items) => items[int(0, items.length - 1)],
    list: (most, make) => Array.from({ length: int(0, most) }, make),
  };
}
