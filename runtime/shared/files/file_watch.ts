import { isSettling, stampOf } from "./disk.ts";

/** Tells, for the price of a `stat` each, whether any of some files may have changed since it was last asked. */
export class FileWatch {
  #seen: string | undefined;

  constructor(private readonly paths: readonly string[]) {}

  /** Whether the last look was too soon after a change to be relied on. */
  get settling(): boolean {
    return this.#seen === undefined;
  }

  changed(): boolean {
    const infos = this.paths.map(statOrNothing);
    const before = this.#seen;
    const now = infos.map(stampOf).join(" ");
    this.#seen = infos.some(isSettling) ? undefined : now;
    return now !== before;
  }
}

function statOrNothing(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}
