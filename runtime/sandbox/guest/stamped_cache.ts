import { isSettling } from "../../shared/files/disk.ts";

interface Kept<T> {
  value: T;
  weight: number;
  stamp: [ino: number | null, size: number, modified: number, changed: number];
}

/** What was read from files or folders, for a process's next call. An entry is good only while its stamp is the same. */
export class StampedCache<T> {
  readonly #kept = new Map<string, Kept<T>>();
  #weight = 0;

  constructor(private readonly capacity: number) {}

  has(path: string): boolean {
    return this.#kept.has(path);
  }

  get(path: string, info: Deno.FileInfo): T | undefined {
    const kept = this.#kept.get(path);
    if (!kept) return undefined;
    const { stamp } = kept;
    if (
      stamp[0] === info.ino && stamp[1] === info.size && stamp[2] === Number(info.mtime) &&
      stamp[3] === Number(info.ctime)
    ) {
      return kept.value;
    }
    this.#kept.delete(path);
    this.#weight -= kept.weight;
  }

  /** `info` is from before `value` was read. When full it takes no more: a pass over too much would evict all it needs next. */
  set(path: string, info: Deno.FileInfo, value: T, weight: number): T {
    if (this.#weight + weight <= this.capacity && !this.#kept.has(path) && !isSettling(info)) {
      this.#kept.set(path, { value, weight, stamp: [info.ino, info.size, Number(info.mtime), Number(info.ctime)] });
      this.#weight += weight;
    }
    return value;
  }
}
